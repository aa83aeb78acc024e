"""Draw tables of one cluster that have a real table's margins and correlations.

Helgeson, Vock and Bair (2021), "Nonparametric cluster significance testing with reference to a
unimodal null distribution". The columns are tied by a Gaussian copula.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from scipy.special import ndtr, ndtri

from skcluster._runtime.arrays import Flags, Floats

_SHARE_AT_MODE = 0.2


@dataclass(frozen=True, eq=False)
class OneCluster:
    quantiles: list[Floats]  # for each column: its values, in the order of its normal scores
    factor: Floats  # times its transpose, it is the copula's correlation matrix
    is_measured: Flags
    is_missing: Flags

    @classmethod
    def like(cls, values: Floats, is_measured: Flags, is_nominal: Flags, axis: Floats) -> Self:
        """Every column varies. Levels are ordered by where their rows lie on the ``axis``."""
        keys = pd.DataFrame(values)
        for j in np.flatnonzero(is_nominal).tolist():
            means = pd.Series(axis).groupby(values[:, j]).mean().rank(method="first")
            keys[j] = keys[j].map(means)
        quantiles, scores, attenuations = [], np.zeros(values.shape), np.empty(values.shape[1])
        for j, (_, key) in enumerate(keys.items()):
            rows = np.argsort(key.to_numpy())[: key.count()]
            quantiles.append(_unimodal(values[rows, j]) if is_measured[j] else values[rows, j])
            normal = pd.Series(ndtri((np.arange(len(rows)) + 0.5) / len(rows)))
            tied = normal.groupby(key.to_numpy()[rows]).transform("mean").to_numpy()
            scores[rows, j] = tied / np.linalg.norm(tied)
            attenuations[j] = np.corrcoef(normal, tied)[0, 1]

        present = np.sqrt(np.mean(~np.isnan(values), axis=0))
        correlations = _before_ties(scores.T @ scores / np.outer(present, present), attenuations)
        np.fill_diagonal(correlations, 1)
        variances, axes = np.linalg.eigh(correlations)
        factor = axes * np.sqrt(variances.clip(min=0))
        factor /= np.linalg.norm(factor, axis=1)[:, None]
        return cls(quantiles, factor, is_measured, np.isnan(values))

    def draw(self, random: np.random.Generator) -> Floats:
        shares = ndtr(self.factor @ random.normal(size=self.is_missing.shape[::-1]))
        columns = [
            np.interp(share * len(own) - 0.5, np.arange(len(own)), own)
            if is_smooth
            else own[(share * len(own)).astype(np.intp).clip(max=len(own) - 1)]
            for own, share, is_smooth in zip(self.quantiles, shares, self.is_measured, strict=True)
        ]
        return np.where(self.is_missing, np.nan, np.column_stack(columns))


def _before_ties(observed: Floats, attenuations: Floats) -> Floats:
    """The correlations r of normal columns that, once cut into ties, give the observed ones.

    Cutting turns r into a power series. Its first term is exact, and r^7 stands for the rest.
    """
    lost = np.sqrt((1 - np.square(attenuations)).clip(min=0))
    first, rest = np.outer(attenuations, attenuations), np.outer(lost, lost)
    r = (observed / first).clip(-1, 1)
    for _ in range(6):  # Newton's steps
        r = (r - (first * r + rest * r**7 - observed) / (first + 7 * rest * r**6)).clip(-1, 1)
    return r


def _unimodal(ordered: Floats) -> Floats:
    """Move sorted values so that their spacing only grows away from the densest place."""
    window = max(2, int(_SHARE_AT_MODE * len(ordered)))
    mode = int(np.argmin(ordered[window:] - ordered[:-window])) + window // 2
    spacings = np.diff(ordered)
    below = isotonic_regression(spacings[:mode], increasing=False).x
    above = isotonic_regression(spacings[mode:]).x
    return ordered[0] + np.concatenate([[0], below, above]).cumsum()
