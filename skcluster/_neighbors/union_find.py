"""Disjoint sets that several threads may join at once.

Invariant: a parent never has a higher number than its child, so a set's root is its lowest member
in whatever order the threads ran. Anderson and Woll (1991), "Wait-free parallel algorithms for
the union-find problem".
"""

from skcluster._runtime.arrays import Integers
from skcluster._runtime.intrinsics import compare_and_swap
from skcluster._runtime.jit import inlined, kernel


@inlined
def find(parents: Integers, item: int) -> int:
    """The root of an item's set. Another thread may be giving that root a parent just now."""
    parent = parents[item]
    while parent != parents[parent]:
        parents[item] = parents[parent]  # any ancestor is a valid parent, so a race is harmless
        item = parents[parent]
        parent = parents[item]
    return parent


@inlined
def union(parents: Integers, a: int, b: int) -> None:
    while True:
        a, b = find(parents, a), find(parents, b)
        if a == b or compare_and_swap(parents, max(a, b), max(a, b), min(a, b)):
            return


@kernel
def flatten(parents: Integers) -> None:
    """Point every item at its root, once all threads are done."""
    for item in range(len(parents)):
        parents[item] = parents[parents[item]]
