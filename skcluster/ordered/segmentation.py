"""Fisher's dynamic programme: the runs of rows with the least total sum of squares.

Fisher (1958), "On grouping for maximum homogeneity". The best cut of the first j rows into q runs
is the best cut of some shorter beginning into q - 1, plus one more run.
"""

from typing import NamedTuple

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.intrinsics import pop_lowest_bit
from skcluster._runtime.jit import kernel
from skcluster._runtime.lanes import bits_below, load, store
from skcluster._runtime.memory import allocate
from skcluster._runtime.progress import Progress
from skcluster._runtime.threads import chunks

_LANES = 16
_OPERATIONS_PER_CALL = 2**27


class _Tables(NamedTuple):
    """The first three are indexed by the start of a run that ends at the current row."""

    means: Floats  # (columns, starts)
    squares: Floats  # infinite for a run that has not begun
    sizes: Floats
    losses: Floats  # (runs, length): the least loss of the first rows
    last_starts: Integers  # (runs, length): where the last run of that cut begins


def best_cuts(X: Floats, most_runs: int, progress: Progress) -> tuple[Floats, list[Integers]]:
    """For 1 to ``most_runs`` runs: the least loss, and the rows at which the later runs begin."""
    n_samples, n_features = X.shape
    width = n_samples + _LANES
    purpose = f"Cutting {n_samples:,} rows into {most_runs:,} runs"
    losses = allocate((most_runs + 1, width), purpose, "Lower n_clusters.")
    losses[:], losses[0, 0] = np.inf, 0.0
    last_starts = np.zeros(losses.shape, np.int32)
    means, squares = np.zeros((n_features, width)), np.full(width, np.inf)
    tables = _Tables(means, squares, np.zeros(width), losses, last_starts)
    rows_per_call = _OPERATIONS_PER_CALL // (n_samples * (n_features + most_runs)) + 1
    for rows in chunks(n_samples, rows_per_call):
        _extend(X, rows.start, rows.stop, tables)
        progress.update(rows.stop - rows.start)

    cuts: list[Integers] = []
    for n_runs in range(1, most_runs + 1):
        starts = [n_samples]
        for run in range(n_runs, 1, -1):
            starts.append(int(last_starts[run, starts[-1]]))
        cuts.append(np.array(starts[:0:-1], dtype=np.intp))
    return losses[1:, n_samples], cuts


@kernel
def _extend(X: Floats, first_row: int, stop_row: int, tables: _Tables) -> None:
    means, squares, sizes, losses, last_starts = tables
    width = len(squares)
    for row in range(first_row, stop_row):
        squares[row] = sizes[row] = 0.0
        for c in range(X.shape[1]):
            means[c, row] = X[row, c]
        for start in range(0, row + 1, _LANES):  # Welford's update, which cancels nothing
            size = load(sizes, start, _LANES)
            share, total = 1 / (size + 1), load(squares, start, _LANES)
            for c in range(X.shape[1]):
                mean = load(means, c * width + start, _LANES)
                difference = X[row, c] - mean
                total = total + difference * difference * (size * share)
                store(means, c * width + start, mean + difference * share)
            store(squares, start, total)
            store(sizes, start, size + 1)

        for runs in range(1, min(len(losses), row + 2)):
            least = np.inf
            for start in range(0, row + 1, _LANES):
                before = load(losses, (runs - 1) * width + start, _LANES)
                better = bits_below(before + load(squares, start, _LANES), least)
                while better:
                    lane, better = pop_lowest_bit(better)
                    loss = losses[runs - 1, start + lane] + squares[start + lane]
                    if loss < least:
                        least, last_starts[runs, row + 1] = loss, start + lane
            losses[runs, row + 1] = least
