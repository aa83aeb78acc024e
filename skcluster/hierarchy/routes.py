"""Choose the fastest exact way to agglomerate some dissimilarities."""

import math
from dataclasses import replace

import numpy as np

from skcluster._core.dissimilarities import USE_A_SAMPLE, Dissimilarities, require_room
from skcluster._core.numeric import origin_for
from skcluster._neighbors import boruvka, points_for_tree, prim
from skcluster._neighbors.merges import Merges
from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.memory import fits
from skcluster._runtime.progress import SILENT, Progress
from skcluster._table import Table
from skcluster._table.counts import as_counts
from skcluster.distance import Distance
from skcluster.distance.repeats import first_rows, may_repeat_often
from skcluster.distance.resolve import is_precomputed
from skcluster.distance.source import Source, nearest_columns
from skcluster.distance.tiles import is_wide
from skcluster.hierarchy import centers, stored
from skcluster.hierarchy.linkages import FLEXIBLE, SINGLE, TIE, WARD, Linkage

_MOST_CLASSIC_ROWS = 5000
_FEWEST_ROWS_IN_ROUNDS = 1000  # fewer merge as fast one by one, and then to R's last bit
_ROWS_AT_A_GLANCE = 4
_FEWEST_ROWS_PER_COLUMN = 32
_LEAST_HEIGHT = 1e-4  # of the largest coordinate; the centres' rounding then stays below TIE
_MOST_OF_MEMORY = 0.5  # for a matrix that only saves time
_WITHOUT_MATRIX = (
    f"{USE_A_SAMPLE} With algorithm='auto', single linkage needs no matrix. Nor do the ward, "
    "centroid and median linkages, under Euclidean distance without missing values."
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
    sizes = rows.weights_or_ones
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
    if linkage.formula == FLEXIBLE and rows.weights is not None:  # only repeats count in it
        sizes = as_counts(sizes)
        rows = replace(rows, weights=sizes)
    if rows.source.as_points:  # some of its routes see no block
        rows.undefined.farthest()
    ties_as_r = classic or len(rows) <= _MOST_CLASSIC_ROWS
    as_hclust = linkage.formula == WARD and not linkage.as_repeats and rows.weights is not None
    if ties_as_r and not classic and (untied := _if_untied(rows, linkage)) is not None:
        progress.update(len(untied.heights))
        return untied
    if ties_as_r or as_hclust:
        return _on_matrix(rows, linkage, progress, ties_as_r=ties_as_r)

    # Identical rows merge first, at height 0, and go on as one. A given matrix gains nothing.
    numbers = np.arange(len(rows)) if is_precomputed(rows.distance) else rows.source.number_rows()
    firsts, totals = first_rows(numbers), np.bincount(numbers, sizes).astype(np.float64)
    merges = _merge_distinct(rows.take(firsts), totals, linkage, progress)
    copies = np.delete(np.arange(len(rows)), firsts)
    return _after_copies(
        np.column_stack([firsts[numbers[copies]], copies]), firsts, merges, progress
    )


def _on_matrix(
    rows: Dissimilarities, linkage: Linkage, progress: Progress, *, ties_as_r: bool
) -> Merges:
    matrix, sizes = rows.condensed(_WITHOUT_MATRIX), rows.weights_or_ones.copy()
    repeats = sizes if linkage.as_repeats else None
    return stored.agglomerate(
        matrix, sizes, linkage, rows.n_jobs, progress, ties_as_r=ties_as_r, repeats=repeats
    )


def _if_untied(rows: Dissimilarities, linkage: Linkage) -> Merges | None:
    """The tree by a faster route, if no tie arises on the way. It is then the only possible one."""
    if len(rows) < _FEWEST_ROWS_IN_ROUNDS or linkage.formula not in (SINGLE, WARD):
        return None
    glance = rows.streamed().block(slice(0, _ROWS_AT_A_GLANCE), slice(_ROWS_AT_A_GLANCE, len(rows)))
    if not (np.diff(np.sort(glance, axis=None)) > 0).all():  # as in most rounded data
        return None
    merges: Merges | None
    if linkage.formula == SINGLE:
        merges = _spanning_tree(rows, SILENT)
    elif (merges := _ward_if_untied(rows, linkage)) is None:
        return None
    is_untied = (merges.heights[1:] > merges.heights[:-1] * (1 + TIE)).all()
    return merges if is_untied else None


def _ward_if_untied(rows: Dissimilarities, linkage: Linkage) -> Merges | None:
    """Ward's tree from the clusters' centres, where their rounding cannot hide a tie."""
    if not (linkage.squared and rows.weights is None and points_for_tree(rows.source)):
        return None
    if (points := _long_points(rows.source)) is None:
        return None
    points, sizes = points - origin_for(points), np.ones(len(rows))
    try:
        merges = centers.agglomerate(points, sizes, WARD, rows.n_jobs, SILENT, refuses_ties=True)
    except centers.PossibleTie:
        return None
    return merges if merges.heights[0] > _LEAST_HEIGHT * np.abs(points).max() else None


def _spanning_tree(rows: Dissimilarities, progress: Progress) -> Merges:
    if points := points_for_tree(rows.source):
        return boruvka.span(points, rows.n_jobs, progress)
    return prim.span(rows.defined(), rows.n_jobs, progress)


def _after_copies(pairs: Integers, others: Integers, merges: Merges, progress: Progress) -> Merges:
    """Join some pairs at height 0, and then make the ``merges`` among the rows at ``others``."""
    progress.update(len(pairs))
    return Merges(
        np.vstack([pairs, others[merges.rows]]), np.append(np.zeros(len(pairs)), merges.heights)
    )


def _merge_distinct(
    rows: Dissimilarities, sizes: Floats, linkage: Linkage, progress: Progress
) -> Merges:
    source, n_jobs = rows.source, rows.n_jobs
    if linkage.formula == SINGLE:
        return _spanning_tree(rows, progress)
    if linkage.squared and (points := _long_points(source)) is not None:
        return centers.agglomerate(
            points - origin_for(points), sizes, linkage.formula, n_jobs, progress
        )
    matrix = rows.condensed(_WITHOUT_MATRIX)
    return stored.agglomerate(
        matrix, sizes, linkage, n_jobs, progress, ties_as_r=False, repeats=sizes.copy()
    )


def _long_points(source: Source) -> Floats | None:
    """Dense Euclidean points, unless so wide that the matrix is faster, and there is room."""
    points = source.coordinates and source.coordinates[0]
    if not isinstance(points, np.ndarray):
        return None
    if is_wide(points) and fits(4 * len(points) ** 2, share=_MOST_OF_MEMORY):
        return None
    return points if len(points) > _FEWEST_ROWS_PER_COLUMN * points.shape[1] else None
