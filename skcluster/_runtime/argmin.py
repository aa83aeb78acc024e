"""The place of the least value, in vector registers."""

import numpy as np

from skcluster._runtime.arrays import Floats
from skcluster._runtime.intrinsics import pop_lowest_bit
from skcluster._runtime.jit import inlined
from skcluster._runtime.lanes import bits_at_most, least_of, load, minimum, repeat

_LANES = 8
_RUN = 64  # values, one for each bit of a word


@inlined
def first_least(values: Floats) -> tuple[int, float]:
    """The place and size of the first smallest value. NaN counts as infinite.

    It finds the run with the least, and then the place in it, with hardly a branch to guess wrong.
    """
    whole = len(values) - len(values) % _LANES
    place, least = 0, np.inf
    for start in range(0, whole, _RUN):
        lanes = repeat(np.inf, _LANES)
        for first in range(start, min(start + _RUN, whole), _LANES):
            lanes = minimum(lanes, load(values, first, _LANES))
        if least_of(lanes) < least:
            place, least = start, least_of(lanes)

    if least < np.inf:
        equal = np.uint64(0)
        for first in range(place, min(place + _RUN, whole), _LANES):
            equal |= bits_at_most(load(values, first, _LANES), least) << np.uint64(first - place)
        place += pop_lowest_bit(equal)[0]

    for rest in range(whole, len(values)):
        if values[rest] < least:
            place, least = rest, values[rest]
    return place, least
