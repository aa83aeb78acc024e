"""Rows full of ties, or with one far value: where a bound or a shortcut is most easily wrong."""

import numpy as np


def grid(n_rows, n_columns, seed=0):
    """Integers, on about four times as many cells as rows."""
    side = max(2, round((4 * n_rows) ** (1 / n_columns)))
    return np.random.default_rng(seed).integers(side, size=(n_rows, n_columns)).astype(float)


def rounded(n_rows, n_columns, seed=0):
    """Tenths, whose equal distances differ in their last bits."""
    return np.random.default_rng(seed).normal(scale=2, size=(n_rows, n_columns)).round(1)


def with_far_value(make, row, value):
    def make_far(n_rows, n_columns, seed=0):
        rows = make(n_rows, n_columns, seed)
        rows[row, 0] = value
        return rows

    return make_far


TIED = {"grid": grid, "rounded": rounded}
FAR = {
    "999999999 first": with_far_value(grid, 0, 999999999),
    "999999999 later": with_far_value(rounded, 137, 999999999),
    "-3.4e38 first": with_far_value(rounded, 0, -3.4e38),
    "-3.4e38 later": with_far_value(grid, 137, -3.4e38),
}
AWKWARD = TIED | FAR
