"""The linkages: how far a merged cluster is from another.

Lance and Williams (1967), "A general theory of classificatory sorting strategies". Each formula
keeps the order of operations of R's ``hclust``; the textbook form changes trees that have ties.
"""

from typing import Any, NamedTuple

from skcluster._runtime.arrays import Floats
from skcluster._runtime.jit import inlined
from skcluster._runtime.lanes import load, maximum, minimum, store

SINGLE, COMPLETE, AVERAGE, MCQUITTY, FLEXIBLE, WARD, CENTROID, MEDIAN = range(8)

#: Those under which a merge may bring a cluster closer, or the order of merges changes a height.
ORDER_MATTERS = FLEXIBLE, CENTROID, MEDIAN

#: Dissimilarities that differ by a smaller share may be equal but for rounding.
TIE = 1e-11

_LANES = 8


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
    "flexible": Linkage(FLEXIBLE, as_repeats=True),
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
    linkage: Linkage, d_ik: Any, d_jk: Any, d_ij: Any, n_i: Any, n_j: Any, n_k: Any
) -> Any:
    """The dissimilarity from the union of clusters i and j, of sizes n_i and n_j, to cluster k.

    Any of them may be lanes.
    """
    if linkage.formula == SINGLE:
        return minimum(d_ik, d_jk)
    if linkage.formula == COMPLETE:
        return maximum(d_ik, d_jk)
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


@inlined
def merge_rows(
    linkage: Linkage,
    from_i: Floats,
    from_j: Floats,
    d_ij: float,
    n_i: float,
    n_j: float,
    sizes: Floats,
    out: Floats,
) -> None:
    """The same for a run of clusters with these ``sizes``. ``out`` may be either row."""
    whole = len(sizes) - len(sizes) % _LANES
    for c in range(0, whole, _LANES):
        d_ik, d_jk, n_k = load(from_i, c, _LANES), load(from_j, c, _LANES), load(sizes, c, _LANES)
        store(out, c, merged_dissimilarity(linkage, d_ik, d_jk, d_ij, n_i, n_j, n_k))
    for c in range(whole, len(sizes)):
        out[c] = merged_dissimilarity(linkage, from_i[c], from_j[c], d_ij, n_i, n_j, sizes[c])
