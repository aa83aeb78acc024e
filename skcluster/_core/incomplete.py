"""Keep a row with few values from standing for others.

Two rows are compared on the columns that they share, so a row with few values is close to many
that are far from each other. As a medoid it would win, and as a link it would join clusters.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from skcluster._runtime.arrays import Flags, Floats
from skcluster.distance.source import ALL, Selection, Source, WrappedSource
from skcluster.distance.storage import fill_full
from skcluster.distance.vector_sources import FlagCounter

_ROWS_FOR_MEDIAN = 100
_SMALLEST_GROUP = 5
_TIE_BREAK = 1e-300


def nearly_empty(source: Source) -> Flags:
    """Flag the training rows with a single value, or under half as many as the median row has."""
    if (observed := source.observed) is None:
        return np.zeros(source.shape[1], bool)
    counts = observed[1].sum(axis=1)
    median = np.median(counts)
    return (counts < median / 2) | ((counts == 1) & (median > 1))


def without_strays(observed: Flags, is_nearly_empty: Flags) -> Flags:
    """Return a copy of ``observed`` in which the nearly empty rows have no values at all.

    Such a row keeps its values if enough others have values in exactly the same columns. People
    who skipped the same part of a form can be a cluster, and one of them must be its medoid.
    """
    rows, observed = np.flatnonzero(is_nearly_empty), observed.copy()
    _, patterns, sizes = np.unique(observed[rows], axis=0, return_inverse=True, return_counts=True)
    observed[rows[sizes[patterns] < max(_SMALLEST_GROUP, len(observed) / 100)]] = False
    return observed


def charge_for_lacking(among_rows: Source) -> float:
    """The most that a medoid's missing values add to its dissimilarity from another row.

    It is twice the median dissimilarity of some evenly spaced rows, so that a row gains less
    from its missing values than it pays for them.
    """
    rows = np.flatnonzero(~nearly_empty(among_rows) & ~among_rows.blank)
    rows = rows[:: 1 + len(rows) // _ROWS_FOR_MEDIAN]
    entries = fill_full(among_rows.take(rows, rows), np.empty((len(rows), len(rows))), 1)
    return 2 * float(np.median(entries[entries > 0])) if (entries > 0).any() else 0.0


@dataclass(frozen=True, eq=False)
class RepresentationCosts(WrappedSource):
    """How badly one row stands for another: it says nothing of the values that it lacks.

    The cost is their dissimilarity, plus ``charge`` times the share of the other row's
    values that the representative lacks. Of rows at 0, an identical one costs least.
    """

    source: Source
    observed_rows: Flags
    observed_columns: Flags
    charge: float
    representatives: str  # "rows" or "columns"

    def take(self, rows: Selection = ALL, columns: Selection = ALL) -> Self:
        return replace(
            self,
            source=self.source.take(rows, columns),
            observed_rows=self.observed_rows[rows],
            observed_columns=self.observed_columns[columns],
        )

    @cached_property
    def _shared(self) -> FlagCounter:
        return FlagCounter(self.observed_rows, self.observed_columns)

    @cached_property
    def _counts(self) -> tuple[Floats, Floats]:
        return self.observed_rows.sum(axis=1, keepdims=True), self.observed_columns.sum(axis=1)

    def block(self, rows: slice, columns: slice) -> Floats:
        block, n_shared = self.source.block(rows, columns), self._shared.count(rows, columns)
        in_rows, in_columns = self._counts[0][rows], self._counts[1][columns]
        lacking = 1 - n_shared / (in_columns if self.representatives == "rows" else in_rows)
        block += lacking * self.charge
        return np.maximum(block, _TIE_BREAK * (2 * n_shared != in_rows + in_columns), out=block)
