"""The paper's method and its four baselines, as scikit-learn transformers."""

from jsrdr.methods.fssl import FSSL
from jsrdr.methods.l1gjsrdr import L1GJSRDR
from jsrdr.methods.lpp import LPP
from jsrdr.methods.rdr import RDR
from jsrdr.methods.sair import SAIR
from jsrdr.methods.training import TrainingSet

__all__ = ["FSSL", "L1GJSRDR", "LPP", "RDR", "SAIR", "TrainingSet"]
