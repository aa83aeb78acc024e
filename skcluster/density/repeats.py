"""Density among rows that repeat, as ratings and other coarse values do.

A row with ``min_samples`` copies is infinitely dense, and would be a cluster of its own.
"""

import numpy as np
import pandas as pd

from skcluster._core.dissimilarities import Dissimilarities
from skcluster._neighbors import Among, Neighbors, neighbors_of
from skcluster._runtime.arrays import Floats
from skcluster.distance.repeats import first_rows
from skcluster.distance.resolve import is_precomputed

USUAL_MIN_SAMPLES = 5

_LARGEST_NEIGHBORHOOD = 1 / 8  # of the rows; a larger one would reach from one group into the next
_MOST_TIMES_THE_MEAN = 3  # so that a few heaps of copies do not speak for a table of distinct rows
_WORTH_MERGING = 4 * USUAL_MIN_SAMPLES


def usual_min_samples(rows: Dissimilarities, counts: Floats) -> int:
    """Five, or five for each other row that equals a typical one.

    The commonest row is left out. It is often all zeros, and says nothing of the others.
    """
    if is_precomputed(rows.distance):  # where finding the first copy is quicker than hashing
        numbers = pd.factorize(rows.neighbors().k_nearest(1)[0][:, 0])[0]
    else:
        numbers = rows.source.number_rows()
    totals = np.bincount(numbers, counts)
    totals = np.delete(totals, totals.argmax())
    if not totals.any():
        return USUAL_MIN_SAMPLES
    copies = min(totals @ totals / totals.sum(), _MOST_TIMES_THE_MEAN * totals[totals > 0].mean())
    wanted = min(USUAL_MIN_SAMPLES * (copies - 1), _LARGEST_NEIGHBORHOOD * counts.sum())
    return max(USUAL_MIN_SAMPLES, round(wanted))


def core_distances(
    rows: Dissimilarities,
    neighbors: Neighbors,
    weights: Floats,
    needed: float,
    among: Among | None = None,
) -> Floats:
    """As the rows' ``neighbors`` give them; but a wide search is made only once for equal rows."""
    if needed < _WORTH_MERGING or is_precomputed(rows.distance):
        return neighbors.core_distances(weights, needed, among)
    firsts = first_rows(numbers := rows.source.number_rows())
    if len(firsts) < len(rows):
        neighbors = neighbors_of(rows.streamed().take(rows=firsts), rows.n_jobs)
        among = among and among._replace(query_labels=among.query_labels[firsts])
    return neighbors.core_distances(weights, needed, among)[numbers]
