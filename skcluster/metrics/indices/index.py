"""What an index is, and the rules that turn its values into a pick.

The rules follow Milligan and Cooper (1985), "An examination of procedures for determining the
number of clusters in a data set". Every tie goes to the smallest k.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy as np

from skcluster.metrics.indices.abstention import Abstention, Inapplicable
from skcluster.metrics.indices.candidates import Candidates

Formula: TypeAlias = Callable[[Candidates, int], float]
Rule: TypeAlias = Callable[["Index", Candidates], int]

HIGHER, LOWER = 1, -1


class Index(NamedTuple):
    formula: Formula
    better: int  # between partitions with the same k
    rule: Rule | None  # None if it is only plotted
    refits: bool = False  # the formula needs other partitions than the one judged
    at_one: bool = False  # it has a value for a single cluster
    weighs: bool = False  # it allows for the rows' weights

    @property
    def needs_neighbors(self) -> bool:
        """Whether its pick needs the partitions with one cluster more or fewer."""
        return self.refits or self.rule in (largest_jump, sharpest_bend)

    def value_at(self, candidates: Candidates, k: int) -> float:
        if candidates.space.weights is not None and not self.weighs:
            raise Inapplicable("cannot weigh rows")
        if candidates.labels_at(k).max() == 0 and not self.at_one:
            raise Abstention("needs at least two clusters")
        with np.errstate(all="ignore"):
            value = float(self.formula(candidates, k))
        if np.isnan(value):
            raise Abstention(f"divides zero by zero at k={k}")
        return value


def highest(score: Callable[[int], float], ks: list[int]) -> int:
    """The k of the highest score, among those that have one."""
    scores, reasons = {}, []
    for k in ks:
        try:
            scores[k] = score(k)
        except Abstention as reason:
            reasons.append(reason)
    scores = {k: value for k, value in scores.items() if not np.isnan(value)}
    if not scores:
        raise reasons[-1] if reasons else Abstention("needs a longer range of k")
    return max(scores, key=scores.__getitem__)


def best(index: Index, candidates: Candidates) -> int:
    return highest(lambda k: index.better * index.value_at(candidates, k), candidates.ks)


def largest_jump(index: Index, candidates: Candidates) -> int:
    def jump(k: int) -> float:
        return abs(index.value_at(candidates, k) - index.value_at(candidates, k - 1))

    return highest(jump, candidates.ks[1:])


def sharpest_bend(index: Index, candidates: Candidates) -> int:
    """The largest second difference of a falling index, or the least of a rising one."""

    def bend(k: int) -> float:
        before, here, after = (index.value_at(candidates, near) for near in (k - 1, k, k + 1))
        return -index.better * ((after - here) - (here - before))

    return highest(bend, candidates.ks[1:-1])


def first(passes: Callable[[Candidates, int, float], bool], offset: int = 0) -> Rule:
    """The rule that picks ``offset`` from the first k whose value passes a test."""

    def rule(index: Index, candidates: Candidates) -> int:
        highest(lambda k: index.value_at(candidates, k), candidates.ks)  # or says why it has none
        for k in candidates.ks:
            with suppress(Abstention), np.errstate(all="ignore"):
                if passes(candidates, k, index.value_at(candidates, k)):
                    return k + offset
        raise Abstention("finds no k in the range that passes its test")

    return rule
