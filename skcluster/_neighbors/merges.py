"""The form in which spanning trees and hierarchies are handed back."""

from typing import NamedTuple

import numpy as np

from skcluster._runtime.arrays import Floats, Integers


class Merges(NamedTuple):
    """What any algorithm hands back: for each merge in order, a row of either side."""

    rows: Integers  # (n - 1, 2)
    heights: Floats


def by_height(merges: Merges) -> Merges:
    """Sort merges that were found in another order; on ties, as they were found."""
    order = np.argsort(merges.heights, kind="stable")
    return Merges(merges.rows[order], merges.heights[order])
