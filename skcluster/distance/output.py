"""Mark what a distance transformer returns, so that a clusterer after it need not be told."""

from typing import Any

import numpy as np


class DistanceMatrix(np.ndarray):
    """An ordinary array, known to hold dissimilarities. What is computed from it is unmarked."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array.view(np.ndarray) if array.ndim else array[()]

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))
