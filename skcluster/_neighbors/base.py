"""The questions that a neighbour search answers."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from skcluster._neighbors.merges import Merges
from skcluster._runtime.arrays import Flags, Floats, Integers
from skcluster._runtime.memory import allocate

NO_LABEL = -1
ANY_LABEL = np.iinfo(np.int32).max


class Among(NamedTuple):
    """Which training rows count for a query: those of its own label, or those of other labels."""

    training_labels: Integers  # a row labelled -1 never counts
    query_labels: Integers
    own: bool


class Neighbors(ABC):
    """Searches a source's training rows for each of its rows, the *queries*.

    A radius is inclusive, and the rows within it are never listed. NaN is infinitely far.
    """

    shape: tuple[int, int]

    @abstractmethod
    def is_core(self, radius: float, weights: Floats, needed: float) -> Flags:
        """For each query, whether the rows within ``radius`` weigh at least ``needed``."""

    @abstractmethod
    def components(self, radius: float, members: Flags) -> Integers:
        """Link the ``members`` that are within ``radius``, and name each one's component.

        The queries must be the training rows. The result follows the members in row order.
        """

    @abstractmethod
    def lowest_label(self, radius: float, labels: Integers, queries: Flags) -> Integers:
        """For the flagged queries, the lowest label of at least 0 within ``radius``, else -1."""

    def core_distances(self, weights: Floats, needed: float, among: Among | None = None) -> Floats:
        """For each query, the least radius within which the rows weigh ``needed``, or infinity.

        With unit weights, that is the distance to the ``needed``-th nearest row. A query that
        ``among`` labels -1 is not searched.
        """
        if among is None:
            among = Among(np.zeros(self.shape[1], int), np.zeros(self.shape[0], int), own=True)
        labels = np.where(weights > 0, among.training_labels, NO_LABEL)
        lightest_first = np.cumsum(np.sort(weights[labels != NO_LABEL]))
        capacity = int(np.searchsorted(lightest_first, needed)) + 3  # one is spare for rounding
        out = np.full(self.shape[0], np.inf)
        queries = among.query_labels != NO_LABEL
        if capacity - 3 < len(lightest_first) and queries.any():
            among = among._replace(training_labels=labels)
            self._core_distances(weights, float(needed), capacity, among, queries, out)
        return out

    @abstractmethod
    def _core_distances(
        self,
        weights: Floats,
        needed: float,
        capacity: int,
        among: Among,
        queries: Flags,
        out: Floats,
    ) -> None:
        """Fill ``out`` for the flagged queries, using heaps of ``capacity`` entries."""

    @abstractmethod
    def spanning_tree(self, core_distances: Floats) -> Merges:
        """A minimum spanning tree under mutual reachability, the shortest edges first.

        That is the largest of two rows' distance and their core distances. The queries must be the
        training rows, of which only those with a finite core distance are linked. They are
        numbered among themselves.
        """

    def k_nearest(self, k: int) -> tuple[Integers, Floats]:
        """For each query, its ``k`` nearest training rows in order, and how far they are.

        The earlier row wins a tie.
        ``k`` is from 1 to the number of training rows. A query that is one of them finds itself.
        """
        out = allocate((self.shape[0], k), "The list of neighbours", "Ask for fewer.", np.intp)
        self._k_nearest(out, distances := np.empty(out.shape))
        for rows in (out[query] for query in np.flatnonzero(out[:, -1] < 0)):
            rows[rows < 0] = np.setdiff1d(np.arange(k), rows)[: np.count_nonzero(rows < 0)]
        return out, distances

    @abstractmethod
    def _k_nearest(self, out: Integers, distances: Floats) -> None:
        """Fill ``out`` with the nearest rows at a finite distance, and -1 where they run out."""
