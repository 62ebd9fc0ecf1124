"""What the notebooks that reproduce our paper have in common. They hold the studies themselves.

grids       the paper's methods and their grids, and variants of them
selection   which rows of the results each of the paper's figures and tables shows
claims      the paper's claims, and the rule that tests each
verdicts    from a rule's differences to yes, no or unclear
notebooks   what a notebook runs on or shows, and where its files go
commands    record, draw and reproduce the studies, by executing the notebooks
"""
