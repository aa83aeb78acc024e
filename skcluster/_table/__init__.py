"""The one reader of tables.

``open_table`` accepts any container, ``learn_schema`` fixes at fit what each column means, and
``read_values`` turns a table into floats under that schema, with NaN for a gap.
"""

from skcluster._table.container import Table, as_table, is_dask, open_table, record_columns
from skcluster._table.kinds import CATEGORIES, QUANTITIES
from skcluster._table.numeric import (
    learn_numeric_schema,
    require_complete,
    require_dense,
    require_no_overflow,
)
from skcluster._table.schema import (
    UNSEEN,
    Schema,
    learn_schema,
    read_values,
    warn_of_blank_rows,
    warn_of_row_counters,
)

__all__ = [
    "CATEGORIES",
    "QUANTITIES",
    "UNSEEN",
    "Schema",
    "Table",
    "as_table",
    "is_dask",
    "learn_numeric_schema",
    "learn_schema",
    "open_table",
    "read_values",
    "record_columns",
    "require_complete",
    "require_dense",
    "require_no_overflow",
    "warn_of_blank_rows",
    "warn_of_row_counters",
]
