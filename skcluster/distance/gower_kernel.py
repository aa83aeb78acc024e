"""The source of Gower's distance, and its kernels."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skcluster._runtime.arrays import Flags, Floats, Integers
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.lanes import (
    absolute,
    bits_below,
    load,
    maximum,
    minimum,
    repeat,
    store,
    where_below,
)
from skcluster._table import blank_rows
from skcluster.distance.source import RowSource
from skcluster.distance.vector_kernels import identical

LANES = 16
_MOST_IN_REGISTERS = 256  # columns
_LEAST_POSITIVE = float(np.finfo(np.float64).tiny)


class Terms(NamedTuple):
    """How the encoded columns are compared and combined.

    Numbers are encoded in units of their range and categories as whole numbers, so that one
    term, ``min(|x - y|, 1)``, serves both.
    """

    weights: Floats
    asymmetric: Flags  # two zeros are not compared
    tie_columns: Integers  # Podani's columns: where the half-widths of the ties are; else -1
    rank_spans: Floats  # Podani's columns: the denominator
    least_weight: float  # a pair observed together on less is made up to this ...
    mean_term: float  # ... with this term


@dataclass(frozen=True, eq=False)
class GowerSource(RowSource):
    terms: Terms

    @cached_property
    def _is_uniform(self) -> bool:
        """Whether every column has the common term, and few enough to stay in cache."""
        is_special = self.terms.asymmetric | (self.terms.tie_columns >= 0)
        return not is_special.any() and len(is_special) <= _MOST_IN_REGISTERS

    @cached_property
    def _skips_columns(self) -> bool:
        """Two unseen levels, which are infinite, have no difference either."""
        return bool(np.isnan(self.left.min()) or not np.isfinite(self.right).all())

    @cached_property
    def _blank_sides(self) -> tuple[Flags, Flags] | None:
        sides = self.blank, _blank(self.right, self.terms)
        return sides if sides[0].any() or sides[1].any() else None

    @property
    def contents(self) -> tuple | None:
        return self._fields()

    @property
    def blank(self) -> Flags:
        return _blank(self.left, self.terms)

    @property
    def observed(self) -> tuple[Flags, Flags] | None:
        sides, width = super().observed, len(self.terms.weights)
        return sides and (sides[0][:, :width], sides[1][:, :width])

    def block(self, rows: slice, columns: slice) -> Floats:
        left, width = self.left[rows], columns.stop - columns.start
        out = np.empty((len(left), width))
        arguments = self.terms, left, self.right_by_column, columns.start
        if self._is_uniform and width >= LANES:
            gower_in_registers(*arguments, self._skips_columns, out)
        else:
            gower_block(*arguments, np.empty((2, width)), out)
        if self._blank_sides is not None:
            out[self._blank_sides[0][rows, None] != self._blank_sides[1][columns]] = np.nan
        return out


def _blank(rows: Floats, terms: Terms) -> Flags:
    return blank_rows(rows[:, : len(terms.weights)])  # the widths of Podani's ties are no values


@kernel
def gower_block(
    terms: Terms, left: Floats, right_by_column: Floats, start: int, work: Floats, out: Floats
) -> None:
    """Average the terms of the columns that two rows share, in column order as ``daisy`` does.

    Gower (1971), "A general coefficient of similarity and some of its properties"; Podani
    (1999), "Extending Gower's general coefficient of similarity to ordinal characters".
    """
    width = out.shape[1]
    compared, both_absent = work[0], work[1]
    for i in range(len(left)):
        totals = out[i]
        for j in range(width):
            totals[j] = compared[j] = both_absent[j] = 0.0

        for c in range(len(terms.weights)):
            x, y, weight = left[i, c], right_by_column[c, start:], terms.weights[c]
            if np.isnan(x):
                continue
            if terms.asymmetric[c] and x == 0:
                for j in range(width):
                    totals[j] += weight if y[j] > 0 else 0.0
                    compared[j] += weight if y[j] > 0 else 0.0
                    both_absent[j] += weight if y[j] == 0 else 0.0
            elif terms.tie_columns[c] >= 0:
                ties, span = terms.tie_columns[c], terms.rank_spans[c]
                x_ties, y_ties = left[i, ties], right_by_column[ties, start:]
                for j in range(width):
                    if not np.isnan(y[j]):
                        steps = max(abs(x - y[j]) - (x_ties + y_ties[j]), 0.0)
                        totals[j] += weight * min(steps / span, 1.0)
                        compared[j] += weight
            else:
                for j in range(width):
                    difference = abs(x - y[j])
                    usable = 0.0 if np.isnan(difference) else weight
                    totals[j] += usable * (difference if difference < 1.0 else 1.0)
                    compared[j] += usable

        n_thin = 0
        for j in range(width):
            shortfall = max(terms.least_weight - (compared[j] + both_absent[j]), 0.0)
            totals[j] = (totals[j] + shortfall * terms.mean_term) / (compared[j] + shortfall)
            n_thin += (shortfall > 0) | (compared[j] == 0)
        if n_thin:
            _zero_identical(left[i], right_by_column, start, totals)


@kernel
def gower_in_registers(
    terms: Terms, left: Floats, right_by_column: Floats, start: int, has_missing: bool, out: Floats
) -> None:
    """The same bits, for at least ``LANES`` training rows and no asymmetric or Podani's column."""
    weights, width, stride = terms.weights, out.shape[1], right_by_column.shape[1]
    total_weight = 0.0
    for weight in weights:
        total_weight += weight
    for group in range(0, width, LANES):
        first = min(group, width - LANES)  # the last group overlaps the one before
        for i in range(len(left)):
            totals = compared = repeat(0.0, LANES)
            if not has_missing:
                for c in range(len(weights)):
                    values = load(right_by_column, c * stride + start + first, LANES)
                    totals = totals + weights[c] * minimum(1.0, absolute(left[i, c] - values))
                store(out, i * width + first, totals / total_weight)
                continue
            for c in range(len(weights)):
                values = load(right_by_column, c * stride + start + first, LANES)
                differences = absolute(left[i, c] - values)
                usable = where_below(-1.0, differences, weights[c], 0.0)  # NaN is below nothing
                totals, compared = totals + usable * minimum(1.0, differences), compared + usable
            shortfall = maximum(terms.least_weight - compared, 0.0)
            means = (totals + shortfall * terms.mean_term) / (compared + shortfall)
            store(out, i * width + first, means)
            if bits_below(compared, max(terms.least_weight, _LEAST_POSITIVE)):
                _zero_identical(left[i], right_by_column, start + first, out[i, first:][:LANES])


@inlined
def _zero_identical(row: Floats, right_by_column: Floats, start: int, out: Floats) -> None:
    for j in range(len(out)):
        if identical(row, right_by_column[:, start + j]):
            out[j] = 0.0
