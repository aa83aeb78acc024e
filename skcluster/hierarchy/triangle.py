"""The upper triangle of a matrix, whose rows can shrink where they lie."""

from typing import NamedTuple

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import inlined
from skcluster.distance.storage import row_offset


class Triangle(NamedTuple):
    """Entry (i, j), i < j, is at ``offsets[i] + j``."""

    entries: Floats
    offsets: Integers


def from_condensed(entries: Floats, n: int) -> Triangle:
    return Triangle(entries, row_offset(np.arange(n), n))


@inlined
def place_of(matrix: Triangle, a: int, b: int) -> np.uintp:
    return np.uintp(matrix.offsets[np.uintp(min(a, b))] + max(a, b))


@inlined
def between(matrix: Triangle, a: int, b: int) -> float:
    return matrix.entries[place_of(matrix, a, b)]
