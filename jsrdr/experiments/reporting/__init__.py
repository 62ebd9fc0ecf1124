"""What `plots` and `tables` are made from.

summary     the best or the validated rows of a grid
statistics  paired intervals and tests, and ranks across databases
layout      which rows share a column or a panel, and the words for it
markup      `Table`, as Markdown and LaTeX, and `save`
style       a colour and a marker for each method
"""
