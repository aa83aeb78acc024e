"""Methods that build a tree of nested clusters, and tools for their trees."""

from skcluster.hierarchy.agglomerative import Agglomerative
from skcluster.hierarchy.compare import bakers_gamma, cophenetic_correlation, optimal_leaf_order
from skcluster.hierarchy.divisive import Divisive
from skcluster.hierarchy.newick import to_newick

__all__ = [
    "Agglomerative",
    "Divisive",
    "bakers_gamma",
    "cophenetic_correlation",
    "optimal_leaf_order",
    "to_newick",
]
