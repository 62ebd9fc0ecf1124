"""Who is whose neighbour: the L1 graph and the k-nearest-neighbour graph."""

from jsrdr.graphs.copies import copy_groups
from jsrdr.graphs.knn import knn_graph
from jsrdr.graphs.l1 import l1_coefficients, l1_graph, sparse_codes
from jsrdr.graphs.samples import unit_rows

__all__ = ["copy_groups", "knn_graph", "l1_coefficients", "l1_graph", "sparse_codes", "unit_rows"]
