"""Match values to rows or columns: by name where both have names, else by position."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.checks import check_weights, sample_of
from skcluster._table.container import Table

#: The label of a row in no cluster.
NOISE = -1

#: What to call the clusters: a mapping from labels, or a name for each cluster in order.
Names: TypeAlias = Mapping[Any, Any] | Sequence[Any] | None


def is_unnamed(names: pd.Index | None) -> bool:
    """Whether an index only counts from 0, as pandas' default does."""
    return names is None or names.equals(pd.RangeIndex(len(names)))


def positions_in(given: pd.Index, wanted: pd.Index | None, what: str) -> Integers | None:
    """Find each of the ``wanted`` names among those ``given``; None if positions will do."""
    if wanted is None or given.equals(wanted):
        return None
    positions = given.get_indexer(wanted) if given.is_unique else np.array([-1])
    if positions.min() >= 0 and wanted.is_unique:
        return positions
    if is_unnamed(given) or is_unnamed(wanted):
        return None
    absent = wanted[~wanted.isin(given)]
    cause = f"one side lacks {sample_of(absent, 3)}" if len(absent) else "some names repeat"
    raise ValueError(
        f"{what} cannot be matched by name: {cause}. Give both the same names, or pass an "
        "array to match by position."
    )


def align_rows(name: str, values: Any, row_names: pd.Index | None) -> Any:
    """Put a Series in the order of the rows. Anything else is in that order already."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    positions = positions_in(values.index, row_names, name)
    if positions is None:
        return values
    if len(positions) == len(values) and (is_unnamed(values.index) or is_unnamed(row_names)):
        # A default index may name the rows as they once stood, or just count them as they stand.
        raise ValueError(
            f"{name} and the table have the same row numbers in different orders. Pass "
            f"{name}.loc[X.index] to match by number, or {name}.to_numpy() to match by position."
        )
    return values.iloc[positions]


def in_training_order(X: Any, training_names: pd.Index | None) -> Any:
    """Undo any sorting of a frame since a model was fitted on it."""
    if not isinstance(X, pd.DataFrame) or training_names is None or len(X) != len(training_names):
        return X
    if not X.index.isin(training_names).any():  # the rows were given other names
        return X
    positions = positions_in(X.index, training_names, "X and the training rows")
    return X if positions is None else X.iloc[positions]


def align_columns(name: str, values: Any, column_names: pd.Index | None) -> Any:
    """Put a Series, or both axes of a square frame, in the order of the columns."""
    if isinstance(values, pd.Series | pd.DataFrame):
        for axis, names in enumerate(values.axes):
            if (positions := positions_in(names, column_names, name)) is not None:
                values = values.take(positions, axis=axis)
    return values


def read_weights(name: str, weights: Any, n_samples: int, row_names: pd.Index | None) -> Floats:
    """One weight for each row, in the rows' order; ones for None."""
    aligned = align_rows(name, weights, row_names)
    return check_weights(name, aligned, n_samples)


def weighted_table(table: Table, name: str, weights: Any) -> Table:
    """The table with the weights that a user passed as ``name``, if any."""
    if weights is None:
        return table
    return replace(table, weights=read_weights(name, weights, table.shape[0], table.index))


def read_labels(
    labels: Any, n_samples: int, row_names: pd.Index | None, name: str = "labels"
) -> tuple[Integers, pd.Index]:
    """Number any labels from 0 in sorted order, keeping -1 for noise. Return the names too."""
    labels = align_rows(name, labels, row_names)
    if np.shape(labels) != (n_samples,):
        raise ValueError(
            f"{name} needs one value for each of the {n_samples} rows; got {np.shape(labels)}."
        )
    if not isinstance(getattr(labels, "dtype", None), pd.CategoricalDtype):
        labels = np.asarray(labels, None if hasattr(labels, "__array__") else object)
    values = pd.Series(labels).infer_objects()
    if values.isna().any():
        row = int(values.isna().to_numpy().argmax())
        raise ValueError(f"{name} is missing at position {row}. Use -1 for a row in no cluster.")
    is_noise = values.isin([NOISE]).to_numpy()
    codes = np.full(n_samples, NOISE)
    codes[~is_noise], names = pd.factorize(values[~is_noise], sort=True)
    return codes, pd.Index(names)


def read_names(names: Names, labels: Iterable[Any]) -> dict[Any, Any]:
    """Check the names given to some of these distinct labels. Noise may be named, if absent too."""
    clusters = [label for label in labels if label != NOISE]
    if names is None:
        return {}
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise ValueError(f"names must be a dict such as {{0: 'Young'}}, or a list; got {names!r}.")
    if isinstance(names, Mapping | pd.Series):
        named = dict(names.items())
    elif len(listed := list(names)) == len(clusters):
        named = dict(zip(clusters, listed, strict=True))
    else:
        raise ValueError(
            f"names lists {len(listed)} names for {len(clusters)} clusters. To name only some, "
            "pass a dict by label."
        )
    if strays := [label for label in named if label != NOISE and label not in clusters]:
        raise ValueError(
            f"names has the key {sample_of(strays)}, but the clusters are {sample_of(clusters)}. "
            "Use the values in labels_, which count from 0."
        )
    shown = pd.Index([named.get(label, label) for label in {*clusters, *named}], dtype=object)
    if shown.has_duplicates:
        raise ValueError(
            f"names calls several clusters {sample_of(shown[shown.duplicated()].unique())}. Give "
            "each a name of its own."
        )
    return named
