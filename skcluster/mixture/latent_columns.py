"""Choose the scale on which latent classes model each numeric column."""

import numpy as np

from skcluster._core.standard_scores import StandardScores
from skcluster._runtime.arrays import Floats, Integers
from skcluster.mixture.starts import SampledStarts

_POOLED_ROWS = 10


def tie_chances(numbers: Floats, counts: Floats) -> Floats:
    """The chance that two draws from each column are equal; 0 if it has only one value."""
    chances, is_unweighted = np.zeros(numbers.shape[1]), (counts == 1).all()
    for j, column in enumerate(numbers.T):
        is_present = ~np.isnan(column)
        if is_unweighted:
            totals = np.unique(column[is_present], return_counts=True)[1]
        else:
            places = np.unique(column[is_present], return_inverse=True)[1]
            totals = np.bincount(places, counts[is_present])
        if len(totals) > 1:
            chances[j] = np.square(totals / totals.sum()).sum()
    return chances


def scales_for_classes(
    numbers: Floats, counts: Floats, ties: Floats, starts: SampledStarts, unskew: bool
) -> StandardScores:
    """Log a skewed column only if that makes it likelier within the clusters of the finest start.

    Normal classes of unequal size make a skewed column too, and a logarithm would bend them.
    """
    if not unskew:
        return StandardScores.learn(numbers, counts, fenced=False, may_log=False)
    sample, labels = numbers[starts.rows], starts.partitions[max(starts.partitions)][0]
    plain, logged = (
        _log_likelihoods(sample, starts.weights, labels, ties, may_log) for may_log in (False, True)
    )
    return StandardScores.learn(numbers, counts, fenced=True, may_log=logged > plain)


def _log_likelihoods(
    numbers: Floats, weights: Floats, labels: Integers, ties: Floats, may_log: bool
) -> Floats:
    """Each column's, but for a constant, if it is normal within each cluster."""
    scales = StandardScores.learn(numbers, weights, fenced=True, may_log=may_log)
    scores, members = (
        np.nan_to_num(scales.of(numbers)),
        np.eye(labels.max() + 1)[:, labels] * weights,
    )
    sizes = members @ ~np.isnan(numbers) + 1e-300
    scatters = members @ np.square(scores) - np.square(members @ scores) / sizes
    pooled = scatters.sum(axis=0) / sizes.sum(axis=0)
    variances = (scatters + _POOLED_ROWS * pooled) / (sizes + _POOLED_ROWS)
    variances = np.maximum(variances, np.where(ties > 0, ties, 1))
    return weights @ scales.log_slopes(numbers) - (sizes * np.log(variances)).sum(axis=0) / 2
