"""Matrices as images, with the rows in the order of the clustering."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, Normalize
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skcluster._core.space import final_step
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._runtime.checks import check_integer
from skcluster._table import NOISE
from skcluster.distance.base import Distance
from skcluster.hierarchy.base import TreeClusterer
from skcluster.plot import canvas
from skcluster.plot.branches import Branches
from skcluster.plot.colors import GREY, MIXED, cluster_colors
from skcluster.plot.features import as_numbers, most_telling, standardized
from skcluster.plot.fitted import Fitted

_MOST_LEAVES = 200
_WIDEST_SCORE = 3  # standard deviations; an outlier would wash out the rest
_STRIP = 0.04  # of the image's width


def dissimilarity(
    estimator: BaseEstimator, X: TableLike = None, *, max_rows: int = 1000, ax: Axes | None = None
) -> Axes:
    """Draw the ordered matrix of dissimilarities, in which clusters are dark diagonal squares.

    The rows follow the model's tree. Without one they go cluster by cluster, in the order of an
    average-linkage tree.

    Parameters
    ----------
    estimator : fitted clusterer or distance transformer, or a Pipeline or search that ends in one
        A distance alone shows whether there is anything to cluster.
    X : table, optional
        The training rows. A distance, or a clusterer with a ``metric``, needs only their names.
    max_rows : int, default=1000
        Draw a fixed random sample of a longer table.
    ax : Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    Axes
        The axes of the image.

    Examples
    --------
    >>> from skcluster import PAM, plot
    >>> ax = plot.dissimilarity(PAM(2).fit([[0], [9], [1]]))
    >>> ax.images[0].get_array().tolist()
    [[0.0, 1.0, 9.0], [1.0, 0.0, 8.0], [9.0, 8.0, 0.0]]
    """
    last, labels = final_step(estimator), None
    if isinstance(last, Distance):
        check_is_fitted(last)
        labels = np.full(len(last.get_feature_names_out()), MIXED)
    fitted = Fitted.of(estimator, X, labels)
    rows = fitted.sample(max_rows)
    matrix = fitted.space_at(rows).square()
    order = _row_order(fitted, rows, squareform(matrix, checks=False))
    rows, matrix = rows[order], matrix[np.ix_(order, order)]

    names = fitted.row_names[rows] if len(rows) <= canvas.MOST_NAMED else []
    side = canvas.inches_for(len(names), 5, 0.5) + canvas.inches_across(names)
    ax = canvas.open_axes(ax, side + 1.3, side)
    image = ax.imshow(matrix, cmap="magma", vmin=0, origin="upper", aspect="equal")
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0.2, 0.035, 0.6)), label="Dissimilarity")
    if not isinstance(last, Distance):
        _draw_strip(ax, fitted.labels[rows], len(rows), (-0.5, len(rows) - 0.5))
    _strip_frame(ax)
    ax.set_xlabel(_rows_label(names, len(rows), len(fitted.space)))
    canvas.name_both(ax, names, names)
    return ax


def heatmap(
    estimator: BaseEstimator,
    X: TableLike,
    *,
    standardize: bool = True,
    max_rows: int = 1000,
    max_columns: int = 100,
    ax: Axes | None = None,
) -> Axes:
    """Draw a table as colours, with the model's tree beside the rows and a tree of the columns.

    A model without a tree groups the rows by cluster. The columns' tree is the average linkage of
    the Euclidean distances between them, as drawn. Categories are shown as in :func:`profiles`,
    and missing values are grey.

    Parameters
    ----------
    estimator : fitted clusterer, or a Pipeline or search that ends in one
        The clustering of the rows.
    X : table of shape (n_samples, n_features)
        The training rows. It may have columns that the clustering did not use.
    standardize : bool, default=True
        Show each column in standard deviations from its mean. Turn it off if they share a unit.
    max_rows : int, default=1000
        Of a longer table, draw rows that are evenly spaced along the order.
    max_columns : int, default=100
        Of a wider table, draw the columns that best tell the clusters apart.
    ax : Axes, optional
        The place to divide among the panels; by default a new figure.

    Returns
    -------
    Axes
        The axes of the image. The trees' and the colour bar's follow it in the figure.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skcluster import Agglomerative, plot
    >>> iris = load_iris(as_frame=True).data
    >>> plot.heatmap(Agglomerative(3).fit(iris), iris).images[0].get_array().shape
    (150, 4)
    """
    max_rows = check_integer("max_rows", max_rows, 2)
    fitted = Fitted.of(estimator, X)
    numbers = as_numbers(fitted.require_rows("A heatmap needs columns"), "heatmap")
    has_tree = isinstance(fitted.model, TreeClusterer)
    drawn = fitted.tree.leaf_indices_ if has_tree else np.arange(len(numbers))
    scores, n_rows, n_columns = standardized(numbers), len(drawn), numbers.shape[1]
    columns = np.sort(most_telling(scores, fitted.labels, max_columns))
    spaced = ((np.arange(n_shown := min(n_rows, max_rows)) + 0.5) * n_rows / n_shown).astype(int)
    rows = drawn[_row_order(fitted, drawn)[spaced]]
    shown = (scores if standardize else numbers).iloc[rows, columns]

    names = fitted.row_names[rows] if n_rows <= min(canvas.MOST_NAMED, n_shown) else []
    width = canvas.inches_for(len(columns), 6.4, 3) + canvas.inches_across(names)
    height = canvas.inches_for(len(names), 5, 1.2) + canvas.inches_across(shown.columns)
    ax = canvas.open_axes(ax, width, height)
    grid = canvas.subdivide(ax, [4 if has_tree else 0.01, 20, 0.7], [1, 8])
    ax.set_subplotspec(grid[1, 1])
    if has_tree:
        branches = Branches.of(fitted.tree.linkage_matrix_, fitted.labels[drawn], _MOST_LEAVES)
        replace(branches, to_scale=True).draw(_bare_panel(ax, grid[1, 0]), root="left")
    if len(columns) > 1:
        shown = _draw_column_tree(_bare_panel(ax, grid[0, 1]), shown)

    _draw_values(ax, grid[1, 2], shown.to_numpy(), n_rows, standardize)
    _draw_strip(ax, fitted.labels[rows], len(columns), (-0.5, n_rows - 0.5))
    _strip_frame(ax)
    ax.yaxis.tick_right()
    notes = [_rows_label(names, n_shown, n_rows)]
    if len(columns) < n_columns:
        notes.append(f"{len(columns):,} of {n_columns:,} columns")
    ax.set_xlabel("; ".join(filter(None, notes)))
    canvas.name_both(ax, shown.columns, names)
    return ax


def _rows_label(names: Collection[Any], n_shown: int, n_rows: int) -> str:
    if n_shown < n_rows:
        return f"{n_shown:,} of {n_rows:,} rows"
    return "" if len(names) else f"{n_rows:,} rows"


def _row_order(fitted: Fitted, rows: Integers, condensed: Floats | None = None) -> Integers:
    """Order some rows by the model's tree, or by cluster with the noise last."""
    if len(rows) < 2:
        raise ValueError("One row makes no image. Fit on more rows.")
    if isinstance(fitted.model, TreeClusterer):
        leaves = np.searchsorted(fitted.tree.leaf_indices_, rows)
        return hierarchy.leaves_list(fitted.tree.linkage_matrix_).argsort()[leaves].argsort()
    ranks = np.arange(len(rows))
    if condensed is not None:
        ranks = hierarchy.leaves_list(hierarchy.average(condensed)).argsort()
    return np.lexsort([ranks, fitted.labels[rows], fitted.labels[rows] == NOISE])


