"""Names for the kinds of array that pass between the layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]

#: Rows of numbers: a C-ordered array, or a SciPy CSR array.
Rows: TypeAlias = Any

#: Whatever a user may pass as ``X``: an array, a nested list, a data frame or a sparse matrix.
TableLike: TypeAlias = Any
