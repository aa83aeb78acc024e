"""The rows that a clustering is judged on, and their labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from skcluster._core.clusterer import require_summable
from skcluster._runtime.arrays import Flags, Floats, Integers, TableLike
from skcluster.distance.base import Distance
from skcluster.distance.resolve import Metric, as_training_table, resolve_metric
from skcluster.distance.source import Source
from skcluster.distance.undefined import WatchedSource

Result = TypeVar("Result")

NOISE = -1


@dataclass(eq=False)
class Space:
    """The dissimilarities among some rows and, if the metric has them, their coordinates."""

    source: Source
    points: Floats | str  # or why there are none
    row_names: pd.Index
    n_jobs: int | None
    _farthest: float = np.nan

    @classmethod
    def of(cls, X: TableLike, metric: Metric, n_jobs: int | None) -> Self:
        """Fit ``metric`` to ``X``."""
        table = as_training_table(X, metric)
        distance = resolve_metric(metric, table)
        return cls.under(distance, distance._fit_source(table), table.row_names, n_jobs)

    @classmethod
    def under(
        cls, distance: Distance, source: Source, row_names: pd.Index, n_jobs: int | None
    ) -> Self:
        """Use a source that ``distance`` gave among some rows."""
        return cls(source, distance._points(source), row_names, n_jobs)

    def __len__(self) -> int:
        return len(self.row_names)

    def keep(self, flags: Flags) -> Self:
        """Restrict the space to the flagged rows."""
        if flags.all():
            return self
        rows = np.flatnonzero(flags)
        points = self.points if isinstance(self.points, str) else self.points[rows]
        source = self.source.take(rows, rows)
        return replace(self, source=source, points=points, row_names=self.row_names[rows])

    def reduce(self, function: Callable[[Source], Result]) -> Result:
        """Apply ``function`` to the source, with undefined pairs as the farthest apart.

        How far that is shows only once every pair has been seen, so such data takes two passes.
        """
        is_settled = not np.isnan(self._farthest)
        watched = WatchedSource(self.source, self._farthest if is_settled else 0.0)
        with np.errstate(over="ignore", invalid="ignore"):
            result = function(watched)
        require_summable(watched.largest)
        if is_settled or not watched.met_undefined:
            return result
        watched.warn_of_undefined(self.row_names, training=True)
        self._farthest = watched.largest or 1.0
        return self.reduce(function)


def read_labels(labels: Any, n_samples: int) -> tuple[Integers, pd.Index]:
    """Number any labels from 0 in sorted order, keeping -1 for noise. Return the names too."""
    if np.shape(labels) != (n_samples,):
        raise ValueError(
            f"labels needs one value for each of the {n_samples} rows; got {np.shape(labels)}."
        )
    values = pd.Series(labels if isinstance(labels, pd.Series | pd.Categorical) else list(labels))
    if values.isna().any():
        row = int(values.isna().to_numpy().argmax())
        raise ValueError(f"labels has a gap at position {row}. Use -1 for a row in no cluster.")
    is_noise = values.isin([NOISE]).to_numpy()
    codes = np.full(n_samples, NOISE)
    codes[~is_noise], names = pd.factorize(values[~is_noise], sort=True)
    return codes, pd.Index(names)


def clustered(space: Space, labels: Any) -> tuple[Space, Integers, Flags]:
    """Leave out the noise, and require a partition that can be judged."""
    codes, names = read_labels(labels, len(space))
    kept = codes != NOISE
    if not 2 <= len(names) < kept.sum():
        raise ValueError(
            f"labels has {len(names)} cluster(s) among {kept.sum()} rows that are not noise. "
            "It needs at least 2, and fewer clusters than rows."
        )
    return space.keep(kept), codes[kept], kept
