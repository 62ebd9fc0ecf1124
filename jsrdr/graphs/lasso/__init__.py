"""The solver behind the L1 graph, from the outside in.

coder         splits the samples among threads, and chooses float32 or float64
dictionary    the atoms, and a table from which gradients are estimated
rounds        the loop for one block of samples: test, choose atoms, step, lower the level
optimality    the duality gap that proves a code optimal
working_set   which atoms a sample works on next, and their inner products
newton        damped Newton steps on those atoms
tableau       the small dense lasso inside each step
arrays        products and sums of small matrices
spams         the paper's toolbox, as an alternative
"""
