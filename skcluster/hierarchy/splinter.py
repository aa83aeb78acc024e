"""Divisive analysis: split each cluster by letting a splinter group grow.

Macnaughton-Smith, Williams, Dale and Mockett (1964), "Dissimilarity analysis"; Kaufman and
Rousseeuw (1990), "Finding groups in data", chapter 6. The rows stand in the order of the *banner*,
in which each cluster is a run, and each split has a height between two neighbours.
"""

from typing import NamedTuple

import numpy as np

from skcluster._neighbors.merges import Merges
from skcluster._runtime.arrays import Flags, Floats, Integers
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.progress import Progress
from skcluster._runtime.threads import chunks, parallel_map, stop_if_abandoned

_CLOSE = 1e-10  # of the diameter: running sums cannot tell such candidates apart
_WORTH_THREADS = 256  # rows in a cluster
_ENTRIES_PER_CALL = 2**22


class _Cluster(NamedTuple):
    members: Integers  # ascending
    to_rest: Floats  # each member's sum of dissimilarities to those that remain
    to_splinter: Floats
    has_left: Flags


def divide(matrix: Floats, n_jobs: int | None, progress: Progress) -> Merges:
    """Split until every row is alone. Return the splits by rising height, as merges."""
    n = len(matrix)
    banner, heights = np.arange(n), np.empty(n - 1)

    def split(run: slice) -> list[slice]:
        members = banner[run]
        size = len(members)
        cluster = _Cluster(members, np.zeros(size), np.zeros(size), np.zeros(size, bool))
        diameter = _split(matrix, cluster, n_jobs)
        if diameter == 0:  # any order of splits is as good
            heights[run.start : run.stop - 1] = 0
            progress.update(size - 1)
            return []
        with_first = cluster.has_left == cluster.has_left[0]
        middle = run.start + int(with_first.sum())
        banner[run] = np.concatenate([members[with_first], members[~with_first]])
        heights[middle - 1] = diameter
        progress.update(1)
        parts = slice(run.start, middle), slice(middle, run.stop)
        return [part for part in parts if part.stop - part.start > 1]

    runs = [slice(0, n)] if n > 1 else []
    while runs:
        is_large = max(run.stop - run.start for run in runs) > _WORTH_THREADS
        runs = [
            part for parts in parallel_map(split, runs, n_jobs if is_large else 1) for part in parts
        ]
    order = np.lexsort((-np.arange(n - 1), heights))  # on ties, R takes the rightmost first
    return Merges(np.column_stack([banner[order], banner[order + 1]]), heights[order])


def _split(matrix: Floats, cluster: _Cluster, n_jobs: int | None) -> float:
    """Mark the splinter group in ``has_left``, and return the cluster's diameter."""
    size = len(cluster.members)
    per_call = _ENTRIES_PER_CALL // size + 1

    def add_up(part: slice) -> float:
        return _add_up(matrix, cluster, part.start, part.stop)

    parts = chunks(size, per_call)
    diameter = max(parallel_map(add_up, parts, n_jobs)) if len(parts) > 1 else add_up(parts[0])
    leaver = int(cluster.to_rest.argmax())
    for steps in chunks(size, per_call, start=1):
        if diameter and leaver >= 0:
            stop_if_abandoned()
            leaver = _let_leave(matrix, cluster, diameter, leaver, steps.start, steps.stop)
    return diameter


@kernel
def _add_up(matrix: Floats, cluster: _Cluster, start: int, stop: int) -> float:
    """Fill part of ``to_rest``, and return the largest dissimilarity that was met."""
    largest = 0.0
    for a in range(start, stop):
        row, total = matrix[cluster.members[a]], 0.0
        for member in cluster.members:
            total, largest = total + row[np.uintp(member)], max(largest, row[np.uintp(member)])
        cluster.to_rest[a] = total
    return largest


@kernel
def _let_leave(
    matrix: Floats, cluster: _Cluster, diameter: float, leaver: int, start: int, stop: int
) -> int:
    """Move members to the splinter group, from its ``start``-th on. Return the next one, or -1."""
    members, to_rest, to_splinter, has_left = cluster
    size = len(members)
    for n_left in range(start, stop):
        has_left[leaver], row = True, matrix[members[leaver]]
        if size - n_left == 1:
            return -1
        per_rest, per_splinter, most = 1 / (size - n_left - 1), 1 / n_left, 0.0
        for b in range(size):
            distance = row[np.uintp(members[b])]
            to_rest[b] -= distance
            to_splinter[b] += distance
            if not has_left[b]:
                most = max(most, to_rest[b] * per_rest - to_splinter[b] * per_splinter)

        leaver, largest, checked = -1, 0.0, -1
        for b in range(size):
            pull = to_rest[b] * per_rest - to_splinter[b] * per_splinter
            if pull < most - _CLOSE * diameter or has_left[b]:
                continue
            looks_alike = checked >= 0 and to_rest[b] == to_rest[checked]
            if looks_alike and matrix[members[checked], members[b]] == 0:  # a repeat of that row
                continue
            checked, pull = b, _exact_pull(matrix[members[b]], cluster, n_left)
            if pull > largest:
                leaver, largest = b, pull
        if leaver < 0:
            break
    return leaver


@inlined
def _exact_pull(row: Floats, cluster: _Cluster, n_left: int) -> float:
    """The mean dissimilarity to the rest less that to the splinter group, summed in row order."""
    to_rest = to_splinter = 0.0
    for b in range(len(cluster.members)):
        distance = row[np.uintp(cluster.members[b])]
        to_splinter += distance * cluster.has_left[b]
        to_rest += distance * (not cluster.has_left[b])
    return to_rest / (len(cluster.members) - n_left - 1) - to_splinter / n_left
