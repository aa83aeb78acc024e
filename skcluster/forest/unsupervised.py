"""The forest that learns a table's structure by telling its rows from synthetic ones.

A synthetic row takes each cell from a random row, so it keeps the columns' distributions and loses
their dependence. Shi and Horvath (2006), "Unsupervised learning with random forest predictors".
"""

import math
from numbers import Integral, Real
from threading import Lock
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._runtime.checks import check_integer, draw_seed
from skcluster._runtime.memory import allocate, require_memory
from skcluster._runtime.progress import progress_bar
from skcluster._runtime.threads import parallel_map
from skcluster.distance import table as tables
from skcluster.distance.storage import fill_symmetric
from skcluster.forest import coding
from skcluster.forest.growing import Settings, grow
from skcluster.forest.proximity import UNCOUNTED, ProximitySource
from skcluster.forest.splitting import Sample
from skcluster.forest.trees import Tree, end_nodes

_REAL, _SYNTHETIC = 0, 1
_BYTES_PER_ROW_AND_TREE = 24  # nodes, leaves and their working copies, on typical data


class UnsupervisedForest(BaseEstimator):
    """Grows the forest, and gives its leaves and proximities."""

    n_estimators: int
    max_features: str | int | float | None
    min_samples_leaf: int
    random_state: int | np.random.RandomState | None
    n_jobs: int | None
    verbose: int

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def apply(self, X: TableLike) -> Integers:
        """Find the leaf of each row in each tree.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            Rows with the columns seen at fit.

        Returns
        -------
        ndarray of shape (n_rows, n_estimators)
            Leaves, numbered from 0 in each tree.
        """
        check_is_fitted(self, "_leaves")
        return self._find_leaves(tables.open_table(self, X, reset=False)).T

    def proximity(self, oob: bool = False) -> Floats:
        """Compute the share of trees in which each two training rows end in the same leaf.

        Parameters
        ----------
        oob : bool, default=False
            Count only the trees that were grown without either row, as R does by default.

        Returns
        -------
        ndarray of shape (n_samples, n_samples)
            Proximities from 0 to 1, with 1 on the diagonal.
        """
        check_is_fitted(self, "_leaves")
        n_samples = self._leaves.shape[1]
        out = allocate(
            (n_samples, n_samples),
            f"The matrix of proximities of {n_samples:,} rows",
            "Use RandomForestEmbedding's embedding_, which needs no matrix, or fewer rows.",
        )
        leaves = (np.where(self._in_bag, UNCOUNTED, self._leaves) if oob else self._leaves).T
        fill_symmetric(
            ProximitySource(leaves, leaves, self._n_leaves), out, self.n_jobs, self.verbose
        )
        np.fill_diagonal(out, 1)
        return out

    def _grow(self, table: tables.Table) -> None:
        check_integer("n_estimators", self.n_estimators, 1)
        check_integer("min_samples_leaf", self.min_samples_leaf, 1)
        n_samples, n_trees = table.shape[0], self.n_estimators
        require_memory(
            _BYTES_PER_ROW_AND_TREE * n_samples * n_trees,
            f"A forest of {n_trees:,} trees on {n_samples:,} rows",
            "Lower n_estimators, or fit on a sample of the rows.",
        )
        self._schema = tables.learn_schema(table)
        rows = self._read(table)
        tables.warn_of_row_counters(table, rows)
        nominal = np.isin(self._schema["kinds"], ["text", "category"])
        column_coding, codes = coding.encode(rows, nominal)
        # A column with one value, or none, would only waste the draws that fall on it.
        useful = np.flatnonzero(codes.max(axis=1) > 0)
        n_tried = _columns_to_try(self.max_features, max(len(useful), 1), table.shape[1])
        settings = Settings(2, useful, min(n_tried, len(useful)), int(self.min_samples_leaf))
        classes = np.repeat(np.array([_REAL, _SYNTHETIC], np.uint32), n_samples)

        held_out_seed, *seeds = np.random.SeedSequence(draw_seed(self.random_state)).spawn(
            n_trees + 1
        )
        held_out = np.ascontiguousarray(_scramble(rows.T, np.random.default_rng(held_out_seed)).T)
        leaves, in_bag = (
            np.empty((n_trees, n_samples), np.int32),
            np.empty((n_trees, n_samples), bool),
        )
        leads, lock = np.zeros((2, n_samples), np.intp), Lock()  # right votes less wrong ones

        def grow_tree(number: int) -> tuple[Tree, Floats]:
            random = np.random.default_rng(seeds[number])
            drawn = random.integers(2 * n_samples, size=2 * n_samples)
            draws = np.bincount(drawn, minlength=2 * n_samples).astype(np.int32)
            sample = Sample(np.hstack([codes, _scramble(codes, random)]), classes, draws)
            tree, importances = grow(sample, column_coding, settings, random)
            ends, out_of_bag = end_nodes(tree, rows), draws[:n_samples] == 0
            leaves[number], in_bag[number] = ends["child"], ~out_of_bag
            synthetic_votes = end_nodes(tree, held_out, out_of_bag)["cut"]
            with lock:
                leads[_REAL, out_of_bag] += np.where(ends["cut"][out_of_bag] == _REAL, 1, -1)
                leads[_SYNTHETIC, out_of_bag] += np.where(synthetic_votes == _SYNTHETIC, 1, -1)
            return tree, importances

        with progress_bar(self.verbose, "Trees", n_trees) as progress:
            grown = parallel_map(grow_tree, range(n_trees), self.n_jobs, progress)
        self._trees = [tuple(tree) for tree, _ in grown]
        self._n_leaves = np.array([(len(tree.nodes) + 1) // 2 for tree, _ in grown])
        self._leaves, self._in_bag = leaves, in_bag
        importances = np.sum([importances for _, importances in grown], axis=0)
        self.feature_importances_ = importances / (importances.sum() or 1)
        judged = leads[:, ~in_bag.all(axis=0)]
        self.oob_score_ = float(np.mean(np.sign(judged) + 1) / 2) if judged.size else math.nan

    def _read(self, table: tables.Table) -> Floats:
        tables.require_dense(table, type(self).__name__)
        rows = tables.read_values(table, self._schema)
        for column, kind in enumerate(self._schema["kinds"]):
            if kind == "ordered category":  # an unseen level has no place in the order
                rows[rows[:, column] == tables.UNSEEN, column] = np.nan
        return rows

    def _find_leaves(self, table: tables.Table) -> Integers:
        """The leaves of a table's rows, with one tree a row."""
        rows, shape = self._read(table), (len(self._trees), table.shape[0])
        leaves = allocate(shape, "The table of leaves", "Pass fewer rows at a time.", np.int32)

        def find(number: int) -> None:
            leaves[number] = end_nodes(Tree(*self._trees[number]), rows)["child"]

        parallel_map(find, range(len(leaves)), self.n_jobs if len(rows) > 1000 else 1)
        return leaves


def _scramble(by_column: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Draw each cell anew from its own column, with replacement."""
    n_columns, n_samples = by_column.shape
    drawn = random.integers(n_samples, size=by_column.shape)
    drawn += n_samples * np.arange(n_columns)[:, None]
    return by_column.take(drawn)


def _columns_to_try(max_features: Any, n_useful: int, n_features: int) -> int:
    if max_features is None:
        return n_useful
    if max_features in ("sqrt", "log2"):
        return max(1, math.isqrt(n_useful) if max_features == "sqrt" else n_useful.bit_length() - 1)
    if isinstance(max_features, Integral):
        if 1 <= int(max_features) <= n_features:
            return int(max_features)
    elif isinstance(max_features, Real) and 0 < float(max_features) <= 1:
        return max(1, int(float(max_features) * n_useful))
    raise ValueError(
        f"max_features must be 'sqrt', 'log2', None, a count up to {n_features} or a share up "
        f"to 1.0; got {max_features!r}."
    )
