"""The paper's method and its four baselines, as scikit-learn transformers."""

from .fssl import FSSL
from .l1gjsrdr import L1GJSRDR
from .lpp import LPP
from .rdr import RDR
from .sair import SAIR

__all__ = ["FSSL", "L1GJSRDR", "LPP", "RDR", "SAIR"]
