"""Tell a model's training rows from other rows of the same number.

A model stores no fingerprint of its table, and ``X`` may have other units or other columns. So
only evidence refuses it, by three rules:

1. It must not hold the cells that the model keeps, or the labels that it gave, in other rows.
2. The model must repeat its labels on it. Failing that, as in other units, the columns must go with
   the labels far better than by chance.
3. If it lacks columns of the fit, the rest may have played no part. They must go with the labels
   only if the rows have other names.
"""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from skcluster._core.adapter import offers_of
from skcluster._core.attempt import quietly
from skcluster._core.space import columns_seen_at_fit, final_step, input_of, new_and_kept_cells
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._table import as_table
from skcluster._table.align import is_unnamed
from skcluster.plot.features import as_numbers, has_columns, standardized
from skcluster.plot.sampling import sample_rows

_MOST_ROWS, _MOST_COLUMNS = 2000, 500  # that are compared
_OUT_OF_PLACE = 0.1  # standard deviations
_FEWEST_TO_TELL = 10  # rows outside the largest cluster
_N_SHUFFLES, _LEAST_Z = 50, 6


def require_training_rows(
    estimator: Any, X: TableLike, labels: Integers, fitted_names: pd.Index | None
) -> None:
    """Raise if ``X``, whose rows are in the order of the fit by their names, holds other rows."""
    cause = None
    if (rows := columns_seen_at_fit(estimator, X)) is not None:
        cause = _fault_in(estimator, rows, labels)
    elif _has_other_names(X, fitted_names) and not quietly(_follows, X, labels):
        cause = "its rows have other names, and its columns are unrelated to the clusters"
    if cause is not None:
        raise ValueError(
            f"X does not hold the training rows: {cause}. Pass the rows that the model was fitted "
            "on, in their order and on the scale of the fit. For other rows, fit the model on "
            "them, or pass model.predict(X) to metrics.describe."
        )


def _has_other_names(X: TableLike, fitted_names: pd.Index | None) -> bool:
    if not isinstance(X, pd.DataFrame) or is_unnamed(X.index) or fitted_names is None:
        return False
    if is_unnamed(fitted_names):  # such rows may have been given names since, but hardly numbers
        return is_integer_dtype(X.index)
    return not X.index.equals(fitted_names)


def _fault_in(estimator: Any, X: TableLike, labels: Integers) -> str | None:
    if (cells := quietly(new_and_kept_cells, estimator, X)) is not None:
        if np.array_equal(*cells, equal_nan=True):
            return None
        if _cells_traded_places(*cells):
            return "row by row, its values are not those that the model keeps"
    found = quietly(_predicted_and_given, estimator, X, labels)
    if found is not None and np.array_equal(*found):
        return None
    seen = quietly(input_of, estimator, X)
    if found is not None and _labels_traded_places(*found):
        cause = "its rows belong to other clusters than labels_ gives them"
    elif (quietly(_follows, X, labels) or quietly(_follows, seen, labels)) is False:
        cause = "its columns are unrelated to the clusters"
    else:
        return None
    return None if quietly(_repeats_by_refit, final_step(estimator), seen, labels) else cause


def _cells_traded_places(new: Floats, kept: Floats) -> bool:
    """Whether sorting brings the columns far closer. Rounding and other units keep their order."""
    gaps = pd.DataFrame(new - kept).abs().mean()
    sorted_gaps = pd.DataFrame(np.sort(new, axis=0) - np.sort(kept, axis=0)).abs().mean()
    gains = (gaps - 2 * sorted_gaps).clip(lower=0) / pd.DataFrame(kept).std().replace(0, np.nan)
    return gains.mean() > _OUT_OF_PLACE


def _labels_traded_places(predicted: Integers, labels: Integers) -> bool:
    """Whether many rows moved, yet the clusters kept their sizes. Other units push rows one way."""
    sizes = pd.Series(labels).value_counts(normalize=True)
    growth = pd.Series(predicted).value_counts(normalize=True).sub(sizes, fill_value=0)
    moved_by_a_shuffle = 1 - sizes @ sizes
    return np.mean(predicted != labels) > max(moved_by_a_shuffle / 2, 4 * growth.abs().sum())


def _predicted_and_given(estimator: Any, X: TableLike, labels: Integers) -> tuple[Any, Any] | None:
    if not hasattr(estimator, "predict"):
        return None
    if len(labels) <= _MOST_ROWS or not has_columns(X):
        return estimator.predict(X), labels
    rows = sample_rows(len(labels), _MOST_ROWS)
    return estimator.predict(as_table(X).take_original(rows)), labels[rows]


def _repeats_by_refit(model: Any, X: TableLike, labels: Integers) -> bool:
    """The last word, for a model whose ``predict`` is absent or need not repeat its labels."""
    if offers_of(model).repeats_labels:
        return False
    again = clone(model).fit(X)
    if hasattr(model, "predict") and _labels_traded_places(again.predict(X), model.predict(X)):
        return False
    return adjusted_rand_score(again.labels_, labels) > 0.5


def _follows(X: TableLike, labels: Integers) -> bool | None:
    """Whether the columns go with the labels far better than with shuffled ones; None if unsure."""
    rows = sample_rows(len(labels), _MOST_ROWS)
    groups = labels[rows]
    part = as_table(X).take_original(rows)
    sizes = np.unique(groups, return_counts=True)[1]
    if len(rows) - sizes.max() < _FEWEST_TO_TELL or 4 * len(sizes) > len(rows):
        return None
    if sparse.issparse(part):
        part = part[:, np.argsort(-np.diff(part.tocsc().indptr))[:_MOST_COLUMNS]].toarray()
    ranks = standardized(as_numbers(part, "a plot").rank())
    scores = pd.concat([ranks, standardized(ranks.abs())], axis=1).fillna(0)  # rings share a mean

    def strength(groups: Integers) -> float:
        explained = sizes @ scores.groupby(groups).mean().to_numpy() ** 2
        return explained @ explained  # so that one telling column among many counts

    random = np.random.default_rng(0)
    by_chance = [strength(random.permutation(groups)) for _ in range(_N_SHUFFLES)]
    return bool(strength(groups) > np.mean(by_chance) + _LEAST_Z * np.std(by_chance))
