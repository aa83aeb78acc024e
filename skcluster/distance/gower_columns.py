"""Put one column on Gower's common scale, and measure its mean term."""

from typing import Any, NamedTuple, TypedDict

import numpy as np
from scipy import sparse

from skcluster._runtime.arrays import Floats, Rows


class ColumnScale(TypedDict):
    """Maps a column's values to positions whose differences are its terms."""

    method: str  # "codes", "presence", "linear", "classic", "metric" or "podani"
    origin: float
    span: float
    steps: Floats | None  # ordinal columns: the distinct training values ...
    below: Floats | None  # ... and how many rows precede each, then the total


class PairTotals(NamedTuple):
    """A column's terms summed over all pairs of training rows, and the pairs that have one."""

    total: float
    n_pairs: float


def learn_scale(present: Floats, method: str, span: float | str | None = None) -> ColumnScale:
    """Fit a scale to a column's observed values. ``span`` overrides a linear column's range."""
    scale = ColumnScale(method=method, origin=0.0, span=1.0, steps=None, below=None)
    if method == "codes" or not len(present):
        return {**scale, "method": "codes"}
    if method in ("linear", "presence"):
        # Under a narrower span, a far value must not be the origin: the others would lose digits.
        near = present if span is None else _within_fences(present)
        scale["origin"] = float(near.min())
        scale["span"] = float(np.ptp(near) if span in (None, "robust") else span or 0)
        return scale

    steps, counts = np.unique(present, return_counts=True)
    scale["steps"], scale["below"] = steps, np.concatenate([[0.0], np.cumsum(counts)])
    ranks, half_ties = _ranks(steps[[0, -1]], scale)
    if len(steps) == 1:
        scale["method"] = "metric"
    elif method == "podani":
        scale["span"] = float(ranks[1] - ranks[0] - half_ties.sum())
        return scale
    scale["origin"], scale["span"] = float(ranks[0]), float(ranks[1] - ranks[0])
    return scale


def positions(values: Floats, scale: ColumnScale) -> list[Floats]:
    """Encode values as one column or, under Podani's method, as ranks and half-widths of ties.

    Infinity, which stands for an unseen category, stays infinitely far from everything.
    """
    if scale["method"] == "codes":
        return [values]
    if scale["steps"] is not None:
        ranks, half_ties = _ranks(values, scale)
        values = np.where(np.isfinite(values), ranks, values)
        if scale["method"] == "podani":
            return [values, half_ties]
    offsets = values - scale["origin"]
    if scale["method"] == "presence" or scale["span"] == 0:
        return [np.sign(abs(offsets))]  # the same as the origin, or wholly different
    with np.errstate(over="ignore"):
        return [offsets / scale["span"]]


def standardised(column: Floats, scale: ColumnScale, weights: Floats | None) -> Rows:
    """Positions as sparse standard scores, or codes as indicators. A missing value is 0."""
    rows = np.flatnonzero(np.isfinite(column))
    values, places = column[rows], np.zeros(len(rows), np.intp)
    shares = np.ones(len(rows)) if weights is None else weights[rows]
    if scale["method"] == "codes":
        values, places = np.ones(len(rows)), values.astype(np.intp)
    elif scale["method"] != "presence" and shares.any():
        values = values - np.average(values, weights=shares)
        values /= np.sqrt(np.average(np.square(values), weights=shares)) or 1
    return sparse.csr_array((values, (rows, places)), (len(column), places.max(initial=0) + 1))


def pair_totals(encoded: list[Floats], scale: ColumnScale) -> PairTotals:
    """Sum a column's terms over all pairs of training rows in O(n log n)."""
    observed = ~np.isnan(encoded[0])
    values = encoded[0][observed]
    n_pairs = _n_pairs(len(values))
    if scale["method"] in ("codes", "presence"):
        matches = _n_pairs(np.bincount(values.astype(np.intp), minlength=1))
        not_compared = matches[0] if scale["method"] == "presence" else 0
        return PairTotals(n_pairs - matches.sum(), n_pairs - not_compared)

    ordered = np.sort(values)
    if scale["method"] == "podani":
        half_ties = encoded[1][observed]
        n_unlike = len(values) - (2 * half_ties + 1)
        steps = _sum_capped_differences(ordered, np.inf) - (half_ties * n_unlike).sum()
        return PairTotals(steps / scale["span"], n_pairs)
    return PairTotals(_sum_capped_differences(ordered, 1.0), n_pairs)


def _n_pairs(n: Any) -> Any:
    return n * (n - 1.0) / 2


def _sum_capped_differences(ordered: Floats, cap: float) -> float:
    spacings = np.diff(ordered)
    if ordered[-1] - ordered[0] <= cap:
        n_below = np.arange(1.0, len(ordered))  # each lies within n_below * n_above pairs
        return float((spacings * n_below * n_below[::-1]).sum())
    ordered = np.concatenate([[0.0], np.cumsum(np.minimum(spacings, cap))])  # outliers come near
    first_near = np.searchsorted(ordered, ordered - cap)
    sums = np.concatenate([[0.0], np.cumsum(ordered)])
    rows = np.arange(len(ordered))
    near = (rows - first_near) * ordered - (sums[rows] - sums[first_near])
    return float(near.sum() + cap * first_near.sum())


def _within_fences(present: Floats) -> Floats:
    """The values within 3 interquartile ranges of the quartiles.

    If most values are the same, the fences are set by how far the others typically lie from it.
    """
    lower, upper = np.quantile(present, [0.25, 0.75])
    offsets: Any = np.unique(abs(present[present != lower] - lower)) if lower == upper else []
    spread = np.quantile(offsets, 0.5, method="lower") if len(offsets) else upper - lower
    return present[(present >= lower - 3 * spread) & (present <= upper + 3 * spread)]


def _ranks(values: Floats, scale: ColumnScale) -> tuple[Floats, Floats]:
    """Rank values among the training rows; one between two of them ranks half-way."""
    steps, below = scale["steps"], scale["below"]
    assert steps is not None and below is not None
    first: Any = np.searchsorted(steps, values, "left")
    last: Any = np.searchsorted(steps, values, "right")
    if scale["method"] != "classic":
        first, last = below[first], below[last]
    return (first + last + 1) / 2, (last - first - 1) / 2
