"""How clusterers treat pairs with nothing to compare: as the farthest apart, with a warning."""

from dataclasses import dataclass, field
from threading import Lock

import numpy as np
import pandas as pd

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.checks import sample_of, warn
from skcluster.distance.source import ALL, Selection, Source


@dataclass
class _Findings:
    undefined_by_row: Integers
    undefined_by_column: Integers
    largest: float = 0.0
    lock: Lock = field(default_factory=Lock)


class WatchedSource(Source):
    """Passes blocks on with ``substitute`` for NaN, noting the largest entry and the NaNs' rows."""

    def __init__(self, source: Source, substitute: float = np.nan) -> None:
        self.source = source
        self.substitute = substitute
        self.threaded = source.threaded
        self._rows, self._columns = map(np.arange, source.shape)
        self._findings = _Findings(np.zeros_like(self._rows), np.zeros_like(self._columns))

    @property
    def shape(self) -> tuple[int, int]:
        return self.source.shape

    @property
    def block_shape(self) -> tuple[int, int]:
        return self.source.block_shape

    @property
    def largest(self) -> float:
        return self._findings.largest

    @property
    def met_undefined(self) -> bool:
        return bool(self._findings.undefined_by_row.any())

    def take(self, rows: Selection = ALL, columns: Selection = ALL) -> "WatchedSource":
        part = WatchedSource(self.source.take(rows, columns), self.substitute)
        part._rows, part._columns = self._rows[rows], self._columns[columns]
        part._findings = self._findings
        return part

    def block(self, rows: slice, columns: slice) -> Floats:
        block, findings = self.source.block(rows, columns), self._findings
        largest = block.max()
        if np.isnan(largest):
            undefined = np.isnan(block)
            largest = block.max(initial=0.0, where=~undefined)
            block[undefined] = self.substitute
            with findings.lock:
                findings.undefined_by_row[self._rows[rows]] += undefined.sum(axis=1)
                findings.undefined_by_column[self._columns[columns]] += undefined.sum(axis=0)
        with findings.lock:
            findings.largest = max(findings.largest, float(largest))
        return block

    def warn_of_undefined(self, row_names: pd.Index, *, training: bool = False) -> None:
        """Name the rows that met a NaN, the worst first. ``training`` rows are columns too."""
        counts = self._findings.undefined_by_row
        if training:
            counts = counts + self._findings.undefined_by_column
        if counts.any():
            rows = np.flatnonzero(2 * counts >= counts.max())
            worst_first = rows[np.argsort(-counts[rows], kind="stable")]
            warn(
                "Some pairs of rows have nothing to compare and are taken as the farthest apart. "
                f"The rows most affected: {sample_of(row_names[worst_first], 10)}. "
                "Drop them or fill their gaps."
            )
