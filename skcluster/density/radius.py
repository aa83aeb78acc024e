"""Choose DBSCAN's radius from the tree of its clusters over all radii."""

import numpy as np

from skcluster._runtime.arrays import Floats
from skcluster.density.condensed_tree import NONE, CondensedTree
from skcluster.density.reachability import TIE, Reachability


def choose_radius(tree: Reachability, needed: float) -> float:
    """The radius whose clusters agree best with those that last longest, which HDBSCAN keeps.

    Agreement is the adjusted Rand index. It counts pairs of rows, and a merge joins a known number
    of pairs, so one pass gives it for every radius.
    """
    if not (n := len(tree.leaves)):
        return 0.0
    total = tree.sizes[-1]
    condensed = CondensedTree.of(tree, max(2 * needed, np.sqrt(total) / 2))
    labels = condensed.select("eom")[condensed.last_clusters]
    if not (is_clustered := labels != NONE).any():
        return _for_the_bulk(tree.heights[:n], tree.sizes[:n]) * (1 + TIE)

    shares, sides = tree.sizes / total, labels[tree.ends]
    pairs = np.append(np.square(shares[:n]), 2 * shares[tree.children].prod(axis=1))
    is_right = np.append(is_clustered, (sides[:, 0] == sides[:, 1]) & (sides[:, 0] != NONE))
    order = np.argsort(tree.heights)
    heights = np.append(tree.heights[order], np.inf)
    lasts = np.flatnonzero(heights[:-1] < heights[1:])  # of the nodes at one height
    joined, right = (np.cumsum(each[order])[lasts] for each in (pairs, pairs * is_right))
    wanted = np.square(np.bincount(labels[is_clustered], shares[:n][is_clustered])).sum()
    agreement = (right - joined * wanted) / ((joined + wanted) / 2 - joined * wanted)
    best = lasts[np.round(agreement, 9).argmax()]
    # Any radius short of the next height gives these clusters; the middle is safe from rounding.
    return float(min((heights[best] + heights[best + 1]) / 2, 2 * heights[best]))


def _for_the_bulk(core_distances: Floats, weights: Floats) -> float:
    """With no large clusters: the radius at which the rows are core, up to Tukey's fence."""
    order = np.argsort(core_distances)
    radii, below = core_distances[order], np.cumsum(weights[order])
    lower, upper = radii[below.searchsorted(below[-1] * np.array([0.25, 0.75]))]
    return float(radii[radii <= upper + 3 * (upper - lower)].max())
