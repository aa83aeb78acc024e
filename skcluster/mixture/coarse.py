"""Recognise columns whose values repeat: ratings, counts, and measurements with a pile."""

from typing import NamedTuple, Self

import numpy as np

from skcluster._runtime.arrays import Floats

_COMMON_ROWS, _COMMON_SHARE = 5, 0.008  # their sum; each score from 0 to 100 has a larger share
_PILE_HEIGHT = 4
_LONGEST_SCALE = 11  # 0 to 10
_FLOAT_ERROR = 1e-14
_MOST_BARS = 24
_BEYOND_CHANCE = 2  # the root of a count has a standard error of 1/2
_MOST_GRID_VALUES, _ROWS_PER_GRID_VALUE = 50, 10


class Tally(NamedTuple):
    """A column's distinct values in order, and the observations of each."""

    values: Floats
    totals: Floats

    @classmethod
    def of(cls, column: Floats, counts: Floats) -> Self:
        is_present = ~np.isnan(column)
        if (counts == 1).all():
            values, totals = np.unique(column[is_present], return_counts=True)
            return cls(values, totals.astype(np.float64))
        values, places = np.unique(column[is_present], return_inverse=True)
        return cls(values, np.bincount(places, counts[is_present]).astype(np.float64))

    @property
    def tie_chance(self) -> float:
        """The chance that two draws are equal; 0 if there is only one value."""
        if len(self.values) < 2:
            return 0.0
        return float(np.square(self.totals / self.totals.sum()).sum())

    @property
    def step(self) -> float:
        """What the values may be rounded to: a short gap between neighbours, but no stray one's."""
        if len(self.values) < 2:
            return 0.0
        gaps = np.diff(self.values)
        is_real = gaps > _FLOAT_ERROR * abs(self.values[1:])
        support = np.where(is_real, np.minimum(self.totals[1:], self.totals[:-1]), 0.0)
        return _quantile(gaps, support, 0.25)

    @property
    def least_variance(self) -> float:
        """What keeps a Gaussian component from closing in on one value; 0 if none is common.

        With a deviation of half a step, components on neighbouring values merge into one hump. A
        pile is spread like the other values, in proportion to its share.
        """
        n_values, n = len(self.values), self.totals.sum()
        is_scale = n_values <= min(_LONGEST_SCALE, n / 2)
        is_grid = n_values <= min(_MOST_GRID_VALUES, n / _ROWS_PER_GRID_VALUE)
        deviation = self.step / 2 if is_scale or is_grid else 0.0
        if n_values > _LONGEST_SCALE and self._has_common_value() and self._has_pile():
            low, high = np.quantile(self.values, [0.25, 0.75])
            deviation = max(deviation, (high - low) * self.totals.max() / n)
        return float(deviation**2)

    @property
    def is_coarse(self) -> bool:
        """Whether normal classes would be spent on the column's repeated values."""
        return len(self.values) > 1 and self._has_common_value() and not self._has_humps()

    def _has_common_value(self) -> bool:
        return bool(self.totals.max() >= _COMMON_ROWS + _COMMON_SHARE * self.totals.sum())

    def _has_pile(self) -> bool:
        """The third commonest value is the yardstick, since there may be a floor and a ceiling."""
        third, _, first = np.sort(self.totals)[-3:]
        return bool(first > _PILE_HEIGHT * third)

    def _has_humps(self) -> bool:
        """Whether the histogram alone shows groups, on more steps than a rating scale has.

        A hump and a valley are at least two bars wide, so a pile on one value is neither.
        """
        low, high = (_quantile(self.values, self.totals, share) for share in (0.01, 0.99))
        step = self.step
        n_steps = np.rint((high - low) / step) + 1
        if n_steps <= _LONGEST_SCALE:
            return False
        in_bulk = (low <= self.values) & (self.values <= high)
        places = np.rint((self.values[in_bulk] - low) / step) // np.ceil(n_steps / _MOST_BARS)
        bars = np.bincount(places.astype(np.intp), self.totals[in_bulk])
        lower, higher = np.minimum(bars[1:], bars[:-1]), np.maximum(bars[1:], bars[:-1])
        humps = np.minimum(np.maximum.accumulate(lower), np.maximum.accumulate(lower[::-1])[::-1])
        return bool((np.sqrt(humps) - np.sqrt(higher) > _BEYOND_CHANCE).any())


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    return float(values[order[below.searchsorted(share * below[-1])]])
