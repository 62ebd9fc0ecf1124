"""Who is whose neighbour: the L1 graph and the k-nearest-neighbour graph.

l1        the L1 graph, its codes, and codes for new samples
lasso/    the solver behind them
kernel    the L1 graph for LabelSpreading and SpectralClustering
knn       the k-nearest-neighbour graph, which the baselines use
copies    finding repeated samples, and sharing edges among them
samples   checks and scaling that all of these share
"""

from jsrdr.graphs.copies import copy_groups
from jsrdr.graphs.kernel import l1_kernel
from jsrdr.graphs.knn import knn_graph
from jsrdr.graphs.l1 import l1_coefficients, l1_graph, sparse_codes
from jsrdr.graphs.samples import unit_rows

__all__ = [
    "copy_groups",
    "knn_graph",
    "l1_coefficients",
    "l1_graph",
    "l1_kernel",
    "sparse_codes",
    "unit_rows",
]
