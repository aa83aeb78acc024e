"""Criteria that are read off one curve: the score, the elbow, and the jump in merge height."""

import numpy as np
import pandas as pd

from skcluster._core.adapter import offers_of
from skcluster._core.dissimilarities import Dissimilarities
from skcluster._core.means import cluster_means, sums_of_squares
from skcluster._core.score import Comparison, spreads_of
from skcluster._core.space import distance_of, final_step, space_of
from skcluster._core.weights import Sizes
from skcluster._runtime.arrays import Integers, Rows
from skcluster.distance.base import is_output_of_distance
from skcluster.selection.sweep import Sweep

_FAINTEST, _CLEAR_RISE = 0.15, 1.15  # in one cloud, the silhouette is low or level


def balanced_silhouettes(fits: Sweep, ks: list[int], *, standardise: bool = False) -> pd.DataFrame:
    """The score of each partition; if asked, on the metric's standardised rows where it has any."""
    space = fits.space
    points = _standardised(fits) if standardise else None

    def compare(labels: Integers) -> Comparison:
        if points is None:
            return Comparison.within(space, labels)
        return Comparison.of_points((points, points), labels, labels, space.weights, space.n_jobs)

    scores = [compare(fits.labels[k]).balanced_silhouette(space.weights) for k in ks]
    return pd.DataFrame({"balanced_silhouette": scores}, index=ks)


def rises_to(silhouettes: pd.Series) -> int:
    """The best k, if it clearly beats the first half of the range; else 1.

    The balanced silhouette rises steadily towards the number of groups. The elbow, the vote and
    the measures of stability give no sign of a number beyond their range.
    """
    early = silhouettes.iloc[: len(silhouettes) // 2].max()
    is_rising = silhouettes.max() > max(_FAINTEST, _CLEAR_RISE * early)
    return int(silhouettes.idxmax()) if is_rising else 1


def _standardised(fits: Sweep) -> Rows | None:
    model = next(iter(fits.models.values()))
    space = fits.space
    if space.table is not None and is_output_of_distance(space.table) and distance_of(model)[1]:
        space = space_of(model, training=True)  # that of the transformer before the clusterer
    return space.distance.standardised(space.source, fits.space.weights)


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
    if not offers_of(tree).heights:
        raise ValueError(
            f"criterion='height' needs a tree with distances_, and {type(tree).__name__} has none. "
            "Use Agglomerative, or scikit-learn's with compute_distances=True."
        )
    from_top = np.concatenate([[np.nan], tree.distances_[::-1], [0.0]])
    last_made, following = from_top[ks], from_top[np.array(ks) - 1]
    return pd.DataFrame({"last_merge": last_made, "height": following - last_made}, index=ks)


def _within(space: Dissimilarities, labels: Integers) -> float:
    if space.has_coordinates:
        points, weights = space.coordinates, space.weights
        means = cluster_means(points, labels, labels.max() + 1, weights)
        return float(sums_of_squares(points, labels, means, weights).sum())
    return float(spreads_of(space, labels)[:-1] @ Sizes.of(labels, space.weights).totals)
