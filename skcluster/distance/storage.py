"""Store a source's blocks as a full, a symmetric or a condensed matrix."""

from typing import Any

from skcluster._runtime.arrays import Floats
from skcluster._runtime.jit import inlined, kernel
from skcluster.distance.source import Source


def fill_full(source: Source, out: Floats, n_jobs: int | None, verbose: int = 0) -> Floats:
    """Write every entry."""

    def fill(rows: slice) -> None:
        for columns, block in source.blocks(rows):
            out[rows, columns] = block

    source.map_strips(fill, n_jobs, verbose)
    return out


def fill_symmetric(source: Source, out: Floats, n_jobs: int | None, verbose: int = 0) -> Floats:
    """Compute the lower triangle among the training rows, and mirror it."""

    def fill(rows: slice) -> None:
        for columns, block in source.blocks(rows, stop=rows.stop):
            store_twice(block, rows.start, columns.start, out, out)

    source.map_strips(fill, n_jobs, verbose)
    return out


def fill_condensed(source: Source, out: Floats, n_jobs: int | None, verbose: int = 0) -> Floats:
    """Write the upper triangle among the training rows, in the order of SciPy's ``pdist``."""

    def fill(rows: slice) -> None:
        for columns, block in source.blocks(rows, start=rows.start):
            _store_condensed(block, rows.start, columns.start, source.shape[0], out)

    source.map_strips(fill, n_jobs, verbose)
    return out


@inlined
def row_offset(i: Any, n: int) -> Any:
    """Entry (i, j), i < j, of a condensed matrix is at ``row_offset(i, n) + j``."""
    return i * (2 * n - i - 3) // 2 - 1


@kernel
def store_twice(block: Floats, top: int, left: int, out: Floats, transposed: Floats) -> None:
    height, width = block.shape
    for i in range(height):
        target = out[top + i, left : left + width]
        for j in range(width):
            target[j] = block[i, j]
    for j in range(width):
        target = transposed[left + j, top : top + height]
        for i in range(height):
            target[i] = block[i, j]


@kernel
def _store_condensed(block: Floats, top: int, left: int, n: int, out: Floats) -> None:
    for i in range(len(block)):
        first = max(left, top + i + 1)
        values = block[i, first - left :]
        target = out[row_offset(top + i, n) + first :]
        for j in range(len(values)):
            target[j] = values[j]
