"""Skip the visits of Hartigan-Wong's quick-transfer stage that cannot move their row.

A row stays home while the root of its cost is at least the root of its gain. Each root is a factor,
sqrt(n / (n + 1)) or sqrt(n / (n - 1)), times the distance to a centre. By the triangle inequality,
a change to that cluster alters it by at most

    (the larger factor) * (the centre's shift) + (the change of factor) * (the data's diameter).

Each cluster's *clock* adds up this bound, which holds for all rows at once. A row whose cost led by
some margin at its last visit therefore stays until the clocks of its home and its alternative have
together run on by that margin: its *expiry*. Skipping it until then changes no step of AS 136.

Two refinements keep the same guarantee:

- A clock measures from an *anchor*, the cluster as it was at the start of the sweep, so that moves
  to and fro cancel. An expiry allows for the way from the visit back to the anchor.
- Each clock is given a limit, and the *watch list* holds the rows that could expire within the
  limits. A sweep visits only those, until a clock passes its limit, and from there on every row.
"""

from typing import Any, NamedTuple

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.intrinsics import pop_lowest_bit, prefetch
from skcluster._runtime.jit import inlined, kernel
from skcluster.distance.vector_kernels import squared_distance

_CAUTION = 1e-11  # share of the data's diameter that covers rounding in the clocks
_ROOM, _MOST_ROOM = 2, 8  # in a new watch list, and a kept one, as times the last sweep's drift
_AHEAD = 16  # rows of the watch list that are on their way from memory


class Clocks(NamedTuple):
    anchors: Floats
    anchor_roots: Floats  # (clusters, 2): the roots of the factors for leaving and joining
    banked: Floats  # the drift up to the anchor
    now: Floats  # that, plus the drift from the anchor
    expiries: Floats  # for each row
    diameter: float


class WatchList(NamedTuple):
    rows: Integers  # ascending; the last row is always listed, and ends the list
    limits: Floats


def start_clocks(X: Floats, n_clusters: int) -> Clocks:
    """Clocks at zero, with every row expired. Call :func:`set_anchors` before any transfer."""
    anchors, roots = np.empty((n_clusters, X.shape[1])), np.empty((n_clusters, 2))
    banked, now = np.zeros((2, n_clusters))
    diameter = 2 * _radius(X, X[0].astype(np.float64))  # squares would not fit in float32
    return Clocks(anchors, roots, banked, now, np.full(len(X), -np.inf), diameter)


def empty_watch_list(clocks: Clocks) -> WatchList:
    rows = np.zeros(len(clocks.expiries) + _AHEAD, np.intp)
    return WatchList(rows, np.full(len(clocks.now), -np.inf))


@kernel
def _radius(X: Floats, center: Floats) -> float:
    largest = 0.0
    for i in range(len(X)):
        largest = max(largest, squared_distance(X[i], center))
    return np.sqrt(largest) * 1.001  # rounding may put a centre just outside the rows


@inlined
def set_anchors(clocks: Clocks, centers: Floats, leave: Floats, join: Floats) -> None:
    for cluster in range(len(centers)):
        clocks.banked[cluster] = clocks.now[cluster]
        clocks.anchor_roots[cluster, 0] = np.sqrt(leave[cluster])
        clocks.anchor_roots[cluster, 1] = np.sqrt(join[cluster])
        for c in range(centers.shape[1]):
            clocks.anchors[cluster, c] = centers[cluster, c]


@inlined
def advance(clocks: Clocks, cluster: Any, center: Floats, leave: float, join: float) -> None:
    """Set the clock of a cluster that has just gained or lost a row."""
    shift = np.sqrt(leave * squared_distance(center, clocks.anchors[cluster]))
    roots = clocks.anchor_roots[cluster]
    stretch = max(abs(np.sqrt(leave) - roots[0]), abs(np.sqrt(join) - roots[1]))
    clocks.now[cluster] = clocks.banked[cluster] + shift + stretch * clocks.diameter


@inlined
def note_stay(clocks: Clocks, i: int, pair: tuple[Any, Any], gain: float, cost: float) -> None:
    """Set the expiry of a row that stays, with this ``pair`` of home and alternative."""
    expiry = np.sqrt(cost) - np.sqrt(gain) - _CAUTION * clocks.diameter
    for cluster in pair:
        expiry += 2 * clocks.banked[cluster] - clocks.now[cluster]  # the way back to the anchor
    clocks.expiries[i] = expiry


@inlined
def note_move(clocks: Clocks, i: int) -> None:
    clocks.expiries[i] = -np.inf


@inlined
def surely_stays(clocks: Clocks, i: int, home: Any, alternative: Any) -> bool:
    return clocks.now[home] + clocks.now[alternative] < clocks.expiries[i]


@inlined
def renew(watch: WatchList, clocks: Clocks, homes: Integers, alternatives: Integers) -> None:
    """Draw up a new list, if the old one would not last another sweep or is far too long."""
    drift, room = 0.0, np.inf
    for cluster in range(len(watch.limits)):
        drift = max(drift, clocks.now[cluster] - clocks.banked[cluster])
        room = min(room, watch.limits[cluster] - clocks.now[cluster])
    if drift < room < _MOST_ROOM * drift:
        return
    for cluster in range(len(watch.limits)):
        watch.limits[cluster] = clocks.now[cluster] + _ROOM * drift
    count, last = 0, len(homes) - 1
    for first in range(0, last, 64):  # as bits, so that no load waits for a store's address
        near = np.uint64(0)
        for i in range(np.uintp(first), np.uintp(min(first + 64, last))):
            home, other = np.uint32(homes[i]), np.uint32(alternatives[i])
            is_near = watch.limits[home] + watch.limits[other] >= clocks.expiries[i]
            near |= np.uint64(is_near) << np.uint64(i % np.uintp(64))
        while near:
            offset, near = pop_lowest_bit(near)
            watch.rows[count], count = first + offset, count + 1
    watch.rows[count] = last


@inlined
def listed_row(
    watch: WatchList, place: int, clocks: Clocks, rows: tuple[Floats, Integers, Integers]
) -> int:
    """The row at a place in the list. What a later visit will read is asked for meanwhile."""
    (X, homes, alternatives), later = rows, watch.rows[place + _AHEAD]
    prefetch(homes, later)
    prefetch(alternatives, later)
    prefetch(clocks.expiries, later)
    prefetch(X, later * X.shape[1])
    prefetch(X, (later + 1) * X.shape[1] - 1)
    return watch.rows[place]


@inlined
def is_outrun(watch: WatchList, clocks: Clocks, a: Any, b: Any) -> bool:
    """Whether a transfer between two clusters has taken a clock past its limit, ending the list."""
    if clocks.now[a] > watch.limits[a] or clocks.now[b] > watch.limits[b]:
        watch.limits[a] = -np.inf  # so that it is renewed, even if that clock runs back
        return True
    return False
