"""Compare fitted trees with each other, or with the dissimilarities they came from."""

import math

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skcluster._core.space import steps_of
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._runtime.memory import require_memory
from skcluster.distance.precomputed import Precomputed
from skcluster.distance.storage import fill_condensed
from skcluster.hierarchy.base import TreeClusterer
from skcluster.hierarchy.leaf_order import shortest_order
from skcluster.metrics.space import Space


def cophenetic_correlation(
    tree: BaseEstimator, other: BaseEstimator | None = None, *, X: TableLike = None
) -> float:
    """Correlate the heights at which each two rows join, in two trees of the same rows.

    With one tree, correlate them with the dissimilarities, to see how faithful the tree is.

    Parameters
    ----------
    tree : fitted Agglomerative or Divisive, or a Pipeline that ends in one
        A tree.
    other : the same, optional
        Another tree of the same rows, in the same order.
    X : table, optional
        What ``tree`` was fitted on; needed only without ``other``, if its metric is precomputed.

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
    return _correlation(*map(_joins, _same_rows(tree, other)))


def bakers_gamma(tree: BaseEstimator, other: BaseEstimator) -> float:
    """Correlate the order in which each two rows join in two trees, ignoring the heights.

    This is R's ``cor_bakers_gamma``: Spearman's correlation of the largest number of clusters at
    which the two rows are still together. Baker (1974), "Stability of two hierarchical grouping
    techniques".

    Parameters
    ----------
    tree, other : fitted Agglomerative or Divisive, or Pipelines that end in one
        Two trees of the same rows, in the same order.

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
    return _correlation(*(_joins(_with_ranks(matrix)) for matrix in _same_rows(tree, other)))


def optimal_leaf_order(tree: BaseEstimator, X: TableLike = None) -> Integers:
    """Flip a tree's branches so that the dissimilarities of neighbouring leaves have the least sum.

    The search is exact, and takes time up to cubic in the rows.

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
    _require_room(len(model.labels_), n_copies=6)
    leaves = hierarchy.leaves_list(model.linkage_matrix_).astype(np.intp)
    matrix = squareform(_dissimilarities(tree, X))[np.ix_(leaves, leaves)]
    return leaves[shortest_order(model.children_, matrix, model.n_jobs)]


def fitted_tree(tree: BaseEstimator) -> TreeClusterer:
    """The tree in a Pipeline or a search, or the tree itself."""
    if isinstance(tree, BaseEstimator):
        tree = steps_of(tree)[-1]
    if not isinstance(tree, TreeClusterer):
        raise ValueError(f"Expected a fitted Agglomerative or Divisive; got {type(tree).__name__}.")
    check_is_fitted(tree, "linkage_matrix_")
    return tree


def _same_rows(*trees: BaseEstimator) -> list[Floats]:
    first, second = map(fitted_tree, trees)
    names = first._row_names, second._row_names
    if len(first.labels_) != len(second.labels_) or (all(names) and names[0] != names[1]):
        raise ValueError(
            f"The trees must have the same rows in the same order, but their {len(first.labels_)} "
            f"and {len(second.labels_)} rows differ. Fit both on one table."
        )
    return [first.linkage_matrix_, second.linkage_matrix_]


def _dissimilarities(tree: BaseEstimator, X: TableLike) -> Floats:
    model = fitted_tree(tree)
    distance, n_samples = model.metric_, len(model.labels_)
    if not isinstance(distance, Precomputed):
        source = distance._training_source()
        space = Space.under(distance, source, model._row_index(), model.n_jobs)
    elif X is None:
        raise ValueError("A precomputed matrix is not kept. Pass X, which the tree was fitted on.")
    else:
        for transformer in steps_of(tree)[:-1]:
            X = transformer.transform(X)
        space = Space.of(X, "precomputed", model.n_jobs)
    if len(space) != n_samples:
        raise ValueError(f"X has {len(space)} rows, but the tree has {n_samples}.")
    out = np.empty(math.comb(n_samples, 2))
    return space.reduce(lambda source: fill_condensed(source, out, model.n_jobs))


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
