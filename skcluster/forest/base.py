"""What the forests share: planting trees on a table, leaves, and proximities."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skcluster import _table as tables
from skcluster._runtime.arrays import Flags, Floats, Integers, TableLike
from skcluster._runtime.checks import check_integer
from skcluster._runtime.memory import allocate, require_memory
from skcluster._runtime.progress import progress_bar
from skcluster._runtime.threads import parallel_map
from skcluster._state import Estimator
from skcluster.distance.storage import fill_symmetric
from skcluster.forest import coding
from skcluster.forest.ensemble import Ensemble, read_rows
from skcluster.forest.growing import Settings, grow
from skcluster.forest.splitting import Sample
from skcluster.forest.trees import Tree, end_nodes

_BYTES_PER_ROW_AND_TREE = 24  # nodes, leaves and their working copies, on typical data


class Forest(Estimator):
    """A forest of classification trees that remembers the training rows' leaves."""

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
        rows = self._read_new(X)
        return self.ensemble_.find_leaves(rows).T

    def proximity(self, oob: bool = False) -> Floats:
        """Compute the share of trees in which each pair of training rows ends in the same leaf.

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
        n_samples = len(self._kept)
        out = allocate(
            (n_samples, n_samples),
            f"The matrix of proximities of {n_samples:,} rows",
            "Use RandomForestEmbedding's embedding_, which needs no matrix, or fewer rows.",
        )
        fill_symmetric(self.ensemble_.proximity_source(oob), out, self.n_jobs, self.verbose)
        np.fill_diagonal(out, 1)
        return out

    @property
    def ensemble_(self) -> Ensemble:
        """The fitted trees, as the imputer and the tools read them."""
        trees = [Tree(*tree) for tree in self._trees]
        return Ensemble(
            self._schema,
            trees,
            self._impurities,
            self._n_leaves,
            self._leaves,
            self._in_bag,
            self._kept,
            self.n_jobs,
        )

    @property
    def row_names_in_(self) -> pd.Index | None:
        """The index of the frame seen at fit; None if the rows had no names."""
        return self._row_names

    @property
    def _is_nominal(self) -> Flags:
        return np.isin(self._schema["kinds"], ["text", "category"])

    def _read_training(self, table: tables.Table, *, keep_blank: bool) -> Floats:
        check_integer("n_estimators", self.n_estimators, 1)
        check_integer("min_samples_leaf", self.min_samples_leaf, 1)
        n_samples, n_trees = table.shape[0], self.n_estimators
        require_memory(
            _BYTES_PER_ROW_AND_TREE * n_samples * n_trees,
            f"A forest of {n_trees:,} trees on {n_samples:,} rows",
            "Lower n_estimators, or fit on a sample of the rows.",
        )
        tables.require_no_saved_index(table)
        self._schema, self._row_names = tables.learn_schema(table), table.index
        self._schema["origins"] = tables.integer_origins(table, self._schema)
        rows = read_rows(table, self._schema)
        tables.warn_of_row_counters(table, rows)
        self._kept = np.ones(n_samples, bool) if keep_blank else ~tables.blank_rows(rows)
        tables.require_some_row(self._kept)
        return tables.compress(rows, self._kept)

    def _read_new(self, X: TableLike) -> Floats:
        check_is_fitted(self, "_leaves")
        return read_rows(tables.open_table(self, X, reset=False), self._schema)

    def _plant(
        self,
        rows: Floats,
        n_classes: int,
        draw: Callable[[Integers, Integers, np.random.Generator], Sample],
        seed: int,
    ) -> None:
        """Grow each tree on what ``draw`` makes of the codes and the useful columns, rows first."""
        n_samples, n_trees = len(rows), self.n_estimators
        column_coding, codes = coding.encode(rows, self._is_nominal)
        # A column with one value, or none, would only waste the draws that fall on it.
        useful = np.flatnonzero(codes.max(axis=1) > 0)
        n_tried = _columns_to_try(self.max_features, max(len(useful), 1), rows.shape[1])
        min_leaf = int(self.min_samples_leaf)
        settings = Settings(n_classes, useful, min(n_tried, len(useful)), min_leaf)
        seeds = np.random.SeedSequence(seed).spawn(n_trees)
        leaves = np.empty((n_trees, n_samples), np.int32)
        in_bag = np.empty(leaves.shape, bool)

        def grow_tree(number: int) -> tuple[Tree, Floats, Floats]:
            random = np.random.default_rng(seeds[number])
            sample = draw(codes, useful, random)
            tree, importances, impurities = grow(sample, column_coding, settings, random)
            leaves[number] = end_nodes(tree, rows)["child"]
            in_bag[number] = sample.draws[:n_samples]
            return tree, importances, impurities

        with progress_bar(self.verbose, "Trees", n_trees) as progress:
            grown = parallel_map(grow_tree, range(n_trees), self.n_jobs, progress)
        trees, by_tree, impurities = zip(*grown, strict=True)
        self._trees, self._impurities = [tuple(tree) for tree in trees], list(impurities)
        self._n_leaves = np.array([(len(tree.nodes) + 1) // 2 for tree in trees])
        self._leaves, self._in_bag = leaves, in_bag
        importances = np.sum(by_tree, axis=0)
        self.feature_importances_ = importances / (importances.sum() or 1)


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
