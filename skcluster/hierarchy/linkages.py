"""The linkages: how far a merged cluster is from another.

Lance and Williams (1967), "A general theory of classificatory sorting strategies". Each formula
keeps the order of operations of R's ``hclust``; the textbook form changes trees that have ties.
"""

from typing import NamedTuple

from skcluster._runtime.jit import inlined

SINGLE, COMPLETE, AVERAGE, MCQUITTY, FLEXIBLE, WARD, CENTROID, MEDIAN = range(8)


class Linkage(NamedTuple):
    formula: int
    squared: bool = False  # the formula works on squares, and the heights are their roots
    beta: float = 0.0  # of the flexible formula
    as_repeats: bool = False  # members are repeats of a row; hclust only starts its sizes at them


LINKAGES = {
    "single": Linkage(SINGLE),
    "complete": Linkage(COMPLETE),
    "average": Linkage(AVERAGE),
    "mcquitty": Linkage(MCQUITTY),
    "weighted": Linkage(MCQUITTY),
    "flexible": Linkage(FLEXIBLE),
    "ward": Linkage(WARD, squared=True, as_repeats=True),
    "ward.D2": Linkage(WARD, squared=True),
    "ward.D": Linkage(WARD),
    "centroid": Linkage(CENTROID, squared=True),
    "centroid.D": Linkage(CENTROID),
    "median": Linkage(MEDIAN, squared=True),
    "median.D": Linkage(MEDIAN),
}


@inlined
def merged_dissimilarity(
    linkage: Linkage, d_ik: float, d_jk: float, d_ij: float, n_i: float, n_j: float, n_k: float
) -> float:
    """The dissimilarity from the union of clusters i and j, of sizes n_i and n_j, to cluster k."""
    if linkage.formula == SINGLE:
        return min(d_ik, d_jk)
    if linkage.formula == COMPLETE:
        return max(d_ik, d_jk)
    if linkage.formula == AVERAGE:
        return (n_i * d_ik + n_j * d_jk) / (n_i + n_j)
    if linkage.formula == MCQUITTY:
        return (d_ik + d_jk) / 2
    if linkage.formula == FLEXIBLE:
        alpha = (1 - linkage.beta) / 2
        return alpha * d_ik + alpha * d_jk + linkage.beta * d_ij
    if linkage.formula == WARD:
        return ((n_i + n_k) * d_ik + (n_j + n_k) * d_jk - n_k * d_ij) / (n_i + n_j + n_k)
    if linkage.formula == CENTROID:
        return (n_i * d_ik + n_j * d_jk - n_i * n_j * d_ij / (n_i + n_j)) / (n_i + n_j)
    return ((d_ik + d_jk) - d_ij / 2) / 2
