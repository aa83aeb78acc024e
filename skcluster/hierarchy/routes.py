"""Choose the fastest exact way to agglomerate some dissimilarities."""

import math
from typing import cast

import numpy as np

from skcluster._core.dissimilarities import USE_A_SAMPLE, Dissimilarities, require_room
from skcluster._core.incomplete import nearly_empty
from skcluster._core.numeric import origin_for
from skcluster._neighbors import boruvka, prim, suits_tree
from skcluster._neighbors.merges import Merges, by_height
from skcluster._runtime.arrays import Flags, Floats, Integers
from skcluster._runtime.memory import fits
from skcluster._runtime.progress import Progress
from skcluster._table import Table
from skcluster.distance import Distance
from skcluster.distance.repeats import first_rows, may_repeat_often
from skcluster.distance.resolve import is_precomputed
from skcluster.distance.source import Source, nearest_columns
from skcluster.hierarchy import centers, stored
from skcluster.hierarchy.linkages import SINGLE, WARD, Linkage

_MOST_CLASSIC_ROWS = 5000
_FEWEST_ROWS_PER_COLUMN = 32
_WITHOUT_MATRIX = (
    f"{USE_A_SAMPLE} Single linkage stores none under algorithm='auto', nor do ward, centroid and "
    "median on Euclidean rows without missing values."
)


def check_size(table: Table, distance: Distance, linkage: Linkage, classic: bool) -> None:
    """Refuse now what must fail. The rest is known only once the rows are encoded."""
    n_rows, n_pairs = table.shape[0], math.comb(table.shape[0], 2)
    if not (classic or n_rows <= _MOST_CLASSIC_ROWS or fits(8 * n_pairs)):
        has_points = distance.may_have_coordinates and not table.is_sparse
        if linkage.formula == SINGLE or (linkage.squared and has_points):
            return
        if not is_precomputed(distance) and may_repeat_often(table):
            return
    require_room(n_rows, n_pairs, _WITHOUT_MATRIX)


def agglomerate(
    rows: Dissimilarities, linkage: Linkage, classic: bool, progress: Progress
) -> Merges:
    """All the merges, in order. If ``classic``, or for few rows, ties fall as in ``hclust``."""
    sizes = rows.weights_or_ones.copy()
    if not sizes.all():  # a weightless row joins its nearest other at once, and changes nothing
        counted, places = rows.without_weightless()
        merges, weightless = (
            agglomerate(counted, linkage, classic, progress),
            np.flatnonzero(sizes == 0),
        )
        nearest = nearest_columns(rows.streamed().take(weightless, places), rows.n_jobs)[0]
        return _after_copies(
            np.column_stack([places[nearest], weightless]), places, merges, progress
        )
    if linkage.formula == SINGLE and (is_nearly_empty := nearly_empty(rows.source)).any():
        return _with_leaves(rows, is_nearly_empty, linkage, classic, progress)
    ties_as_r = classic or len(rows) <= _MOST_CLASSIC_ROWS
    as_hclust = linkage.formula == WARD and not linkage.as_repeats and rows.weights is not None
    if ties_as_r or as_hclust:
        matrix, repeats = rows.condensed(_WITHOUT_MATRIX), sizes if linkage.as_repeats else None
        return stored.agglomerate(
            matrix, sizes, linkage, rows.n_jobs, progress, ties_as_r=ties_as_r, repeats=repeats
        )

    rows.require_summable()
    # Identical rows merge first, at height 0, and go on as one. A given matrix gains nothing.
    numbers = np.arange(len(rows)) if is_precomputed(rows.distance) else rows.source.number_rows()
    firsts, totals = first_rows(numbers), np.bincount(numbers, sizes).astype(np.float64)
    counts = totals if linkage.formula == WARD else np.bincount(numbers)
    merges = _merge_distinct(rows.take(firsts), totals, counts, linkage, progress)
    copies = np.delete(np.arange(len(rows)), firsts)
    return _after_copies(
        np.column_stack([firsts[numbers[copies]], copies]), firsts, merges, progress
    )


def _after_copies(pairs: Integers, others: Integers, merges: Merges, progress: Progress) -> Merges:
    """Join some pairs at height 0, and then make the ``merges`` among the rows at ``others``."""
    progress.update(len(pairs))
    return Merges(
        np.vstack([pairs, others[merges.rows]]), np.append(np.zeros(len(pairs)), merges.heights)
    )


def _merge_distinct(
    rows: Dissimilarities, sizes: Floats, repeats: np.ndarray, linkage: Linkage, progress: Progress
) -> Merges:
    source, n_jobs = rows.source, rows.n_jobs
    if linkage.formula == SINGLE and suits_tree(source):
        return boruvka.span(source, n_jobs, progress)
    if linkage.formula == SINGLE:
        edges = prim.span(rows.streamed(), n_jobs, progress)
        rows.warn_of_undefined()
        return edges._replace(heights=np.minimum(edges.heights, rows.farthest))
    if linkage.squared and (points := _long_points(source)) is not None:
        return centers.agglomerate(
            points - origin_for(points), sizes, linkage.formula, n_jobs, progress
        )
    matrix = rows.condensed(_WITHOUT_MATRIX)
    return stored.agglomerate(
        matrix, sizes, linkage, n_jobs, progress, ties_as_r=False, repeats=repeats
    )


def _with_leaves(
    rows: Dissimilarities, is_leaf: Flags, linkage: Linkage, classic: bool, progress: Progress
) -> Merges:
    """Single linkage in which some rows join their nearest other row, and link no two others."""
    leaves, others = np.flatnonzero(is_leaf), np.flatnonzero(~is_leaf)
    spanning = agglomerate(rows.take(others), linkage, classic, progress)
    nearest, heights = nearest_columns(rows.streamed().take(leaves, others), rows.n_jobs)
    progress.update(len(leaves))
    pairs = np.vstack([np.column_stack([leaves, others[nearest]]), others[spanning.rows]])
    return by_height(Merges(pairs, np.append(np.minimum(heights, rows.farthest), spanning.heights)))


def _long_points(source: Source) -> Floats | None:
    """Dense Euclidean points, unless so wide that the matrix is faster and not much larger."""
    points = source.coordinates and source.coordinates[0]
    is_long = (
        isinstance(points, np.ndarray) and len(points) > _FEWEST_ROWS_PER_COLUMN * points.shape[1]
    )
    return cast(Floats, points) if is_long else None
