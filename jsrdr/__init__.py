"""Joint sparse robust discriminant regression on a fast L1 graph."""

from importlib.metadata import version

from jsrdr.datasets import load_dataset
from jsrdr.graphs import knn_graph, l1_coefficients, l1_graph
from jsrdr.methods import FSSL, L1GJSRDR, LPP, RDR, SAIR
from jsrdr.recognition import FaceAligner, OcclusionRepair, RobustFaceClassifier

__version__ = version("jsrdr")

__all__ = [
    "FSSL",
    "L1GJSRDR",
    "LPP",
    "RDR",
    "SAIR",
    "FaceAligner",
    "OcclusionRepair",
    "RobustFaceClassifier",
    "knn_graph",
    "l1_coefficients",
    "l1_graph",
    "load_dataset",
]
