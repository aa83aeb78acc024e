"""Each row's links to its nearest neighbours, and those that a partition cuts."""

from typing import NamedTuple, Self

import numpy as np

from skcluster._core.dissimilarities import Dissimilarities
from skcluster._runtime.arrays import Flags, Floats, Integers

N_NEIGHBORS = 10


class Links(NamedTuple):
    nearest: Integers  # (rows, neighbours), the nearest first, without the row itself
    distances: Floats

    @classmethod
    def of(cls, space: Dissimilarities, n_neighbors: int = N_NEIGHBORS) -> Self:
        nearest, distances = space.neighbors().k_nearest(min(n_neighbors + 1, len(space)))
        is_self = nearest == np.arange(len(space))[:, None]
        is_self[:, -1] |= ~is_self.any(axis=1)  # earlier copies of a row may crowd it out
        shape = len(space), nearest.shape[1] - 1
        return cls(nearest[~is_self].reshape(shape), distances[~is_self].reshape(shape))

    def cut_by(self, labels: Integers) -> Flags:
        """Which links lead to another cluster."""
        return labels[self.nearest] != labels[:, None]