def _bare_panel(ax: Axes, place: Any) -> Axes:
    panel = ax.figure.add_subplot(place)
    panel.set_axis_off()
    return panel


def _strip_frame(ax: Axes) -> None:
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    ax.grid(False)


def _draw_column_tree(panel: Axes, values: pd.DataFrame) -> pd.DataFrame:
    """Draw the tree, and return the values with their columns in its order."""
    filled = values.fillna(values.mean()).fillna(0).to_numpy()
    linkage, n_columns = hierarchy.linkage(pdist(filled.T), "average"), values.shape[1]
    Branches.of(linkage, np.full(n_columns, MIXED), None).draw(panel, root="top")
    panel.set_xlim(left=_strip_edges(n_columns)[0])
    return values.iloc[:, hierarchy.leaves_list(linkage)]


def _draw_values(ax: Axes, bar_place: Any, values: Floats, n_rows: int, are_scores: bool) -> None:
    colors, scale = mpl.colormaps["YlGnBu"], Normalize()
    bar: dict[str, Any] = {"label": "Value"}
    if are_scores:
        farthest = float(np.nanmax(abs(values), initial=0)) or 1
        colors, scale = mpl.colormaps["RdBu_r"], CenteredNorm(0, min(farthest, _WIDEST_SCORE))
        bar = {"label": "Standard deviations"}
        bar["extend"] = "both" if farthest > _WIDEST_SCORE else "neither"
    elif np.isin(values[~np.isnan(values)], [0, 1]).all():
        colors, scale, bar = colors.resampled(2), Normalize(-0.5, 1.5), {"ticks": [0, 1]}
    image = ax.imshow(
        values,
        colors.with_extremes(bad=GREY),
        scale,
        aspect="auto",
        interpolation="nearest",  # smoothing would blend one column into the next
        origin="upper",
        extent=(-0.5, values.shape[1] - 0.5, n_rows - 0.5, -0.5),
    )
    ax.figure.colorbar(image, cax=ax.figure.add_subplot(bar_place, box_aspect=14), **bar)


def _strip_edges(n_columns: int) -> tuple[float, float]:
    return -0.5 - 1.2 * _STRIP * n_columns, -0.5 - 0.2 * _STRIP * n_columns


def _draw_strip(ax: Axes, labels: Integers, n_columns: int, span: tuple[float, float]) -> None:
    """Show the rows' clusters down the left of an image."""
    (left, right), (top, bottom) = _strip_edges(n_columns), span
    ax.imshow(
        cluster_colors(labels[:, None]),
        aspect=ax.get_aspect(),
        interpolation="nearest",
        origin="upper",
        extent=(left, right, bottom, top),
    )
    ax.set_xlim(left, n_columns - 0.5)
    room = canvas.points_along(ax.yaxis) / len(labels)
    for label, start, size in zip(*np.unique(labels, True, return_counts=True), strict=True):
        if label != NOISE and room * size >= 14:
            middle = top + (bottom - top) * (start + size / 2) / len(labels)
            canvas.badge(ax, label, ((left + right) / 2, middle))
