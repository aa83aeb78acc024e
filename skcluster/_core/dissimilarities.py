"""These rows under this metric, with these weights."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from skcluster._core.undefined import CheckedSource, UndefinedPairs, require_summable
from skcluster._core.weights import or_ones, weights_of_kept
from skcluster._neighbors import Neighbors, neighbors_of
from skcluster._runtime.arrays import Flags, Floats, Integers, Rows, TableLike
from skcluster._runtime.memory import fits, require_memory
from skcluster._state.sharing import digest, remembered
from skcluster._table import (
    NOISE,
    Table,
    compress,
    expand,
    open_table,
    read_labels,
    require_some_row,
    weighted_table,
)
from skcluster.distance.base import Distance, NoCoordinates
from skcluster.distance.encoded import Encoded
from skcluster.distance.matrix_sources import MatrixSource, SymmetricSource
from skcluster.distance.output import attached_rows
from skcluster.distance.resolve import (
    Metric,
    as_training_table,
    is_precomputed,
    resolve_metric,
    with_n_jobs,
)
from skcluster.distance.source import ALL, Selection, Source
from skcluster.distance.storage import fill_condensed, fill_full, fill_symmetric

Result = TypeVar("Result")

USE_A_SAMPLE = "Fit on a sample of the rows, and label the rest with predict."

_MOST_BYTES_OF_SLOW_ENTRIES = 2**30


@dataclass(frozen=True, eq=False)
class Dissimilarities:
    """The dissimilarities among a table's rows, or from new rows to the training rows.

    Blank rows are left out: ``source``, ``weights`` and every matrix have only the ``kept`` rows,
    and :meth:`expand` puts a result back among all. Any other pair with nothing to compare counts
    as the farthest apart, with one warning.
    """

    distance: Distance  # fitted
    source: Source
    kept: Flags
    index: pd.Index | None  # the names of all the rows
    n_jobs: int | None
    undefined: UndefinedPairs
    encoded: Encoded | None  # all the table's rows; None for a bare matrix
    matrix: Source | None = None  # the same entries, if they are stored
    verbose: int = 0
    table: Table | None = None
    weights: Floats | None = None  # how many observations each row stands for
    is_training: bool = False  # the rows were given to a fitted distance, and are its own

    @classmethod
    def of(
        cls,
        X: TableLike,
        metric: Metric,
        n_jobs: int | None,
        verbose: int = 0,
        check_size: Callable[[Table, Distance], object] | None = None,
        **weights: Any,
    ) -> "Dissimilarities":
        """Fit ``metric`` to ``X``, unless ``check_size`` refuses the table before that work.

        The rows' ``weights`` come under the name by which the user passed them.

        A search over k passes its own value as ``X``, which is then used as it is.
        """
        name, given = next(iter(weights.items()), ("", None))
        if isinstance(X, cls):
            return X.weighted(name, given)
        table = weighted_table(as_training_table(X, metric), name, given)
        distance = with_n_jobs(resolve_metric(metric, table), n_jobs)
        if check_size is not None:
            check_size(table, distance)
        source = distance.fit_source(table)
        encoded = attached_rows(table.original) if is_precomputed(distance) else distance.encoded()
        among_rows = cls.under(distance, source, table.index, n_jobs)
        return replace(among_rows, table=table, encoded=encoded, verbose=verbose).weighted(
            name, given
        )

    @classmethod
    def under(
        cls, distance: Distance, source: Source, index: pd.Index | None, n_jobs: int | None
    ) -> Self:
        """Use the source that a fitted distance gives among its training rows."""
        require_some_row(kept := ~source.blank)
        if not kept.all():
            source = source.take(rows := np.flatnonzero(kept), rows)
        undefined = UndefinedPairs(source, partial(_names_of, kept, index))
        encoded = None if is_precomputed(distance) else distance.encoded()
        return cls(distance, source, kept, index, n_jobs, undefined, encoded)

    @classmethod
    def among(cls, distance: Distance, X: TableLike, n_jobs: int | None) -> Self:
        """Among any rows, under a fitted distance."""
        table = open_table(distance, X, reset=False)
        encoded = distance.encoded(table)
        moved = distance.with_rows(encoded.rows)
        among_rows = cls.under(moved, moved.source(), table.index, n_jobs)
        return replace(among_rows, is_training=encoded.rows is encoded.training_rows)

    @classmethod
    def to_training(
        cls, model: Any, X: TableLike, columns: Flags, farthest: Callable[[], float]
    ) -> Self:
        """From the rows of ``X`` to the flagged training rows of a model's fitted ``metric_``."""
        distance, table = model.metric_, open_table(model, X, reset=False)
        encoded: Any = with_n_jobs(distance, model.n_jobs).encoded(table)
        source = encoded.source()
        is_training, kept = source.is_symmetric, ~source.blank
        if is_training and not kept.all() and np.array_equal(kept, columns):
            source = source.take(rows := np.flatnonzero(kept), rows)
        elif not (kept.all() and columns.all()):
            source = source.take(_selection(kept), _selection(columns))
        if is_precomputed(distance):
            encoded = attached_rows(table.original)
        undefined = UndefinedPairs(source, partial(_names_of, kept, table.index), farthest)
        new = cls(distance, source, kept, table.index, model.n_jobs, undefined, encoded)
        return replace(new, is_training=is_training)

    # The rows

    def __len__(self) -> int:
        return self.source.shape[0]

    @property
    def is_square(self) -> bool:
        """Whether the rows are compared among themselves."""
        return self.undefined.in_training is None

    @property
    def positions(self) -> Integers:
        """Where the kept rows stand in the table."""
        return np.flatnonzero(self.kept)

    @property
    def row_names(self) -> pd.Index:
        """The kept rows' names, or positions."""
        return _names_of(self.kept, self.index)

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
        matrix = None if self.matrix is None else self.matrix.take(rows, rows)
        source = self.source.take(rows, rows)
        return replace(self, source=source, matrix=matrix, kept=kept, weights=weights)

    def weighted(self, name: str, given: Any) -> Self:
        """Give the rows the weights that a user passed as ``name``, if any."""
        if given is None:
            return self
        weights: Any = weights_of_kept(name, given, self.kept, self.index)
        encoded = self.encoded
        if encoded is not None and self.is_square:
            encoded = replace(encoded, weights=self.expand(weights, 0))
        return replace(self, weights=weights, encoded=encoded)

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

    # Missing cells

    @property
    def observed(self) -> Flags | None:
        """Which of the rows' cells have a value; None if all of theirs and the columns' do."""
        if self.encoded is None:
            return None
        if is_precomputed(self.distance):
            sides = self.encoded.source().observed
            return sides and sides[0][self.kept]
        sides = self.source.observed
        return sides and sides[0]

    @cached_property
    def completed(self) -> Self:
        """Among the same rows, completed; or this very value, if there is nothing to fill in."""
        if self.encoded is None or self.observed is None:
            return self
        rows = compress(self.encoded.rows, self.kept)
        if not self.encoded.lack_values(rows):
            return self
        rows = self.encoded.complete(rows, self.n_jobs)
        completed = self.between(rows, rows)
        return completed if self.matrix is None else completed.stored()

    def completed_within(self, labels: Integers) -> Self:
        """The same for rows that have ``labels``: each takes its values from its own cluster."""
        encoded = self.encoded
        if encoded is None or self.observed is None or not encoded.lack_values(encoded.rows):
            return self
        rows = encoded.complete_within(self.expand(labels), self.n_jobs)[self.kept]
        return self.between(rows, rows)

    def between(self, rows: Rows, training_rows: Rows) -> Self:
        """With other encoded cells in the kept rows, and other training rows."""
        assert self.encoded is not None
        source = self.encoded.compare(rows, training_rows)
        farthest = self.undefined.in_training
        if farthest is None and rows is not training_rows:
            farthest = self.undefined.farthest
        undefined = UndefinedPairs(source, partial(_names_of, self.kept, self.index), farthest)
        encoded = replace(self.encoded, rows=self.expand(rows, np.nan))
        return replace(self, source=source, matrix=None, undefined=undefined, encoded=encoded)

    # The pairs

    def remember(self, name: tuple, compute: Callable[[], Result]) -> Result:
        """Work out a small result that only these entries and weights, and ``name``, decide."""
        contents = self.source.contents or (self.matrix and self.matrix.contents)
        if contents is None:
            return compute()
        key = name, digest((contents, self.weights))
        return remembered(key, compute, lambda: not self.undefined.were_met)  # each fit must warn

    def stored(self) -> Self:
        """The same with its entries in memory, for whatever will read them many times."""
        if self.matrix is not None or self.source.is_stored:
            return self
        is_square = self.is_square or self.source.is_symmetric
        fill = fill_symmetric if is_square else fill_full
        matrix = fill(self.source, np.empty(self.source.shape), self.n_jobs, self.verbose)
        is_flawless = is_square and not np.isnan(require_summable(matrix.max()))
        return replace(self, matrix=(SymmetricSource if is_flawless else MatrixSource).of(matrix))

    def streamed(self, columns: Selection = ALL) -> Source:
        """The entries, with NaN for an undefined pair, which a search finds infinitely far."""
        return self._checked(columns, keeps_nan=True)

    def defined(self, columns: Selection = ALL) -> Source:
        """The entries, with no NaN."""
        return self._checked(columns, keeps_nan=False)

    def neighbors(self) -> Neighbors:
        is_graph = self.source.graph is not None
        return neighbors_of(self.source if is_graph else self.streamed(), self.n_jobs, self.verbose)

    def square(self) -> Floats:
        """The symmetric matrix, which may be the user's own: never write to it."""
        if (matrix := self.defined().stored) is not None:
            return matrix
        return self._fill(fill_symmetric, self.source.shape, USE_A_SAMPLE)

    def condensed(self, remedy: str = USE_A_SAMPLE) -> Floats:
        """A new array in the order of SciPy's ``pdist``, which the caller may use up."""
        return self._fill(fill_condensed, (math.comb(len(self), 2),), remedy)

    def _fill(self, fill: Callable[..., Floats], shape: tuple[int, ...], remedy: str) -> Floats:
        require_room(len(self), math.prod(shape), remedy)
        return fill(self.defined(), np.empty(shape), self.n_jobs, self.verbose)

    def _checked(self, columns: Selection, keeps_nan: bool) -> Source:
        may_store = columns is ALL or "_slow_entries" in vars(self)
        source = self.matrix or (may_store and self._slow_entries) or self.source
        is_flawless = source.as_points is not None or source.stored is not None
        if is_flawless and not keeps_nan and source is self.source:
            self.undefined.farthest()  # which refuses units that are out of range
        if columns is not ALL:
            source = source.take(columns=columns)
        return source if is_flawless else CheckedSource(source, self.undefined, keeps_nan)

    @cached_property
    def _slow_entries(self) -> Source | None:
        size = 8 * math.prod(self.source.shape)
        is_worth_storing = self.source.is_slow and 0 < size <= _MOST_BYTES_OF_SLOW_ENTRIES
        return self.stored().matrix if is_worth_storing and fits(size, share=0.25) else None


def require_room(n_rows: int, n_entries: int, remedy: str = USE_A_SAMPLE) -> None:
    """Refuse to store more dissimilarities than fit."""
    require_memory(8 * n_entries, f"Storing the dissimilarities of {n_rows:,} rows", remedy)


def check_square_fits(table: Table, distance: Distance) -> None:
    if not is_precomputed(distance):  # the user's own matrix may serve
        require_room(table.shape[0], table.shape[0] ** 2)


def _names_of(kept: Flags, index: pd.Index | None) -> pd.Index:
    return pd.Index(np.flatnonzero(kept)) if index is None else index[kept]


def _selection(flags: Flags) -> Selection:
    return ALL if flags.all() else np.flatnonzero(flags)
