"""Keep a query's nearest rows in a max-heap by distance.

A heap is an array of (distance, tag) entries, and the children of entry i are 2i and 2i + 1.

- To keep rows that together weigh enough, the tag is the weight, and entry 0 holds the count and
  the total weight. Start with zeros there, and ``push``.
- To keep a fixed number of rows, the tag is the row, and of equally near rows the later is the
  farther. Start with every entry infinite, and ``offer``.
"""

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import inlined, kernel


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
        _replace_farthest(heap, count - 1, (heap[count, 0], heap[count, 1]), False)
        count -= 1
    heap[0, 0], heap[0, 1] = count, total


@inlined
def offer(heap: Floats, distance: float, row: int) -> None:
    """Let a row take the farthest one's place if it is nearer. NaN and infinity never are."""
    entry = distance, float(row)
    if distance < np.inf and _is_nearer(entry, (heap[1, 0], heap[1, 1]), True):
        _replace_farthest(heap, len(heap) - 1, entry, True)


@kernel
def drain(heaps: Floats, out: Integers, distances: Floats) -> None:
    """List the rows that each heap kept of those offered, the nearest first; -1 fills up."""
    for i in range(len(heaps)):
        heap = heaps[i]
        for count in range(len(heap) - 1, 0, -1):
            out[i, count - 1] = int(heap[1, 1]) if heap[1, 0] < np.inf else -1
            distances[i, count - 1] = heap[1, 0]
            _replace_farthest(heap, count - 1, (heap[count, 0], heap[count, 1]), True)


@inlined
def _is_nearer(a: tuple[float, float], b: tuple[float, float], by_tag: bool) -> bool:
    return (a[0] < b[0]) | (by_tag & (a[0] == b[0]) & (a[1] < b[1]))


@inlined
def _replace_farthest(heap: Floats, count: int, entry: tuple[float, float], by_tag: bool) -> None:
    hole = 1
    while 2 * hole <= count:
        left, right = 2 * hole, 2 * hole + 1
        child = left + (
            left < count
            and _is_nearer((heap[left, 0], heap[left, 1]), (heap[right, 0], heap[right, 1]), by_tag)
        )
        if not _is_nearer(entry, (heap[child, 0], heap[child, 1]), by_tag):
            break
        heap[hole, 0], heap[hole, 1] = heap[child, 0], heap[child, 1]
        hole = child
    heap[hole, 0], heap[hole, 1] = entry
