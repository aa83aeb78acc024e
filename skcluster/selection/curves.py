"""Criteria that are read off one curve: the elbow, and the largest jump in merge height."""

import numpy as np
import pandas as pd

from skcluster._core import pseudo_f
from skcluster._core.dissimilarities import Dissimilarities
from skcluster._core.space import final_step
from skcluster._runtime.arrays import Integers
from skcluster.metrics.indices.scatter import Scatter
from skcluster.selection.sweep import Sweep


def elbow(fits: Sweep, ks: list[int]) -> pd.DataFrame:
    """The within-cluster sum of squares, and the second difference of its logarithm.

    Without the logarithm, the first splits would win because their sums are the largest.
    """
    sums = pd.Series({k: _within(fits.space, labels) for k, labels in fits.labels.items()})
    logs = np.log(sums.where(sums > 0, 1e-12 * sums[sums > 0].min() if sums.any() else 1))
    bends = [logs.get(k - 1, np.nan) - 2 * logs[k] + logs.get(k + 1, logs[k]) for k in ks]
    is_trivial = np.array(ks) == len(fits.space)  # one row in each cluster always leaves nothing
    return pd.DataFrame({"withinss": sums[ks], "elbow": np.where(is_trivial, np.nan, bends)})


def height_jumps(fits: Sweep, ks: list[int]) -> pd.DataFrame:
    """For each k, how far the next merge lies above the last one made."""
    tree = final_step(fits.models[ks[0]])
    if not hasattr(tree, "distances_"):
        raise ValueError(
            f"criterion='height' needs a tree with distances_, and {type(tree).__name__} has none. "
            "Use Agglomerative, or scikit-learn's with compute_distances=True."
        )
    from_top = np.concatenate([[np.nan], tree.distances_[::-1], [0.0]])
    last_made, following = from_top[ks], from_top[np.array(ks) - 1]
    return pd.DataFrame({"last_merge": last_made, "height": following - last_made}, index=ks)


def _within(space: Dissimilarities, labels: Integers) -> float:
    if space.has_coordinates:
        return Scatter(space.coordinates, labels).trace
    members = pseudo_f.choose_members(labels)
    spreads = space.reduce(lambda source: pseudo_f.spreads(source, members, space.n_jobs))
    return float(spreads[:-1] @ np.bincount(labels))
