"""Tables without clusters, to compare a real one with."""

import numpy as np
import pandas as pd

from skcluster._runtime.arrays import Floats
from skcluster._table import QUANTITIES, Table, require_dense
from skcluster._table.kinds import to_floats


def uniform_points(points: Floats, random: np.random.Generator, *, rotated: bool) -> Floats:
    """Draw as many points in the bounding box, along the principal axes if ``rotated``."""
    if not rotated:
        return random.uniform(points.min(axis=0), points.max(axis=0), points.shape)
    mean = points.mean(axis=0)
    axes = np.linalg.svd(points - mean, full_matrices=False).Vh
    return uniform_points((points - mean) @ axes.T, random, rotated=False) @ axes + mean


def plain_frame(table: Table, user: str) -> pd.DataFrame:
    """The table with every quantity as floats, so that its reference can have the same types."""
    require_dense(table, user)
    columns = [
        to_floats(column, kind) if kind in QUANTITIES else column.array
        for column, kind in zip(table.columns, table.kinds, strict=True)
    ]
    return pd.DataFrame(dict(enumerate(columns))).set_axis(table.column_names, axis=1)


def uniform_frame(frame: pd.DataFrame, n_rows: int, random: np.random.Generator) -> pd.DataFrame:
    """Draw each cell evenly from its column's range or levels, with the gaps of a real row."""
    columns = {}
    for name, column in frame.items():
        present = column.dropna()
        if present.empty:
            columns[name] = np.full(n_rows, np.nan)
        elif column.dtype == np.float64:
            columns[name] = random.uniform(present.min(), present.max(), n_rows)
        else:
            levels = present.drop_duplicates().array
            columns[name] = levels[random.integers(len(levels), size=n_rows)]
    gaps = frame.isna().to_numpy()[random.integers(len(frame), size=n_rows)]
    return pd.DataFrame(columns).mask(gaps)
