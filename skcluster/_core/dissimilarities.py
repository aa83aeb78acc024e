"""These rows under this metric, with these weights."""

import math
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from skcluster._core.entries import Entries
from skcluster._core.undefined import Tally
from skcluster._core.weights import or_ones, weights_of_kept
from skcluster._neighbors import Neighbors, neighbors_of, suits_tree
from skcluster._runtime.arrays import Flags, Floats, Integers, TableLike
from skcluster._runtime.checks import sample_of, warn
from skcluster._runtime.memory import require_memory
from skcluster._state.sharing import recall, shared
from skcluster._table import NOISE, Table, expand, open_table, read_labels, require_some_row
from skcluster.distance.base import Distance, NoCoordinates
from skcluster.distance.matrix_sources import SymmetricSource
from skcluster.distance.resolve import (
    Metric,
    as_training_table,
    is_precomputed,
    resolve_metric,
    with_n_jobs,
)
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
    kept: Flags
    index: pd.Index | None  # the names of all the rows
    n_jobs: int | None
    _entries: Entries
    _tally: Tally  # what this value's own user has met; the entries and results are shared
    _results: dict[Hashable, tuple[Any, Tally]] = field(default_factory=dict)
    verbose: int = 0
    table: Table | None = None
    weights: Floats | None = None  # how many observations each row stands for
    is_square: bool = True
    is_training: bool = False  # the rows were given to a fitted distance, and are its own

    @classmethod
    def of(
        cls,
        X: TableLike,
        metric: Metric,
        n_jobs: int | None,
        verbose: int = 0,
        check_size: Callable[[Table, Distance], object] | None = None,
    ) -> "Dissimilarities":
        """Fit ``metric`` to ``X``, unless ``check_size`` refuses the table before that work.

        A search over k passes its own value as ``X``, which is then shared.
        """
        if isinstance(X, cls):
            return replace(X, n_jobs=n_jobs, verbose=verbose)

        def read(rows: TableLike) -> "Dissimilarities":
            table = as_training_table(rows, metric)
            distance = with_n_jobs(resolve_metric(metric, table), n_jobs)
            if check_size is not None:
                check_size(table, distance)
            among_rows = cls.under(distance, distance.fit_source(table), table.index, n_jobs)
            return replace(among_rows, table=table)

        return shared(read, X, key=("fit", metric, n_jobs))._unread(verbose=verbose)

    @classmethod
    def under(
        cls, distance: Distance, source: Source, index: pd.Index | None, n_jobs: int | None
    ) -> Self:
        """Use the source that a fitted distance gives among some rows."""
        require_some_row(kept := ~source.blank)
        if not kept.all():
            source = source.take(rows := np.flatnonzero(kept), rows)
        entries = Entries(source, not is_precomputed(distance), is_symmetric=True)
        return cls(distance, kept, index, n_jobs, entries, Tally.for_shape(source.shape))

    @classmethod
    def among(cls, distance: Distance, X: TableLike, n_jobs: int | None) -> "Dissimilarities":
        """Among any rows, under a fitted distance."""

        def read(rows: TableLike) -> "Dissimilarities":
            table = open_table(distance, rows, reset=False)
            is_training = (source := distance.source(table)).is_symmetric
            source = source if is_training else distance.towards(table).source()
            among_rows = cls.under(distance, source, table.index, n_jobs)
            return replace(among_rows, is_training=is_training)

        found = cls._recall(distance, X)
        return (shared(read, X, ("among", distance, n_jobs)) if found is None else found)._unread()

    @classmethod
    def of_training(cls, distance: Distance, n_jobs: int | None) -> "Dissimilarities":
        """Among the rows that a fitted distance keeps."""
        found = cls._recall(distance, None)
        return (
            cls.under(distance, distance.source(), None, n_jobs)
            if found is None
            else found._unread()
        )

    @classmethod
    def to_training(
        cls, model: Any, X: TableLike, columns: Flags, farthest: float
    ) -> "Dissimilarities":
        """From the rows of ``X`` to the flagged training rows of a model's fitted ``metric_``."""
        distance, n_jobs = model.metric_, model.n_jobs

        def read(rows: TableLike) -> "Dissimilarities":
            table = open_table(model, rows, reset=False)
            source = with_n_jobs(distance, n_jobs).source(table)
            is_training, kept = source.is_symmetric, ~source.blank
            source = source if kept.all() else source.take(np.flatnonzero(kept))
            entries = Entries(source, not is_precomputed(distance), source.is_symmetric)
            tally = Tally.for_shape(source.shape)
            return cls(distance, kept, table.index, n_jobs, entries, tally, is_training=is_training)

        if (new := cls._recall(distance, X)) is not None:
            columns = columns[new.kept]
        else:
            new = shared(read, X, key=("new", distance, n_jobs))
        if not columns.all():
            entries = new._entries.take(ALL, np.flatnonzero(columns))
            new = replace(new, _entries=entries, _results={})
        return new.with_farthest(farthest, is_square=False)

    @classmethod
    def _recall(cls, distance: Distance, X: TableLike) -> "Dissimilarities | None":
        """In a search, what this very distance was fitted to, unless ``X`` holds other rows."""
        found = recall(
            X,
            lambda value: (
                isinstance(value, cls) and value.table is not None and value.distance is distance
            ),
        )
        return None if found is None else replace(found, is_training=True)

    def with_farthest(self, farthest: float, *, is_square: bool = True) -> Self:
        """Count undefined pairs as a fit did."""
        settled = self._unread(is_square=is_square)
        settled._tally.largest, settled._tally.is_final = farthest, True
        return settled

    def _unread(self, **changes: Any) -> Self:
        """So that what one candidate has met of the entries cannot change another's result."""
        return replace(self, _tally=Tally.for_shape(self.source.shape), **changes)

    @property
    def source(self) -> Source:
        return self._entries.source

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
        entries = self._entries.take(rows, rows)
        tally = Tally.for_shape(entries.source.shape, whole=self._tally)
        return replace(
            self, kept=kept, weights=weights, _entries=entries, _tally=tally, _results={}
        )

    def weighted(self, name: str, weights: Any) -> Self:
        """Give the rows the weights that a user passed as ``name``, if any."""
        return replace(self, weights=weights_of_kept(name, weights, self.kept, self.index))

    def without_weightless(self) -> tuple[Self, Integers]:
        """Only the rows with a positive weight, and their places among the kept rows."""
        rows = np.flatnonzero(self.weights_or_ones)
        return self.take(rows), rows

    @property
    def weights_or_ones(self) -> Floats:
        return or_ones(self.weights, len(self))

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
        if key not in self._results:
            self._results[key] = compute(), self._tally.copy()
        result, tally = self._results[key]
        self._tally.absorb(tally)
        self.warn_of_undefined()
        return result

    @property
    def is_stored(self) -> bool:
        """Whether :meth:`square` costs nothing."""
        return "square" in self._results or self._entries.for_some_pairs().stored is not None

    def square(self) -> Floats:
        """The symmetric matrix, which may be the user's own: never write to it."""

        def compute() -> Floats:
            if (matrix := self._every_pair().stored) is not None:
                self._tally.note(_summable(matrix.max()))
                self._tally.is_final = True
                return matrix
            matrix = self._store(fill_symmetric, self.source.shape, USE_A_SAMPLE)
            if not self.met_undefined:
                self._entries.keep(matrix, is_flawless=True)
            return matrix

        return self.once("square", compute)

    def condensed(self, remedy: str = USE_A_SAMPLE) -> Floats:
        """A new array in the order of SciPy's ``pdist``, which the caller may use up."""
        return self._store(fill_condensed, (math.comb(len(self), 2),), remedy)

    def neighbors(self) -> Neighbors:
        """A search that finds no undefined pair near. Call :meth:`warn_of_undefined` after it."""
        is_indexed = self.source.graph is not None or suits_tree(self.source)
        return neighbors_of(
            self.source if is_indexed else self.streamed(), self.n_jobs, self.verbose
        )

    def streamed(self, columns: Selection = ALL) -> Source:
        """The cheapest source, with its NaN. Call :meth:`warn_of_undefined` after reading it."""
        source = self._every_pair() if columns is ALL else self._entries.for_some_pairs()
        if not (source.supports_kd_tree or (self._tally.is_final and source.stored is not None)):
            source = self._tally.watch(source, np.nan)
        return source if columns is ALL else source.take(columns=columns)

    def reduce(self, function: Callable[[Source], Result], columns: Selection = ALL) -> Result:
        """Apply ``function`` to a source without NaN, of which it should read every pair.

        How far the farthest pair is shows only at the end, so undefined pairs cost a second pass.
        """
        source = self._every_pair() if columns is ALL else self._entries.for_some_pairs()
        if self.is_square and self.is_stored:
            source = SymmetricSource.of(self.square())
        if source.stored is not None:
            return function(source if columns is ALL else source.take(columns=columns))
        tally, was_final = self._tally, self._tally.is_final
        with np.errstate(over="ignore", invalid="ignore"):
            source = tally.watch(source, (tally.largest or 1.0) * was_final)
            result = function(source if columns is ALL else source.take(columns=columns))
        _summable(tally.largest if self.is_square else 0)
        self.warn_of_undefined()
        if was_final or not tally.met_undefined:
            return result
        tally.is_final = True
        return self.reduce(function, columns)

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
        bound = None if tally.is_final else self._entries.upper_bound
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

    # What a search asks, to bound its memory

    @property
    def nbytes(self) -> int:
        square, kept = self._results.get("square"), self._entries.kept
        matrices = [] if square is None or self.source.stored is not None else [square[0]]
        matrices += [] if kept is None else [kept.matrix]
        return sum({id(matrix): matrix.nbytes for matrix in matrices}.values())

    def release(self) -> bool:
        """Forget the matrices but not the trees, and say whether that freed anything."""
        had_some = self.nbytes > 0
        self._entries.kept = None
        self._results.pop("square", None)
        return had_some

    def _every_pair(self) -> Source:
        return self._entries.for_every_pair(self.n_jobs, self.verbose)

    def _store(self, fill: Callable[..., Floats], shape: tuple[int, ...], remedy: str) -> Floats:
        require_room(len(self), math.prod(shape), remedy)
        source = self._tally.watch(self._every_pair(), np.nan)
        out = fill(source, np.empty(shape), self.n_jobs, self.verbose)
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


def check_square_fits(table: Table, distance: Distance) -> None:
    if not is_precomputed(distance):  # the user's own matrix may serve
        require_room(table.shape[0], table.shape[0] ** 2)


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
