"""The numbers of clusters to try. A default range grows; a given one warns if it is too short."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self, TypeVar

from skcluster._runtime.checks import read_counts, warn

Result = TypeVar("Result")

#: Try these numbers of clusters, and return the result with the number that leads.
Attempt = Callable[[list[int]], tuple[Result, int]]

_MOST_BY_DEFAULT = 100  # some criteria improve for ever
_NEAR_THE_END = 0.85  # one poor fit must not end the search


class CountRange(NamedTuple):
    ks: list[int]
    may_grow: bool

    @classmethod
    def of(cls, n_clusters: int | Iterable[int] | None, usual: range) -> Self:
        if n_clusters is None:
            return cls(list(usual), True)
        return cls(read_counts(n_clusters), False)

    def search(self, attempt: Attempt[Result], n_rows: int, criterion: str) -> Result:
        """Return the result for the longest range, and warn if that was still too short."""
        ks, result, leader = self.grow(attempt, n_rows)
        is_cut_short = not self.may_grow or ks[-1] == _MOST_BY_DEFAULT
        if is_cut_short and ks[0] < leader == ks[-1] < n_rows:
            warn(
                f"The criterion ({criterion}) is still improving at {leader} clusters, the last "
                "number tried, so there may be more. Pass a longer range as n_clusters."
            )
        return result

    def grow(self, attempt: Attempt[Result], n_rows: int) -> tuple[list[int], Result, int]:
        """Lengthen the range by half, for as long as the leader is near its end."""
        ks = self.ks
        most = min(_MOST_BY_DEFAULT, n_rows // 2) if self.may_grow else ks[-1]
        result, leader = attempt(ks)
        while leader >= _NEAR_THE_END * ks[-1] and ks[-1] < most:
            ks = list(range(ks[0], min(ks[-1] * 3 // 2 + 1, most) + 1))
            result, leader = attempt(ks)
        return ks, result, leader
