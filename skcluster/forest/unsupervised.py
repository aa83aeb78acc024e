"""The forest that learns a table's structure by telling its rows from synthetic ones.

A synthetic row takes each cell from a random row, so it keeps the columns' distributions and loses
their dependence. Shi and Horvath (2006), "Unsupervised learning with random forest predictors".
"""

import math
from typing import Any

import numpy as np

from skcluster._runtime.arrays import Flags, Floats, Integers, TableLike
from skcluster._runtime.checks import draw_seed
from skcluster._runtime.threads import chunks, parallel_map
from skcluster._table import Table
from skcluster.distance.completion import choose_donors, complete
from skcluster.forest.base import Forest
from skcluster.forest.ensemble import without_unseen_ranks
from skcluster.forest.splitting import Sample
from skcluster.forest.trees import Tree, end_nodes

_REAL, _SYNTHETIC = 0, 1


class UnsupervisedForest(Forest):
    """A forest whose synthetic class is redrawn for each tree."""

    def _grow(self, table: Table) -> None:
        rows, seed = self._read_training(table, keep_blank=False), draw_seed(self.random_state)
        shares = None if table.weights is None else table.weights[self._kept]
        # Cells that are missing together would be the clearest structure of all.
        self._donors = choose_donors(rows, shares, self._cells) if np.isnan(rows).any() else None
        rows = self._complete(rows)
        classes = np.repeat(np.array([_REAL, _SYNTHETIC], np.uint32), len(rows))
        for_both = None if shares is None else np.tile(shares, 2)

        def draw(codes: Integers, useful: Integers, random: np.random.Generator) -> Sample:
            drawn = _draw_rows(len(classes), len(classes), for_both, random)
            draws = np.bincount(drawn, minlength=len(classes)).astype(np.int32)
            both = np.hstack([codes, codes])
            both[useful, len(rows) :] = _scramble(codes, useful, shares, random)
            return Sample(both, classes, draws)

        self._plant(rows, 2, draw, seed)
        held_out = _scramble(
            rows.T, np.arange(rows.shape[1]), shares, np.random.default_rng(seed)
        ).T
        self.oob_score_ = self._accuracy(rows, np.ascontiguousarray(held_out))

    def _read_new(self, X: TableLike) -> Floats:
        return self._complete(super()._read_new(X))

    def _complete(self, rows: Floats) -> Floats:
        if self._donors is None:
            return rows
        rows = without_unseen_ranks(rows, self._schema)
        return complete(rows, self._donors, self._cells, self.n_jobs)

    def _cells(self, rows: Floats) -> tuple[Floats, Flags]:
        return rows, self._is_nominal

    def _accuracy(self, real: Floats, synthetic: Floats) -> float:
        """Let the trees that did not see a real row vote on it, and on one synthetic row."""

        def leads(trees: slice) -> Integers:
            right_less_wrong = np.zeros((2, len(real)), np.int32)
            for tree, in_bag in zip(self._trees[trees], self._in_bag[trees], strict=True):
                for truth, rows in (_REAL, real), (_SYNTHETIC, synthetic):
                    votes = end_nodes(Tree(*tree), rows, ~in_bag)["cut"]
                    right_less_wrong[truth, ~in_bag] += np.where(votes == truth, 1, -1)
            return right_less_wrong

        by_row = np.sum(parallel_map(leads, chunks(len(self._trees), 16), self.n_jobs), axis=0)
        judged = by_row[:, ~self._in_bag.all(axis=0)]
        return float(np.mean(np.sign(judged) + 1) / 2) if judged.size else math.nan


def _draw_rows(
    n_rows: int, size: Any, shares: Floats | None, random: np.random.Generator
) -> Integers:
    return random.choice(n_rows, size, p=None if shares is None else shares / shares.sum())


def _scramble(
    by_column: np.ndarray, columns: Integers, shares: Floats | None, random: np.random.Generator
) -> np.ndarray:
    """Draw each cell of some columns anew from its own column, with replacement."""
    n_samples = by_column.shape[1]
    drawn = _draw_rows(n_samples, (len(columns), n_samples), shares, random)
    drawn += n_samples * columns[:, None]
    return by_column.take(drawn)
