"""A tree as SciPy's linkage matrix, and what is read off it."""

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import kernel


def top_nodes(tree: Floats, n_clusters: int) -> Integers:
    """Find the node that holds each row once only ``n_clusters`` are left."""
    n_samples = len(tree) + 1
    n_merges = n_samples - n_clusters
    above = np.arange(n_samples + n_merges)
    above[tree[:n_merges, :2].astype(np.intp)] = n_samples + np.arange(n_merges)[:, None]
    _climb(above)
    return above[:n_samples]


def count_clusters_at(tree: Floats, height: float) -> int:
    """Count the clusters left by the merges up to ``height``.

    A merge that an inversion puts below its own child counts as being as high as that child.
    """
    n_merges = np.searchsorted(np.maximum.accumulate(tree[:, 2]), height, side="right")
    return len(tree) + 1 - int(n_merges)


def node_heights(tree: Floats) -> tuple[Floats, Floats]:
    """For each node, the height at which it is complete, and at which it joins another."""
    complete = np.concatenate([np.zeros(len(tree) + 1), tree[:, 2]])
    joins = np.full(len(complete), np.nan)
    joins[tree[:, :2].astype(np.intp)] = tree[:, 2:3]
    return complete, joins


def structure_coefficient(tree: Floats) -> float:
    """The mean over rows of 1 - (height of the row's first merge) / (largest height)."""
    largest = tree[:, 2].max(initial=0.0)
    first_merges = node_heights(tree)[1][: len(tree) + 1]
    return float(np.mean(1 - first_merges / largest)) if largest > 0 else 0.0


@kernel
def _climb(above: Integers) -> None:
    """Replace each node's parent by its root. A parent has a higher number than its children."""
    for node in range(len(above) - 1, -1, -1):
        above[node] = above[above[node]]
