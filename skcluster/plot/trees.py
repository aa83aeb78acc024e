"""Pictures of one tree."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from sklearn.base import BaseEstimator

from skcluster._neighbors.merges import Merges, by_height, linkage_matrix
from skcluster._runtime.arrays import Floats, TableLike
from skcluster._runtime.checks import check_choice, check_integer
from skcluster._table import NOISE
from skcluster.density import HDBSCAN
from skcluster.plot import canvas
from skcluster.plot.branches import Branches
from skcluster.plot.colors import GREY, INK, MIXED, color_of
from skcluster.plot.fitted import Fitted

_POINTS_PER_DIGIT = 6


def dendrogram(
    estimator: BaseEstimator,
    X: TableLike = None,
    *,
    orientation: str = "vertical",
    boxes: bool = True,
    max_leaves: int | None = 80,
    ax: Axes | None = None,
) -> Axes:
    """Draw a tree, with each cluster of ``labels_`` in its colour.

    The leaves are in the order of R's ``plot(hclust(d))``, and are named if the names fit.
    HDBSCAN's tree, if it has over ``max_leaves`` rows, is condensed: its leaves are the finest
    clusters, without the rows that drop out above them.

    Parameters
    ----------
    estimator : fitted Agglomerative, Divisive or HDBSCAN, or a Pipeline or search that ends in one
        The tree.
    X : table, optional
        The training rows, for their names. Needed only if a Pipeline's step dropped the index.
    orientation : {"vertical", "horizontal"}, default="vertical"
        The root is at the top, or at the left, where long names are easier to read.
    boxes : bool, default=True
        Draw a numbered box round each cluster, up to the height of the cut.
    max_leaves : int or None, default=80
        A larger tree shows its last merges, and a leaf such as "(12)" stands for that many rows.
        None draws every row.
    ax : Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcluster import Agglomerative, plot
    >>> towns = pd.DataFrame({"rain": [76, 80, 1, 3]}, index=["Oslo", "Rome", "Lima", "Cairo"])
    >>> ax = plot.dendrogram(Agglomerative(2).fit(towns))
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['Lima', 'Cairo', 'Oslo', 'Rome']
    """
    check_choice("orientation", orientation, ("vertical", "horizontal"))
    fitted = Fitted.of(estimator, X)
    is_vertical, is_by_density = orientation == "vertical", isinstance(fitted.model, HDBSCAN)
    tree = fitted.model if is_by_density else fitted.tree
    leaves = tree.leaf_indices_
    if is_by_density:
        branches = _density_branches(tree, max_leaves)
        cuts = tree.summary()["radius"].to_numpy().clip(max=branches.heights.max())
    else:
        branches = Branches.of(tree.linkage_matrix_, fitted.labels[leaves], max_leaves)
        cuts = np.full(tree.n_clusters_, _cut_height(tree.linkage_matrix_, tree.n_clusters_))
    names = branches.leaf_names(fitted.row_names[leaves])
    along, across = canvas.inches_for(len(names), 4.4, 1), 4.2 + canvas.inches_across(names)
    if is_vertical:
        ax = canvas.open_axes(ax, max(along, 6.4), across)
    else:
        ax = canvas.open_axes(ax, across + 1, along)
        ax.yaxis.tick_right()
        ax.yaxis.set_label_position("right")
    ax.spines["bottom" if is_vertical else "left"].set_visible(False)
    branches.draw(ax, root="top" if is_vertical else "left")

    leaf_axis, height_axis = (ax.xaxis, ax.yaxis) if is_vertical else (ax.yaxis, ax.xaxis)
    height_axis.set_label_text("Radius" if is_by_density else "Height")
    if branches.is_truncated:
        leaf_axis.set_label_text(f"{branches.sizes[-1]:,.0f} rows in {branches.n_leaves} branches")
    canvas.name_ticks(leaf_axis, names)
    if boxes:
        _draw_boxes(ax, branches, cuts, is_vertical)
    return ax


def merge_heights(estimator: BaseEstimator, *, n_merges: int = 15, ax: Axes | None = None) -> Axes:
    """Draw the heights of a tree's last merges as bars. Cut after a steep drop.

    The bar at k is the merge that a cut into k clusters undoes last. Those that ``labels_`` undoes
    are dark.

    Parameters
    ----------
    estimator : fitted Agglomerative or Divisive, or a Pipeline or search that ends in one
        The tree.
    n_merges : int, default=15
        How many to draw.
    ax : Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> from skcluster import Agglomerative, plot
    >>> ax = plot.merge_heights(Agglomerative(linkage="single").fit([[0], [1], [3], [9]]))
    >>> ax.containers[0].datavalues
    array([6., 2., 1.])
    """
    check_integer("n_merges", n_merges, 1)
    tree = Fitted.of(estimator).tree
    heights = tree.distances_[::-1][:n_merges]
    counts = np.arange(2, len(heights) + 2)
    ax = canvas.open_axes(ax)
    ax.bar(counts, heights, color=np.where(counts <= tree.n_clusters_, INK, GREY))
    if 1 < tree.n_clusters_ <= len(heights):
        cut = _cut_height(tree.linkage_matrix_, tree.n_clusters_)
        ax.axhline(cut, color=INK, linestyle="--", linewidth=1)
        canvas.name_level(ax, cut, f"Cut into {tree.n_clusters_}", side="right")
    canvas.count_axis(ax, counts, "Number of clusters once the merge is undone")
    ax.set_ylabel("Height of the merge")
    return ax


def _density_branches(model: HDBSCAN, max_leaves: int | None) -> Branches:
    nodes, n_rows = model.condensed_tree_, len(model.leaf_indices_)
    if len(nodes) == 1 or max_leaves is None or n_rows <= max_leaves:
        branches = Branches.of(
            model.linkage_matrix_, model.labels_[model.leaf_indices_], max_leaves
        )
    else:
        parents, labels = nodes["parent"].to_numpy(), nodes["label"].to_numpy(copy=True)
        is_leaf = ~nodes.index.isin(parents)
        a_leaf, pairs, radii = np.where(is_leaf, np.cumsum(is_leaf) - 1, -1), [], []
        for node in range(1, len(nodes)):
            labels[node] = max(labels[node], labels[parents[node]])
        for node in range(len(nodes) - 1, 0, -1):
            if a_leaf[parents[node]] >= 0:
                pairs.append((a_leaf[parents[node]], a_leaf[node]))
                radii.append(nodes["radius"].iat[node])
            a_leaf[parents[node]] = a_leaf[node]
        linkage = linkage_matrix(by_height(Merges(np.array(pairs), np.array(radii))))
        branches, sizes = Branches.of(linkage, labels[is_leaf], max_leaves), nodes["size"][is_leaf]
        rows = np.repeat(np.arange(len(sizes)), sizes)
        branches = replace(
            branches, leaf_of_row=branches.leaf_of_row[rows], row_labels=branches.row_labels[rows]
        )
    heights = branches.merge_heights  # rows with nothing to compare are infinitely far apart
    top = 1.1 * heights[np.isfinite(heights)].max(initial=0) or 1
    return replace(branches, merge_heights=np.minimum(heights, top))


def _cut_height(linkage: Floats, n_clusters: int) -> float:
    """Midway between the highest merge that the cut keeps and the next."""
    levels = np.maximum.accumulate(np.concatenate([[0], linkage[:, 2]]))
    levels = np.append(levels, 1.05 * levels[-1])
    return float(levels[len(linkage) + 1 - n_clusters :][:2].mean())


def _draw_boxes(ax: Axes, branches: Branches, cuts: Floats, is_vertical: bool) -> None:
    # A cluster's own node is the last one to carry its label.
    node_of = {label: node for node, label in enumerate(branches.labels.tolist())}
    node_of.pop(MIXED, None)
    node_of.pop(NOISE, None)
    room = canvas.points_along(ax.xaxis if is_vertical else ax.yaxis) / branches.n_leaves
    step = 1 if is_vertical else -1
    for label, node in sorted(node_of.items()):
        cut = cuts[label]
        x, y = (branches.starts[node] + 0.1, 0)[::step]
        width, height = (branches.widths[node] - 0.2, cut)[::step]
        color = color_of(label)
        box = Rectangle((x, y), width, height, linewidth=0.8, linestyle="--")
        ax.add_patch(box).set(facecolor=(*color[:3], 0.08), edgecolor=color)
        if room * branches.widths[node] >= 3 + _POINTS_PER_DIGIT * len(str(label)):
            canvas.badge(ax, label, (branches.positions[node], cut)[::step])
