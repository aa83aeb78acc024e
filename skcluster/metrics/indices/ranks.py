"""What the indices need of the dissimilarities in sorted order. One sort serves every k."""

import math
from typing import NamedTuple

import numpy as np

from skcluster._core.dissimilarities import Dissimilarities
from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import kernel
from skcluster._runtime.memory import available_bytes
from skcluster.metrics.indices.abstention import Inapplicable

_MOST_SORTED = 300_000_000  # pairs: 2.4 GB
_MOST_RANKED = 50_000_000  # pairs: 1.4 GB, since each must keep its two rows


class Concordance(NamedTuple):
    """Of all couples of one pair within a cluster and one between clusters, in how many ..."""

    concordant: float  # the pair within is nearer
    discordant: float  # it is farther
    tied: float


class RankedPairs(NamedTuple):
    values: Floats
    first_rows: Integers
    second_rows: Integers

    def concordance(self, labels: Integers) -> Concordance:
        return Concordance(*map(np.float64, _count(self, labels)))


def sorted_dissimilarities(space: Dissimilarities) -> Floats:
    values = _condensed(space, _MOST_SORTED, bytes_per_pair=8)
    values.sort()
    return values


def ranked_pairs(space: Dissimilarities) -> RankedPairs:
    values = _condensed(space, _MOST_RANKED, bytes_per_pair=28)
    order = np.argsort(values)
    rows = np.arange(len(space), dtype=np.uint16)
    values.sort()
    second_rows = np.concatenate([rows[row + 1 :] for row in range(len(rows))])
    return RankedPairs(values, np.repeat(rows, rows[::-1])[order], second_rows[order])


def _condensed(space: Dissimilarities, most_pairs: int, bytes_per_pair: int) -> Floats:
    n_pairs = math.comb(len(space), 2)
    if n_pairs > most_pairs or n_pairs * bytes_per_pair > available_bytes():
        raise Inapplicable(f"has too many pairs of rows to sort ({n_pairs:,})")
    return space.condensed()


@kernel
def _count(pairs: RankedPairs, labels: Integers) -> tuple[int, int, int]:
    concordant = discordant = tied = within_before = start = within = 0
    for position in range(len(pairs.values)):
        within += labels[pairs.first_rows[position]] == labels[pairs.second_rows[position]]
        stop = position + 1
        if stop == len(pairs.values) or pairs.values[stop] != pairs.values[position]:
            between = stop - start - within  # in this run of equal values
            concordant += between * within_before
            discordant += within * (start - within_before)
            tied += within * between
            within_before, start, within = within_before + within, stop, 0
    return concordant, discordant, tied
