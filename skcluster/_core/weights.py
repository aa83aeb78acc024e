"""The weights of the rows that a fit keeps, of a sample of them, and of clusters."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skcluster._runtime.arrays import Flags, Floats, Integers
from skcluster._table import read_weights
from skcluster._table.counts import likely_type


def weights_of_kept(name: str, weights: Any, kept: Flags, index: pd.Index | None) -> Floats | None:
    """Check the weights that a user passed as ``name``, if any, and leave out the blank rows'."""
    if weights is None:
        return None
    by_row = read_weights(name, weights, len(kept), index)[kept]
    if len(by_row) and not by_row.any():
        raise ValueError(f"{name} is zero for every row that has a value. Give one a weight.")
    return by_row


def or_ones(weights: Floats | None, n_rows: int) -> Floats:
    return np.ones(n_rows) if weights is None else weights


def sampled_weights(weights: Floats, size: int, random: np.random.Generator) -> Floats:
    """Draw ``size`` rows, heavy ones more often, and reweigh them to stand for all; 0 for the rest.

    Priority sampling: Duffield, Lund and Thorup (2005), "Sampling to estimate arbitrary subset
    sums".
    """
    priorities = weights / (1 - random.random(len(weights)))
    threshold = np.partition(priorities, -size - 1)[-size - 1]
    return np.where(priorities > threshold, np.maximum(weights, threshold), 0)


class Sizes(NamedTuple):
    """The clusters' total weights."""

    totals: Floats
    less_one: Floats  # without one observation, which has the mean weight under survey weights
    n_observations: float

    @classmethod
    def of(cls, labels: Integers, weights: Floats | None, n_clusters: int = 0) -> Self:
        totals = np.bincount(labels, weights, n_clusters).astype(np.float64)
        if weights is None or likely_type(weights) == "counts":
            return cls(totals, np.maximum(totals - 1, 0), float(totals.sum()))
        n_rows = np.bincount(labels, weights > 0, n_clusters)
        return cls(totals, totals - totals / np.maximum(n_rows, 1), float(n_rows.sum()))

    @property
    def shares(self) -> Floats:
        return self.totals / self.totals.sum()

    def mean_of(self, sums: Floats) -> Floats:
        """Divide each cluster's sum by its weight; 0 if it has none."""
        return sums / np.where(self.totals > 0, self.totals, 1)
