"""Compare fitted trees with each other, or with the dissimilarities they came from."""

import math

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skcluster._core.space import final_step, space_of
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._runtime.memory import require_memory
from skcluster._table import positions_in
from skcluster.distance.storage import fill_condensed
from skcluster.hierarchy.base import TreeClusterer
from skcluster.hierarchy.leaf_order import shortest_order


def cophenetic_correlation(
    tree: BaseEstimator, other: BaseEstimator | None = None, *, X: TableLike = None
) -> float:
    """Measure how faithful a tree is to the dissimilarities, or how well two trees agree.

    Each pair of rows joins at some height in a tree. This function correlates those heights with
    the pairs' dissimilarities, or with their heights in another tree. Above about 0.8 the match is
    good.

    Parameters
    ----------
    tree : fitted Agglomerative or Divisive, or a Pipeline that ends in one
        A tree.
    other : the same, optional
        Another tree of the same rows. Named rows are matched by name.
    X : table, optional
        The rows that ``tree`` was fitted on. They are needed only if its metric is precomputed and
        there is no ``other``.

    Returns
    -------
    float
        Pearson's correlation over the pairs of rows.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skcluster import Agglomerative
    >>> from skcluster.hierarchy import cophenetic_correlation
    >>> round(cophenetic_correlation(Agglomerative(linkage="average").fit(load_iris().data)), 3)
    0.877
    """
    if other is None:
        first = _joins(fitted_tree(tree).linkage_matrix_)
        return _correlation(first, _dissimilarities(tree, X))
    return _correlation(*(_joins(matrix) for matrix, _ in same_rows(tree, other)))


def bakers_gamma(tree: BaseEstimator, other: BaseEstimator) -> float:
    """Measure how well two trees agree on the order of their merges, ignoring the heights.

    This is R's ``cor_bakers_gamma``. For each pair of rows, take the largest number of clusters at
    which they are still together. The result is Spearman's correlation of those numbers between the
    two trees.

    Parameters
    ----------
    tree, other : fitted Agglomerative or Divisive, or Pipelines that end in one
        Two trees of the same rows. Named rows are matched by name.

    Returns
    -------
    float
        From -1 to 1.

    Examples
    --------
    >>> from skcluster import Agglomerative, Divisive
    >>> from skcluster.hierarchy import bakers_gamma
    >>> X = [[0], [1], [5], [7], [20]]
    >>> round(bakers_gamma(Agglomerative().fit(X), Divisive().fit(X)), 3)
    1.0
    """
    return _correlation(*(_joins(_with_ranks(matrix)) for matrix, _ in same_rows(tree, other)))


def optimal_leaf_order(tree: BaseEstimator, X: TableLike = None) -> Integers:
    """Flip a tree's branches so that neighbouring leaves are as alike as possible.

    It finds the order with the smallest sum of dissimilarities between neighbours. The search is
    exact, and its time can grow with the cube of the number of rows.

    Parameters
    ----------
    tree : fitted Agglomerative or Divisive, or a Pipeline that ends in one
        A tree.
    X : table, optional
        What ``tree`` was fitted on; needed only if its metric is precomputed.

    Returns
    -------
    ndarray of shape (n_samples,)
        The rows' positions, from left to right.

    Examples
    --------
    >>> from skcluster import Agglomerative
    >>> from skcluster.hierarchy import optimal_leaf_order
    >>> optimal_leaf_order(Agglomerative().fit([[7], [0], [20], [5], [1]]))
    array([2, 0, 3, 4, 1])
    """
    model = fitted_tree(tree)
    _require_room(len(model.leaf_indices_), n_copies=6)
    leaves = hierarchy.leaves_list(model.linkage_matrix_).astype(np.intp)
    matrix = squareform(_dissimilarities(tree, X))[np.ix_(leaves, leaves)]
    return model.leaf_indices_[leaves[shortest_order(model.children_, matrix, model.n_jobs)]]


def fitted_tree(tree: BaseEstimator) -> TreeClusterer:
    """The tree in a Pipeline or a search, or the tree itself."""
    if isinstance(tree, BaseEstimator):
        tree = final_step(tree)
    if not isinstance(tree, TreeClusterer):
        raise ValueError(f"Expected a fitted Agglomerative or Divisive; got {type(tree).__name__}.")
    check_is_fitted(tree, "linkage_matrix_")
    return tree


def same_rows(*trees: BaseEstimator) -> list[tuple[Floats, Integers]]:
    """Each tree's linkage matrix, with the leaves numbered as in the first, and their rows."""
    first, second = map(fitted_tree, trees)
    leaves, others, matrix = first.leaf_indices_, second.leaf_indices_, second.linkage_matrix_
    order = None
    if first.row_names_in_ is not None and second.row_names_in_ is not None:
        order = positions_in(leaf_names(first), leaf_names(second), "The two trees' rows")
    if len(leaves) != len(others) or (order is None and not np.array_equal(leaves, others)):
        raise ValueError(
            f"The trees must have the same rows, but their {len(leaves)} and {len(others)} rows "
            "differ. Fit both on one table."
        )
    if order is not None:
        nodes = np.append(order, np.arange(len(leaves), 2 * len(leaves) - 1))
        matrix, others = (
            np.column_stack([nodes[second.children_], matrix[:, 2:]]),
            others[order.argsort()],
        )
    return [(first.linkage_matrix_, leaves), (matrix, others)]


def leaf_names(tree: TreeClusterer) -> pd.Index:
    """The names of the rows in the tree, or their positions."""
    names = tree.row_names_in_
    return pd.Index(tree.leaf_indices_) if names is None else names[tree.leaf_indices_]


def _dissimilarities(tree: BaseEstimator, X: TableLike) -> Floats:
    model, space = fitted_tree(tree), space_of(tree, X, training=True)
    if len(space.kept) != len(model.labels_):
        raise ValueError(f"X has {len(space.kept)} rows, but the tree has {len(model.labels_)}.")
    leaves = model.leaf_indices_
    if (
        space.index is not None
        and (order := positions_in(space.index, model.row_names_in_, "X")) is not None
    ):
        leaves = order[leaves]
    places, out = np.searchsorted(space.positions, leaves), np.empty(math.comb(len(leaves), 2))
    return fill_condensed(space.defined().take(places, places), out, model.n_jobs)


def _with_ranks(matrix: Floats) -> Floats:
    """Replace each merge's height by the average rank of the pairs that it joins."""
    sizes = np.concatenate([np.ones(len(matrix) + 1), matrix[:, 3]])
    n_pairs = sizes[matrix[:, :2].astype(np.intp)].prod(axis=1)
    return np.column_stack([matrix[:, :2], np.cumsum(n_pairs) - n_pairs / 2, matrix[:, 3]])


def _joins(matrix: Floats) -> Floats:
    _require_room(len(matrix) + 1, n_copies=2)
    return hierarchy.cophenet(matrix)


def _require_room(n_samples: int, n_copies: int) -> None:
    if n_samples < 3:
        raise ValueError(f"The tree needs at least 3 rows; it has {n_samples}.")
    purpose = f"Going through the pairs of {n_samples:,} rows"
    require_memory(8 * n_copies * math.comb(n_samples, 2), purpose, "Fit on a sample of the rows.")


def _correlation(a: Floats, b: Floats) -> float:
    """In place, where ``corrcoef`` would copy both."""
    for values in a, b:
        if values.min() == values.max():
            return math.nan
        values -= values.mean()
        values /= np.linalg.norm(values)
    return float(np.clip(a @ b, -1, 1))
