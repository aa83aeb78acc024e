"""Skip the visits of Hartigan-Wong's quick-transfer stage that cannot move their row.

A row stays home while the root of its cost is at least the root of its gain. Each root is a factor,
sqrt(n / (n + w)) or sqrt(n / (n - w)), times the distance to a centre. By the triangle inequality,
a change to that cluster alters it by at most

    (the larger factor) * (the centre's shift) + (the change of factor) * (the data's diameter).

Each cluster's *clock* adds up this bound, which holds for all rows at once. A row whose cost led by
some margin at its last visit therefore stays until the clocks of its home and its alternative have
together run on by that margin: its *expiry*. Skipping it until then changes no step of AS 136.

The factors change most for the largest weight w, so the clocks use that. A few very heavy rows
would spoil the bound for all, so they are left out of it and never skipped. A cluster that weighs
under 2w has no bound, and any change to it makes its rows expire.

Two refinements keep the same guarantee:

- A clock measures from an *anchor*, the cluster as it was at the start of the sweep, so that moves
  to and fro cancel. An expiry allows for the way from the visit back to the anchor.
- Each clock is given a limit, and the *watch list* holds the rows that could expire within the
  limits. A sweep visits only those, until a clock passes its limit, and from there on every row.
"""

from typing import Any, NamedTuple

import numpy as np

from skcluster._core.means import distances_to_own
from skcluster._runtime.arrays import Floats, Integers, Rows
from skcluster._runtime.intrinsics import pop_lowest_bit, prefetch
from skcluster._runtime.jit import inlined
from skcluster.centroid import moving
from skcluster.centroid.starts import as_centers

_CAUTION = 1e-11  # share of the data's diameter that covers rounding in the clocks
_ROOM, _MOST_ROOM = 2, 8  # in a new watch list, and a kept one, as times the last sweep's drift
_HEAVY = 1 / 32  # of an average cluster's weight
_AHEAD = 16  # rows of the watch list that are on their way from memory


class Clocks(NamedTuple):
    anchor_sizes: Floats
    banked: Floats  # the drift up to the anchor
    now: Floats  # that, plus the drift from the anchor
    expiries: Floats  # for each row
    diameter: float
    heaviest: float  # the largest weight that the clocks allow for


class WatchList(NamedTuple):
    rows: Integers  # ascending; the last row is always listed, and ends the list
    limits: Floats


def start_clocks(X: Rows, weights: Floats, n_clusters: int) -> Clocks:
    """Clocks at zero, with every row expired. Call :func:`set_anchors` before any transfer."""
    first = as_centers(X, np.zeros(1, np.intp))
    squared_radius = distances_to_own(X, np.zeros(len(weights), np.int32), first).max()
    diameter = 2.002 * float(np.sqrt(squared_radius))  # rounding may put a centre just outside
    heaviest = max(min(weights.max(), _HEAVY * weights.sum() / n_clusters), weights.min())
    anchor_sizes, banked, now = np.zeros((3, n_clusters))
    return Clocks(anchor_sizes, banked, now, np.full(len(weights), -np.inf), diameter, heaviest)


def empty_watch_list(clocks: Clocks) -> WatchList:
    rows = np.zeros(len(clocks.expiries) + _AHEAD, np.intp)
    return WatchList(rows, np.full(len(clocks.now), -np.inf))


@inlined
def set_anchors(clocks: Clocks, centers: Any) -> None:
    moving.set_anchors(centers)
    for cluster in range(len(clocks.now)):
        clocks.banked[cluster] = clocks.now[cluster]
        clocks.anchor_sizes[cluster] = centers.sizes[cluster]


@inlined
def advance(clocks: Clocks, centers: Any, cluster: Any) -> None:
    """Set the clock of a cluster that has just gained or lost a row."""
    size, before, weight = centers.sizes[cluster], clocks.anchor_sizes[cluster], clocks.heaviest
    drift = clocks.diameter  # no margin is larger
    if min(size, before) >= 2 * weight:  # the factor for leaving is the larger, and changes more
        root, root_before = np.sqrt(size / (size - weight)), np.sqrt(before / (before - weight))
        shift = root * np.sqrt(moving.from_anchor(centers, cluster))
        drift = shift + abs(root - root_before) * clocks.diameter
    clocks.now[cluster] = clocks.banked[cluster] + drift


@inlined
def note_stay(
    clocks: Clocks, i: int, weight: float, pair: tuple[Any, Any], gain: float, cost: float
) -> None:
    """Set the expiry of a row that stays, with this ``pair`` of home and alternative."""
    expiry = np.sqrt(cost) - np.sqrt(gain) - _CAUTION * clocks.diameter
    for cluster in pair:
        expiry += 2 * clocks.banked[cluster] - clocks.now[cluster]  # the way back to the anchor
    clocks.expiries[i] = expiry if weight <= clocks.heaviest else -np.inf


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
    watch: WatchList,
    place: int,
    clocks: Clocks,
    rows: tuple[Floats, Integers, Integers],
    centers: Any,
) -> int:
    """The row at a place in the list. What a later visit will read is asked for meanwhile."""
    (weights, homes, alternatives), later = rows, watch.rows[place + _AHEAD]
    prefetch(homes, later)
    prefetch(alternatives, later)
    prefetch(clocks.expiries, later)
    prefetch(weights, later)
    moving.prefetch_row(centers, later)
    return watch.rows[place]


@inlined
def is_outrun(watch: WatchList, clocks: Clocks, a: Any, b: Any) -> bool:
    """Whether a transfer between two clusters has taken a clock past its limit, ending the list."""
    if clocks.now[a] > watch.limits[a] or clocks.now[b] > watch.limits[b]:
        watch.limits[a] = -np.inf  # so that it is renewed, even if that clock runs back
        return True
    return False
