"""Keep count of the pairs with nothing to compare, and of the largest entry, as blocks stream."""

from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Self

import numpy as np

from skcluster._runtime.arrays import Floats, Integers, Rows
from skcluster.distance.source import ALL, Selection, Source, WrappedSource


@dataclass(eq=False)
class Tally:
    """What has been seen of one source."""

    by_row: Integers  # the undefined pairs
    by_column: Integers
    whole: "Tally | None" = None  # of the source that this one is a part of
    largest: float = 0.0
    is_final: bool = False  # ``largest`` can no longer change
    was_reported: bool = False
    lock: Lock = field(default_factory=Lock)

    @classmethod
    def for_shape(cls, shape: tuple[int, int], whole: "Tally | None" = None) -> Self:
        return cls(np.zeros(shape[0], np.intp), np.zeros(shape[1], np.intp), whole)

    @property
    def met_undefined(self) -> bool:
        return bool(self.by_row.any())

    def note(self, entry: float) -> None:
        if not self.is_final:
            with self.lock:
                self.largest = max(self.largest, entry)
        if self.whole is not None:
            self.whole.note(entry)

    def copy(self) -> "Tally":
        return replace(self, by_row=self.by_row.copy(), by_column=self.by_column.copy())

    def absorb(self, other: "Tally") -> None:
        """Take note of all that another has seen of the same source."""
        np.maximum(self.by_row, other.by_row, out=self.by_row)
        np.maximum(self.by_column, other.by_column, out=self.by_column)
        self.note(other.largest)
        self.is_final |= other.is_final

    def watch(self, source: Source, substitute: float) -> Source:
        """The same entries, with ``substitute`` for NaN, noted here as they are computed."""
        return _Tallied(source, self, substitute, *map(np.arange, source.shape))


@dataclass(frozen=True, eq=False)
class _Tallied(WrappedSource):
    source: Source
    tally: Tally
    substitute: float
    rows: Integers  # their places in the tally
    columns: Integers

    @property
    def directions(self) -> tuple[Rows, Rows] | None:
        return self.source.directions  # among which no pair is undefined

    def take(self, rows: Selection = ALL, columns: Selection = ALL) -> Self:
        part = self.source.take(rows, columns)
        return replace(self, source=part, rows=self.rows[rows], columns=self.columns[columns])

    def block(self, rows: slice, columns: slice) -> Floats:
        block, tally = self.source.block(rows, columns), self.tally
        largest = block.max()
        if np.isnan(largest):
            undefined = np.isnan(block)
            largest = block.max(initial=0.0, where=~undefined)
            block[undefined] = self.substitute
            with tally.lock:
                tally.by_row[self.rows[rows]] += undefined.sum(axis=1)
                tally.by_column[self.columns[columns]] += undefined.sum(axis=0)
        tally.note(float(largest))
        return block
