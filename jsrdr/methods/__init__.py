"""The paper's method and its four baselines, as scikit-learn transformers.

Estimators
    l1gjsrdr     L1GJSRDR, the paper's method. Start here
    rdr, fssl, lpp, sair
                 the baselines
Solvers
    regression   the robust regression, its reweighting and equation (11)
    losses       its losses, and the checks on a user's own
    paper        the paper's iteration, equations (14) and (15)
    descent      our iteration
    whitening    our scaling of the features
    ridge        the closed form and rounds of RDR and SAIR
Shared parts
    base         fit and transform
    graph        the choice of graph, and its eigenvectors
    parameters   the values that each parameter may take
    training     TrainingSet, on which a sweep of fits shares its work
"""

from jsrdr.methods.fssl import FSSL
from jsrdr.methods.l1gjsrdr import L1GJSRDR
from jsrdr.methods.lpp import LPP
from jsrdr.methods.rdr import RDR
from jsrdr.methods.sair import SAIR
from jsrdr.methods.training import TrainingSet

__all__ = ["FSSL", "L1GJSRDR", "LPP", "RDR", "SAIR", "TrainingSet"]
