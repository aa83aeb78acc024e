"""Tell a model's training rows from other rows of the same number.

A model stores no fingerprint of its table, and the table that a user shows may have other units or
other columns. So each test uses what it can, and only evidence against the rows refuses them.
"""

import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from narwhals.stable.v2.dependencies import is_into_dataframe
from pandas.api.types import is_integer_dtype
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale, scale

from skcluster._core.space import (
    centers_of,
    distance_of,
    final_step,
    input_of,
    is_unseeded,
    kept_rows,
    steps_of,
    takes_matrix,
    transform_by,
)
from skcluster._core.weights import or_ones
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._table import NOISE, as_table, open_table
from skcluster._table.align import is_unnamed
from skcluster.plot.features import as_numbers, has_columns
from skcluster.plot.sampling import sample_rows

Result = TypeVar("Result")

_MOST_ROWS, _MOST_COLUMNS = 2000, 500  # that are compared
_MOST_REFITTED = 5000
_MOST_IDLE = 2 / 3  # of the clustered columns, that may be thought to have played no part
_MOST_MOVED = 0.02  # of the rows that a shuffle would move; rounding moves a few across a border
_SAME_SCALE, _OUT_OF_PLACE, _ROUNDING = 0.4, 0.1, 0.01  # standard deviations
_FEWEST_TO_TELL = 10  # rows outside the largest cluster
_N_SHUFFLES, _LEAST_Z = 50, 6
_OTHER_VALUES = "row by row, its values are not those that the model keeps"


def require_training_rows(
    estimator: BaseEstimator, X: TableLike, labels: Integers, fitted_names: pd.Index | None
) -> None:
    """Raise if ``X``, whose rows are in the order of the fit by their names, holds other rows."""
    is_matched = is_renamed = False
    if isinstance(X, pd.DataFrame) and not is_unnamed(X.index) and fitted_names is not None:
        is_matched = X.index.equals(fitted_names)
        # Rows that were only numbered may have been given names since, but hardly other numbers.
        is_renamed = not is_matched and (is_integer_dtype(X.index) or not is_unnamed(fitted_names))
    if (rows := columns_seen_at_fit(estimator, X)) is not None:
        cause = _fault_in_all_columns(estimator, rows, labels)
    elif is_matched or _follows(X, labels):
        cause = None
    elif is_renamed:
        cause = "its rows have other names, and its columns are unrelated to the clusters"
    else:
        cause = _fault_in_some_columns(estimator, X, labels)
    if cause is not None:
        raise ValueError(
            f"X does not hold the training rows: {cause}. Pass the rows that the model was fitted "
            "on, in their order and on the scale of the fit. For other rows, fit the model on "
            "them, or pass model.predict(X) to metrics.describe."
        )


def columns_seen_at_fit(estimator: BaseEstimator, X: TableLike) -> TableLike:
    """``X`` without any columns that are only there to be shown; None if it lacks some."""
    first = steps_of(estimator)[0]
    names = getattr(first, "feature_names_in_", None)
    if names is not None and is_into_dataframe(X):
        table = as_table(X)
        return table.select_original(list(names)) if set(names) <= set(table.column_names) else None
    shape = X.shape if hasattr(X, "shape") else np.asarray(X, dtype=object).shape
    if len(shape) == 1:  # texts, or a condensed matrix
        return squareform(X, checks=False) if takes_matrix(estimator) else X
    return X if shape[1] == getattr(first, "n_features_in_", shape[1]) else None


def _fault_in_all_columns(estimator: Any, rows: TableLike, labels: Integers) -> str | None:
    cells = quietly(_new_and_kept_cells, estimator, rows)
    if cells is not None and np.array_equal(*cells, equal_nan=True):
        return None
    if cells is not None and _are_out_of_place(*cells):
        return _OTHER_VALUES
    if labels.max() < 0:
        return None
    last, seen = final_step(estimator), quietly(input_of, estimator, rows)
    predicted = quietly(_predict, estimator, rows, labels)
    if predicted is not None:
        n_moved = np.count_nonzero(predicted != labels)
        if n_moved <= _MOST_MOVED * np.count_nonzero(_shuffled(labels) != labels):
            return None
        if _only_borders_moved(last, seen, cells, labels):
            return None
        if _is_in_units(last, seen, cells, predicted, labels):
            return f"{n_moved:,} of its rows belong to another cluster than labels_ gives them"
    verdicts = _follows(rows, labels), _follows(seen, labels)
    if True in verdicts:
        return None
    refits = quietly(_refits_alike, last, seen, labels) if predicted is None else None
    if False in verdicts and not refits:
        return "its columns are unrelated to the clusters"
    return "the same method finds other clusters in it" if refits is False else None


