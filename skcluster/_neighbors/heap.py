"""Keep the nearest rows that together weigh enough, in a max-heap by distance.

A heap is an array of (distance, weight) rows. Row 0 holds the count and the total weight instead,
and the children of row i are rows 2i and 2i + 1.
"""

import numpy as np

from skcluster._runtime.arrays import Floats
from skcluster._runtime.jit import inlined


@inlined
def bound(heap: Floats, needed: float) -> float:
    """The distance within which the heap's rows weigh ``needed``; only nearer rows can lower it."""
    return heap[1, 0] if heap[0, 1] >= needed else np.inf


@inlined
def push(heap: Floats, distance: float, weight: float, needed: float) -> None:
    """Add a row, then drop the farthest ones while the rest still weigh ``needed``."""
    count, total = int(heap[0, 0]) + 1, heap[0, 1] + weight
    hole = count
    while hole > 1 and heap[hole // 2, 0] < distance:
        heap[hole, 0], heap[hole, 1] = heap[hole // 2, 0], heap[hole // 2, 1]
        hole //= 2
    heap[hole, 0], heap[hole, 1] = distance, weight

    while total - heap[1, 1] >= needed or count == len(heap) - 1:
        total -= heap[1, 1]
        distance, weight = heap[count, 0], heap[count, 1]
        count, hole = count - 1, 1
        while 2 * hole <= count:
            child = 2 * hole + (2 * hole < count and heap[2 * hole + 1, 0] > heap[2 * hole, 0])
            if heap[child, 0] <= distance:
                break
            heap[hole, 0], heap[hole, 1] = heap[child, 0], heap[child, 1]
            hole = child
        heap[hole, 0], heap[hole, 1] = distance, weight
    heap[0, 0], heap[0, 1] = count, total
