"""A forest's fitted trees, and the leaves of rows in them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skcluster._runtime.arrays import Flags, Floats, Integers
from skcluster._runtime.memory import allocate
from skcluster._runtime.threads import chunks, parallel_map
from skcluster._table import UNSEEN, Schema, Table, expand, read_values, require_dense
from skcluster.forest.proximity import UNCOUNTED, ProximitySource
from skcluster.forest.scaling import Leaves
from skcluster.forest.trees import Tree, end_nodes

_WORTH_THREADS = 1000  # rows
_FEWEST_ROWS_PER_BLOCK = 16_384


def read_rows(table: Table, schema: Schema) -> Floats:
    require_dense(table, "A forest")
    return read_values(table, schema)


def without_unseen_ranks(rows: Floats, schema: Schema) -> Floats:
    """An unseen level has no place in an order, so there it counts as a missing value."""
    is_ordered = np.array(schema["kinds"]) == "ordered category"
    return np.where(is_ordered & (rows == UNSEEN), np.nan, rows)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Tables of leaves have one tree a row, and a column for each ``kept`` training row."""

    schema: Schema
    trees: list[Tree]
    impurities: list[Floats] | None  # of each tree's nodes; version 0.1.0 stored none
    n_leaves: Integers  # of each tree
    leaves: Integers
    in_bag: Flags
    kept: Flags
    n_jobs: int | None

    @property
    def training(self) -> Leaves:
        return Leaves(self.leaves, int(self.n_leaves.max()))

    def read(self, table: Table) -> Floats:
        return read_rows(table, self.schema)

    def proximity_source(self, oob: bool) -> ProximitySource:
        """Among all the training rows. One that was left out is close to no other."""
        leaves = (np.where(self.in_bag, UNCOUNTED, self.leaves) if oob else self.leaves).T
        leaves = expand(leaves, self.kept, UNCOUNTED)
        return ProximitySource(leaves, leaves, self.n_leaves)

    def blocks(self, n_rows: int) -> list[slice]:
        """As long as the training table, since placing any block takes a pass over that."""
        return chunks(n_rows, max(self.leaves.shape[1], _FEWEST_ROWS_PER_BLOCK))

    def map_leaves(self, function: Callable[[Integers], Floats], rows: Floats) -> Floats:
        """Stack what ``function`` makes of the leaves of each block of rows."""
        return np.vstack(
            [function(self.find_leaves(rows[block])) for block in self.blocks(len(rows))]
        )

    def find_leaves(self, rows: Floats, stand_ins: Floats | None = None) -> Integers:
        """Some rows' leaves. ``stand_ins`` take the place of missing values, tree by tree."""
        shape = len(self.trees), len(rows)
        leaves = allocate(shape, "The table of leaves", "Pass fewer rows at a time.", np.int32)
        rows = without_unseen_ranks(rows, self.schema)

        def find(number: int) -> None:
            filled = (
                rows if stand_ins is None else np.where(np.isnan(rows), stand_ins[number], rows)
            )
            leaves[number] = end_nodes(self.trees[number], filled)["child"]

        parallel_map(find, range(len(leaves)), self.n_jobs if len(rows) > _WORTH_THREADS else 1)
        return leaves