def _fault_in_some_columns(estimator: Any, X: TableLike, labels: Integers) -> str | None:
    """For a table that is unrelated to the clusters, as it may be if its columns played no part."""
    names = getattr(steps_of(estimator)[0], "feature_names_in_", None)
    if names is None or not is_into_dataframe(X):
        return None
    rows = as_table(X).data.reindex(columns=names)
    cells = quietly(_new_and_kept_cells, estimator, rows)
    # If no column comes out blank, a step has filled or mixed them, and none can be compared.
    if cells is not None and np.isnan(cells[0]).all(axis=0).any():
        return _OTHER_VALUES if _are_out_of_place(*cells) else None
    if _follows(X, labels) is None:
        return None
    should_follow = quietly(_centers_differ, estimator, rows, labels)
    if should_follow is None:
        should_follow = rows.notna().any().mean() > _MOST_IDLE
    return "columns that made the clusters are unrelated to them" if should_follow else None


def _new_and_kept_cells(estimator: Any, rows: TableLike) -> tuple[Floats, Floats] | None:
    """The rows as the model's distance encodes them, and the training rows that it keeps."""
    transformers, distance = distance_of(estimator)
    if distance is None or (kept := kept_rows(distance)) is None:
        return None
    new = distance.encode(open_table(distance, transform_by(transformers, rows), reset=False))
    return (new, kept) if isinstance(new, np.ndarray) and new.shape == kept.shape else None


def _column_gaps(new: Floats, kept: Floats) -> pd.DataFrame:
    """Each column's mean difference in standard deviations, as given and with both sides sorted."""
    rows, gaps = sample_rows(len(new), _MOST_ROWS), []
    for column, own in zip(new[rows, :_MOST_COLUMNS].T, kept[rows, :_MOST_COLUMNS].T, strict=True):
        is_known = ~np.isnan(column + own)
        column, own = column[is_known], own[is_known]
        if len(own) and (deviation := own.std()):
            differences = [column - own, np.sort(column) - np.sort(own)]
            gaps.append(np.abs(differences).mean(axis=1) / deviation)
    return pd.DataFrame(gaps, columns=["given", "sorted"], dtype=float)


def _are_out_of_place(new: Floats, kept: Floats) -> bool:
    """Whether columns have about the training values, but in other rows.

    Rounding and new units keep a column's order, so sorting brings it no closer.
    """
    gaps = _column_gaps(new, kept)
    gains = (gaps["given"] - gaps["sorted"]).where(gaps["sorted"] < _SAME_SCALE, 0)
    return gains.mean() > _OUT_OF_PLACE


def _only_borders_moved(
    clusterer: Any, seen: TableLike, cells: tuple[Floats, Floats] | None, labels: Integers
) -> bool:
    """As they do if the fit stopped early, or the training rows were slightly rescaled."""
    if cells is not None:
        gaps = _column_gaps(*cells).mean()
        return gaps["given"] < min(gaps["sorted"] + _ROUNDING, _SAME_SCALE)
    return any(
        _are_centered(clusterer, rows, labels, _ROUNDING) for rows in (seen, quietly(scale, seen))
    )


def _is_in_units(
    clusterer: Any,
    seen: TableLike,
    cells: tuple[Floats, Floats] | None,
    predicted: Integers,
    labels: Integers,
) -> bool:
    """Whether the table is on the scale of the fit, so that ``predict`` can speak for its rows."""
    if cells is not None:
        return _column_gaps(*cells)["sorted"].mean() < _SAME_SCALE
    if (are_centered := _are_centered(clusterer, seen, predicted, _SAME_SCALE)) is not None:
        return are_centered
    # Other rows trade places. Other units push rows one way.
    sizes = [np.bincount(each + 1, minlength=len(labels) + 1) for each in (predicted, labels)]
    return abs(sizes[0] - sizes[1]).sum() < np.count_nonzero(predicted != labels) / 2


def _predict(estimator: Any, rows: TableLike, labels: Integers) -> Integers | None:
    """On a long table, a sample that repeats its labels speaks for the rest."""
    if not hasattr(estimator, "predict"):
        return None
    glance = sample_rows(len(labels), _MOST_ROWS)
    if len(glance) < len(labels) and has_columns(rows):
        some = estimator.predict(as_table(rows).take_original(glance))
        if np.array_equal(some, labels[glance]):
            return labels
    return np.asarray(estimator.predict(rows))


