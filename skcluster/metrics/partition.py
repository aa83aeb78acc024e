"""Read the rows and the labels that a measure is to judge."""

from typing import Any

import numpy as np

from skcluster._core.dissimilarities import Dissimilarities
from skcluster._core.weights import Sizes
from skcluster._runtime.arrays import Integers
from skcluster._table import NOISE


def without_noise(space: Dissimilarities, labels: Any) -> tuple[Dissimilarities, Integers]:
    """Leave out the noise, and require a partition that can be judged."""
    codes = space.read_labels(labels)
    rows = np.flatnonzero(codes != NOISE)
    sizes = Sizes.of(codes[rows], None if space.weights is None else space.weights[rows])
    if not 2 <= (n_clusters := np.count_nonzero(sizes.totals)) < sizes.n_observations:
        raise ValueError(
            f"labels has {n_clusters} cluster(s) among {len(rows)} rows that are not noise. "
            "It needs at least 2, and fewer clusters than rows."
        )
    return space.take(rows), codes[rows]
