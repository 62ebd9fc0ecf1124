"""What the other subpackages share.

linalg      linear algebra that stays sound when scatter matrices are singular
threads     limits on BLAS's threads
compiled    how inner loops are compiled; the only module here that imports Numba
"""
