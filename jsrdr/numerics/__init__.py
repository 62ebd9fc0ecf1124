"""What the other subpackages share.

linalg      linear algebra that stays sound when scatter matrices are singular
threads     limits on BLAS's threads, and a pool of our own
compiled    how inner loops are compiled and cached; the only module here that imports Numba
"""
