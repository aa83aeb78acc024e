"""Find the columns that the others determine: constants, copies, totals, and shares of a whole."""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular

from skcluster._runtime.arrays import Floats, Integers
from skcluster.mixture.coarse import Tally

_SLACK = 2  # times the variance that rounding is expected to leave
_MOST_UNEXPLAINED = 0.02  # ratings that merely agree are also within rounding of each other
_NOISE, _SINGLE_PRECISION = 1e-5, 1e-7  # of a column's typical deviation, and of its typical size
_RIDGE = 1e-13
_SPARE_ROWS = 10  # with fewer more rows than columns, a column is explained by chance


class Basis(NamedTuple):
    """The columns to model, and every column as a linear function of them."""

    columns: Integers
    slopes: Floats | None  # (those columns, all columns); None if they are all
    intercepts: Floats

    @classmethod
    def of(cls, rows: Floats, counts: Floats, tallies: list[Tally]) -> Self:
        n_features = rows.shape[1]
        columns = np.flatnonzero((rows != rows[0]).any(axis=0))
        if not len(columns):
            return cls(np.arange(n_features), None, np.zeros(n_features))
        means = np.average(rows, axis=0, weights=counts)
        centred = (rows - means) * np.sqrt(counts / counts.sum())[:, None]
        slopes = np.eye(n_features)[columns]
        if len(rows) >= len(columns) + _SPARE_ROWS:
            factor = np.asarray(np.linalg.qr(centred[:, columns], mode="r"))
            errors = np.array([_rounding_error(tallies[j]) for j in columns])
            kept = _independent(factor, errors)
            spreads = np.linalg.norm(factor[:, kept], axis=0)
            slopes = np.zeros((len(kept), n_features))
            slopes[:, columns] = np.linalg.lstsq(factor[:, kept] / spreads, factor, rcond=None)[0]
            slopes /= spreads[:, None]
            columns = columns[kept]
            slopes[:, columns] = np.eye(len(columns))
        if len(columns) == n_features:
            return cls(columns, None, np.zeros(n_features))
        return cls(columns, slopes, means - means[columns] @ slopes)

    def whole_means(self, means: Floats) -> Floats:
        return means if self.slopes is None else means @ self.slopes + self.intercepts

    def whole_covariances(self, covariances: Floats) -> Floats:
        return covariances if self.slopes is None else self.slopes.T @ covariances @ self.slopes


def _rounding_error(tally: Tally) -> float:
    """Its standard deviation. Medians, so that a far row does not make the others look exact."""
    middle = np.quantile(tally.values, 0.5, method="lower")
    of_floats = _NOISE * np.median(abs(tally.values - middle)) + _SINGLE_PRECISION * abs(middle)
    return float(max(tally.step / 12**0.5, of_floats))


def _independent(factor: Floats, errors: Floats) -> Integers:
    """Drop the best explained column, which of a sum is the total, until none is redundant.

    The columns of ``factor`` have the same products as the centred columns of the table.
    """
    spreads = np.linalg.norm(factor, axis=0)
    scaled, errors = factor / spreads, errors / spreads
    kept = np.arange(len(spreads))
    while len(kept) > 1:
        identity = np.eye(len(kept))
        triangle = np.linalg.qr(np.vstack([scaled[:, kept], _RIDGE * identity]), mode="r")
        inverse = solve_triangular(triangle, identity)
        precision = inverse @ inverse.T
        unexplained = 1 / precision.diagonal()
        by_rounding = np.square(precision * unexplained[:, None]) @ np.square(errors[kept])
        is_redundant = unexplained < np.minimum(_SLACK * by_rounding, _MOST_UNEXPLAINED)
        if not is_redundant.any():
            break
        is_best = is_redundant & (unexplained < 1.01 * unexplained[is_redundant].min())
        kept = np.delete(kept, np.flatnonzero(is_best)[-1])
    return kept
