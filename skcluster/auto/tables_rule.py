"""Rank partitions of a table by how far the other candidates agree with them."""

from itertools import combinations

import numpy as np
import pandas as pd

from skcluster._runtime.arrays import Floats, Integers
from skcluster.auto.candidates import Candidate
from skcluster.auto.measures import Points, agreement
from skcluster.auto.sample import MOST_COLUMNS_OF_SHAPES, Sample
from skcluster.auto.structure import compare_with_one_cluster, verdict
from skcluster.metrics.contingency import crosstab

_SHARPNESS = 10  # a merit 7% short of the best halves a candidate's vote
_MOST_CUT = 0.01  # of a cluster's links, if there is empty space round it
_FEWEST_IN_A_CLUSTER = 20  # a smaller one cuts no link by chance
_NESTED = 0.99
_FEWEST_TO_TEST = 200  # in fewer rows, the test of structure misses groups that touch


def measure(points: Points, candidates: list[Candidate]) -> pd.DataFrame:
    agreements = np.eye(len(candidates))
    for a, b in combinations(range(len(candidates)), 2):
        agreements[a, b] = agreements[b, a] = agreement(candidates[a].labels, candidates[b].labels)
    silhouettes = np.array([points.silhouette(each.labels) for each in candidates])
    is_voter = np.array([each.method != "spectral" for each in candidates])
    separations = np.array([1 - points.crossing(each.labels) for each in candidates])
    merits = silhouettes.clip(min=0) * separations.clip(min=0)
    shortfalls = merits / (merits[is_voter].max() or 1) - 1
    votes = np.exp(_SHARPNESS * shortfalls.clip(max=0)) * is_voter
    return pd.DataFrame(
        {
            "silhouette": silhouettes,
            "separation": separations,
            "support": agreements @ votes / votes.sum(),
            "agreement": agreements @ is_voter / is_voter.sum(),
            "worst_cut": [_cuts_by_cluster(points, each).max() for each in candidates],
        }
    )


def rank(
    table: pd.DataFrame, wanted: int | None, candidates: list[Candidate], sample: Sample
) -> tuple[int, pd.DataFrame]:
    """Return the winner, and the measures with each candidate's ``verdict``."""
    counts = table["n_clusters"]
    voters = table[table["method"] != "spectral"]
    k = wanted or counts[voters["support"].idxmax()]
    best = int(voters["agreement"][counts == k].idxmax())
    verdicts = pd.Series(np.where(counts == k, "less agreement", f"less support than k={k}"))
    verdicts[table["method"] == "spectral"] = "finds no empty space that the winner misses"

    smallest = np.array([np.bincount(each.labels).min() for each in candidates])
    is_large = smallest >= _FEWEST_IN_A_CLUSTER
    apart = table[(table["worst_cut"] < _MOST_CUT) & is_large & (counts == (wanted or counts))]
    if sample.may_have_empty_space and len(apart):
        finest = int(
            apart.sort_values(["n_clusters", "worst_cut"], ascending=[False, True]).index[0]
        )
        labels, parts = candidates[best].labels, candidates[finest].labels
        cells = crosstab(labels, parts)
        if cells.max(axis=1).sum() < _NESTED * cells.sum():
            verdicts[best] = "a cluster spans empty space"
            best = finest
        elif counts[finest] < k and _only_slices(sample, labels, parts):
            verdicts[best] = "it slices a well-separated cluster"
            best = finest
    return best, table.assign(verdict=verdicts)


def _only_slices(sample: Sample, labels: Integers, parts: Integers) -> bool:
    """Whether ``labels`` find nothing more within ``parts`` that have space between them."""
    if sample.points.rows.shape[1] <= MOST_COLUMNS_OF_SHAPES:  # any further empty space would show
        return True
    for rows in (np.flatnonzero(parts == part) for part in range(parts.max() + 1)):
        _, slices, sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
        if sizes.max() < _NESTED * len(rows) and (
            len(rows) < _FEWEST_TO_TEST
            or verdict(compare_with_one_cluster(sample.take(rows), slices, 0)) != "none"
        ):
            return False
    return True


def _cuts_by_cluster(points: Points, candidate: Candidate) -> Floats:
    labels = candidate.labels
    return np.bincount(labels, points.cuts(labels)) / np.bincount(labels)