def _refits_alike(clusterer: Any, seen: TableLike, labels: Integers) -> bool | None:
    """The last resort, for a method with no ``predict``. The user may have scaled by hand."""
    if is_unseeded(clusterer) or len(labels) > _MOST_REFITTED:
        return None
    return any(
        adjusted_rand_score(clone(clusterer).fit_predict(scaled(seen)), labels) > 0.5
        for scaled in (lambda rows: rows, scale, minmax_scale)
    )


def _are_centered(clusterer: Any, seen: TableLike, labels: Integers, within: float) -> bool | None:
    """Whether the clusters' means are the model's centres, to so many standard deviations."""
    centers, cells = quietly(centers_of, clusterer), quietly(np.asarray, seen, np.float64)
    if centers is None or cells is None or cells.shape[1:] != centers.shape[1:]:
        return None
    rows = np.flatnonzero(labels != NOISE)
    weights = or_ones(getattr(clusterer, "row_weights_in_", None), len(labels))[rows]
    residuals = np.nan_to_num(cells[rows] - centers[labels[rows]]) * weights[:, None]
    gaps = pd.DataFrame(residuals).groupby(labels[rows]).sum().to_numpy()
    spread = np.linalg.norm(np.nan_to_num(pd.DataFrame(cells).std()))
    return bool(np.linalg.norm(gaps, axis=1).sum() <= within * spread * weights.sum())


def _centers_differ(estimator: Any, rows: TableLike, labels: Integers) -> bool | None:
    """Whether they differ widely in some column that is given, in the units of the fit."""
    centers = centers_of(final_step(estimator))
    seen = pd.DataFrame(np.asarray(input_of(estimator, rows), np.float64))
    if centers is None or centers.shape[1] != seen.shape[1] or seen.notna().any().all():
        return None
    expected = pd.DataFrame(centers[labels[labels != NOISE]])
    is_in_units = (seen.mean() - expected.mean()).abs() < _SAME_SCALE * seen.std()
    return bool((is_in_units & (expected.std() / seen.std()).between(0.7, 1.3)).any())


def _follows(X: TableLike, labels: Integers) -> bool | None:
    """Whether the columns go with the labels far better than with shuffled ones, in any units.

    None if that cannot be told.
    """
    rows = sample_rows(len(labels), _MOST_ROWS)
    groups = pd.factorize(labels[rows])[0]
    sizes = np.bincount(groups)
    if len(rows) - sizes.max() < _FEWEST_TO_TELL or 4 * len(sizes) > len(rows):
        return None
    if (quarters := quietly(_in_quarters, X, rows)) is None:
        return None
    n_columns = quarters.shape[1]
    bins = quarters + 4 * np.arange(n_columns)
    expected = np.outer(sizes, np.bincount(bins.ravel(), minlength=4 * n_columns)) / len(rows)

    def strength(groups: Integers) -> float:
        cells = 4 * n_columns * groups[:, None] + bins
        counts = np.bincount(cells.ravel(), minlength=expected.size).reshape(expected.shape)
        terms = (counts - expected) ** 2 / expected.clip(min=1)
        chi_squares = terms.reshape(len(sizes), n_columns, 4).sum(axis=(0, 2))
        return float(np.square(chi_squares).sum())  # so that one telling column among many counts

    by_chance = [strength(_shuffled(groups, seed)) for seed in range(_N_SHUFFLES)]
    return bool(strength(groups) > np.mean(by_chance) + _LEAST_Z * np.std(by_chance))


def _in_quarters(X: TableLike, rows: Integers) -> Integers:
    """Sort each column's cells into four bins."""
    part = as_table(X).take_original(rows)
    if sparse.issparse(part):
        fullest = np.argsort(-np.diff(part.tocsc().indptr))[:_MOST_COLUMNS]
        part = part[:, fullest].toarray()
    ranks = as_numbers(part, "a plot").rank(method="min").fillna(1).to_numpy()
    is_lowest = ranks == 1  # kept apart, or a rare 0 would share its quarter with the common 1
    return np.where(is_lowest, 0, (4 * (ranks - 1) // len(rows)).clip(min=1)).astype(np.intp)


def _shuffled(labels: Integers, seed: int = 0) -> Integers:
    return np.random.default_rng(seed).permutation(labels)


def quietly(test: Callable[..., Result], *arguments: Any) -> Result | None:
    """None if the model cannot read the table, which may still describe the training rows."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return test(*arguments)
        except (ValueError, TypeError):
            return None
