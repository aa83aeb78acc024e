"""These rows under this metric, with these weights."""

import math
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from skcluster._core.undefined import Tally
from skcluster._neighbors import Neighbors, neighbors_of
from skcluster._runtime.arrays import Flags, Floats, Integers, TableLike
from skcluster._runtime.checks import sample_of, warn
from skcluster._runtime.memory import require_memory
from skcluster._table import NOISE, Table, expand, read_labels, read_weights, require_some_row
from skcluster.distance.base import Distance, NoCoordinates
from skcluster.distance.matrix_sources import SymmetricSource
from skcluster.distance.resolve import Metric, as_training_table, resolve_metric, with_n_jobs
from skcluster.distance.source import ALL, Selection, Source
from skcluster.distance.storage import fill_condensed, fill_symmetric

Result = TypeVar("Result")

USE_A_SAMPLE = "Fit on a sample of the rows, and label the rest with predict."

_LARGEST = 1e145  # the squares of larger ones cannot be summed over all pairs


@dataclass(frozen=True, eq=False)
class Dissimilarities:
    """The dissimilarities among a table's rows, or from new rows to the training rows.

    Blank rows are left out: ``source``, ``weights`` and every matrix have only the ``kept`` rows,
    and :meth:`expand` puts a result back among all. Any other pair with nothing to compare counts
    as the :attr:`farthest` apart, with one warning. Whatever is stored is computed once, so that
    one value can serve many fits and indices.
    """

    distance: Distance  # fitted
    source: Source
    kept: Flags
    index: pd.Index | None  # the names of all the rows
    n_jobs: int | None
    verbose: int = 0
    table: Table | None = None
    weights: Floats | None = None  # how many observations each row stands for
    is_square: bool = True
    _memo: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        X: TableLike,
        metric: Metric,
        n_jobs: int | None,
        verbose: int = 0,
        check_size: Callable[[Table], object] = id,
    ) -> Self:
        """Fit ``metric`` to ``X``, unless ``check_size`` refuses the table before that work.

        A search passes its own value as ``X``, which is then shared.
        """
        if isinstance(X, cls):
            return replace(X, n_jobs=n_jobs, verbose=verbose)
        table = as_training_table(X, metric)
        check_size(table)
        distance = with_n_jobs(resolve_metric(metric, table), n_jobs)
        among_rows = cls.under(distance, distance.fit_source(table), table.index, n_jobs)
        return replace(among_rows, table=table, verbose=verbose)

    @classmethod
    def under(
        cls, distance: Distance, source: Source, index: pd.Index | None, n_jobs: int | None
    ) -> Self:
        """Use the source that a fitted distance gives among some rows."""
        require_some_row(kept := ~source.blank)
        rows = np.flatnonzero(kept)
        return cls(distance, source if kept.all() else source.take(rows, rows), kept, index, n_jobs)

    @classmethod
    def to_training(
        cls, distance: Distance, table: Table, columns: Flags, farthest: float, n_jobs: int | None
    ) -> Self:
        """From the rows of a table to the flagged training rows of a fitted distance."""
        source = with_n_jobs(distance, n_jobs).source(table)
        kept = ~source.blank
        if not (kept.all() and columns.all()):
            source = source.take(np.flatnonzero(kept), np.flatnonzero(columns))
        return cls(distance, source, kept, table.index, n_jobs, is_square=False).with_farthest(
            farthest
        )

    def with_farthest(self, farthest: float) -> Self:
        """Count undefined pairs as a fit did."""
        tally = Tally.for_shape(self.source.shape)
        tally.largest, tally.is_final = farthest, True
        return replace(self, _memo={"tally": tally})

    # The rows

    def __len__(self) -> int:
        return self.source.shape[0]

    @cached_property
    def positions(self) -> Integers:
        """Where the kept rows stand in the table."""
        return np.flatnonzero(self.kept)

    @property
    def row_names(self) -> pd.Index:
        """The kept rows' names, or positions."""
        return pd.Index(self.positions) if self.index is None else self.index[self.positions]

    def expand(self, values: np.ndarray, fill: Any = NOISE) -> np.ndarray:
        """Spread a result for the kept rows over all the rows."""
        return expand(values, self.kept, fill)

    def take(self, rows: Integers) -> Self:
        """Keep only some of the kept rows, given in ascending order."""
        if len(rows) == len(self):
            return self
        kept = np.zeros_like(self.kept)
        kept[self.positions[rows]] = True
        weights = None if self.weights is None else self.weights[rows]
        source = self.source.take(rows, rows)
        tally = Tally.for_shape(source.shape, whole=self._tally)
        return replace(self, source=source, kept=kept, weights=weights, _memo={"tally": tally})

    def weighted(self, name: str, weights: Any, *, allow_zero: bool) -> Self:
        """Give the rows the weights that a user passed as ``name``, if any."""
        if weights is None:
            return self
        by_row = read_weights(name, weights, len(self.kept), self.index, allow_zero=allow_zero)
        return replace(self, weights=by_row[self.kept], _memo={})

    def read_labels(self, labels: Any) -> Integers:
        """Number the labels that a user passed for all the rows, and return the kept rows'."""
        codes = read_labels(labels, len(self.kept), self.index)[0][self.kept]
        is_used = np.bincount(codes + 1)[1:] > 0
        return np.append(np.cumsum(is_used) - 1, NOISE)[codes]

    @property
    def coordinates(self) -> Floats:
        """The rows as dense points, for sums of squares. Raises ``NoCoordinates`` with a reason."""
        return self.distance.coordinates(self.source)

    @property
    def has_coordinates(self) -> bool:
        with suppress(NoCoordinates):
            return self.coordinates is not None
        return False

    # The pairs

    def once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Work something out from these dissimilarities, unless an earlier fit already has."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]

    @property
    def is_stored(self) -> bool:
        """Whether :meth:`square` costs nothing."""
        return "square" in self._memo or self.source.stored is not None

    def square(self) -> Floats:
        """The symmetric matrix, which may be the user's own: never write to it."""

        def compute() -> Floats:
            if (matrix := self.source.stored) is None:
                return self._store(fill_symmetric, self.source.shape, USE_A_SAMPLE)
            self._tally.largest, self._tally.is_final = _summable(matrix.max()), True
            return matrix

        return self.once("square", compute)

    def condensed(self, remedy: str = USE_A_SAMPLE) -> Floats:
        """A new array in the order of SciPy's ``pdist``, which the caller may use up."""
        return self._store(fill_condensed, (math.comb(len(self), 2),), remedy)

    def neighbors(self) -> Neighbors:
        """A search that finds no undefined pair near. Call :meth:`warn_of_undefined` after it."""
        return neighbors_of(self.streamed(), self.n_jobs, self.verbose)

    def streamed(self, columns: Selection = ALL) -> Source:
        """The cheapest source, with its NaN. Call :meth:`warn_of_undefined` after reading it."""
        if "square" in self._memo and not self._tally.met_undefined:
            source: Source = SymmetricSource.of(self.square())
        else:
            source = self.source
            source = source if source.supports_kd_tree else self._tally.watch(source, np.nan)
        return source if columns is ALL else source.take(columns=columns)

    def reduce(self, function: Callable[[Source], Result]) -> Result:
        """Apply ``function`` to a source without NaN, of which it should read every pair.

        How far the farthest pair is shows only at the end, so undefined pairs cost a second pass.
        """
        if "square" in self._memo:
            return function(SymmetricSource.of(self.square()))
        tally, was_final = self._tally, self._tally.is_final
        with np.errstate(over="ignore", invalid="ignore"):
            result = function(tally.watch(self.source, (tally.largest or 1.0) * was_final))
        _summable(tally.largest if self.is_square else 0)
        self.warn_of_undefined()
        if was_final or not tally.met_undefined:
            return result
        tally.is_final = True
        return self.reduce(function)

    def scan(self) -> None:
        """Settle :attr:`farthest` exactly, by a pass that stores nothing."""
        if not self._tally.is_final:
            source = self._tally.watch(self.source, np.nan)

            def read(rows: slice) -> None:
                for _ in source.blocks(rows, stop=rows.stop):
                    pass

            source.map_strips(read, self.n_jobs, self.verbose)
            self._settle()

    @property
    def farthest(self) -> float:
        """What an undefined pair counts as: the largest entry seen, or the source's own bound."""
        tally = self._tally
        bound = None if tally.is_final else self.once("bound", lambda: self.source.upper_bound)
        return _summable(bound or tally.largest) or float(tally.met_undefined)

    def require_summable(self) -> None:
        """Refuse now, for a route that sees no block, what :attr:`farthest` would refuse later."""
        _ = self.farthest

    @property
    def met_undefined(self) -> bool:
        return self._tally.met_undefined

    def warn_of_undefined(self) -> None:
        """Name the rows that met a NaN, the worst first."""
        tally = self._tally
        if tally.was_reported or not tally.met_undefined:
            return
        tally.was_reported = True
        counts = tally.by_row + tally.by_column if self.is_square else tally.by_row
        rows = np.flatnonzero(2 * counts >= counts.max())
        worst_first = rows[np.argsort(-counts[rows], kind="stable")]
        warn(
            "Some pairs of rows have nothing to compare and are taken as the farthest apart. "
            f"The rows most affected: {sample_of(self.row_names[worst_first], 10)}. "
            "Drop them or fill their missing values."
        )

    @property
    def _tally(self) -> Tally:
        return self.once("tally", lambda: Tally.for_shape(self.source.shape))

    def _store(self, fill: Callable[..., Floats], shape: tuple[int, ...], remedy: str) -> Floats:
        require_room(len(self), math.prod(shape), remedy)
        if "square" in self._memo:
            return fill(SymmetricSource.of(self.square()), np.empty(shape), self.n_jobs)
        out = fill(
            self._tally.watch(self.source, np.nan), np.empty(shape), self.n_jobs, self.verbose
        )
        self._settle()
        if self.met_undefined:
            np.fmin(out, self.farthest, out=out)  # fmin prefers any number to NaN
        return out

    def _settle(self) -> None:
        self._tally.is_final = True
        _summable(self._tally.largest)
        self.warn_of_undefined()


def require_room(n_rows: int, n_entries: int, remedy: str = USE_A_SAMPLE) -> None:
    """Refuse to store more dissimilarities than fit."""
    require_memory(8 * n_entries, f"Storing the dissimilarities of {n_rows:,} rows", remedy)


def _summable(largest: float) -> float:
    if largest > _LARGEST:
        raise ValueError(
            f"A dissimilarity of {largest:.3g} would overflow when squared and summed. "
            "Rescale the data."
        )
    if 0 < largest < 1 / _LARGEST:
        raise ValueError(
            f"The largest dissimilarity, {largest:.3g}, would underflow when squared. "
            "Rescale the data."
        )
    return float(largest)
