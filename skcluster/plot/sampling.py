"""The rows that stand for a long table."""

import numpy as np

from skcluster._runtime.arrays import Integers
from skcluster._runtime.checks import check_integer


def sample_rows(n_rows: int, max_rows: int) -> Integers:
    """Choose at most ``max_rows`` positions, ascending, and the same ones every time."""
    size = min(n_rows, check_integer("max_rows", max_rows, 2))
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))
