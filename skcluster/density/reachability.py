"""The tree of DBSCAN's clusters over all radii: single linkage under mutual reachability."""

from typing import NamedTuple, Self

import numpy as np

from skcluster._core.dissimilarities import Dissimilarities
from skcluster._neighbors import Neighbors
from skcluster._neighbors.merges import linkage_matrix
from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import kernel
from skcluster.density.repeats import core_distances

#: Heights that differ by a smaller share are equal but for rounding, as on a grid of tenths.
TIE = 1e-10


class Reachability(NamedTuple):
    """Its nodes are the leaves, and then the merges."""

    leaves: Integers  # the rows that are core at some radius
    linkage: Floats
    ends: Integers  # a leaf on either side of each merge
    heights: Floats  # of the nodes; a leaf's is its core distance
    sizes: Floats  # of the nodes, by weight

    @classmethod
    def of(
        cls, rows: Dissimilarities, neighbors: Neighbors, weights: Floats, needed: float
    ) -> Self:
        cores = np.where(weights > 0, core_distances(rows, neighbors, weights, needed), np.inf)
        leaves = np.flatnonzero(np.isfinite(cores))
        if not len(leaves):
            return cls(leaves, np.empty((0, 4)), np.empty((0, 2), np.intp), *np.empty((2, 0)))
        merges = neighbors.spanning_tree(cores)
        sizes = np.append(weights[leaves], np.empty(len(leaves) - 1))
        heights = _with_exact_ties(np.append(cores[leaves], merges.heights))
        tree = cls(leaves, linkage_matrix(merges), merges.rows, heights, sizes)
        _add_up(tree.children, sizes)
        return tree

    @property
    def children(self) -> Integers:
        return self.linkage[:, :2].astype(np.intp)


def _with_exact_ties(heights: Floats) -> Floats:
    """Lower each height, in place, to the least of those that it ties with."""
    order = np.argsort(heights)
    ordered = heights[order]
    is_new = np.append(True, ordered[1:] > ordered[:-1] * (1 + TIE))
    heights[order] = ordered[is_new][np.cumsum(is_new) - 1]
    return heights


@kernel
def _add_up(children: Integers, sizes: Floats) -> None:
    for step in range(len(children)):
        sizes[len(children) + 1 + step] = sizes[children[step, 0]] + sizes[children[step, 1]]
