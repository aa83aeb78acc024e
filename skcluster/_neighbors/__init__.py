"""Neighbour search on any source, in linear memory. Every route gives the same answers."""

from skcluster._neighbors.base import Among, Neighbors
from skcluster._neighbors.graph import GraphNeighbors
from skcluster._neighbors.screened import ScreenedNeighbors, vectors_to_screen
from skcluster._neighbors.streamed import StreamedNeighbors
from skcluster._neighbors.tree_search import TreeNeighbors
from skcluster._runtime.arrays import Integers
from skcluster.distance.source import Source, nearest_columns
from skcluster.distance.vector_sources import MinkowskiSource

__all__ = ["Among", "Neighbors", "nearest_rows", "neighbors_of", "points_for_tree"]

_MOST_TREE_COLUMNS = 12  # beyond, boxes prune too little
_FEWEST_TREE_QUERIES = 256  # fewer do not repay building the tree
_FEWEST_SCREENED_QUERIES = 256  # fewer do not repay converting the rows
_FEWEST_TREE_ROWS = 4096  # fewer are scanned as fast


def points_for_tree(source: Source) -> MinkowskiSource | None:
    """The source as points, if they have few enough dimensions for a kd-tree."""
    points = source.as_points
    return points if points and points.right.shape[1] <= _MOST_TREE_COLUMNS else None


def neighbors_of(source: Source, n_jobs: int | None, verbose: int = 0) -> Neighbors:
    """Search a kd-tree where it suits, else stream the blocks."""
    if source.graph is not None:
        return GraphNeighbors(source, n_jobs, verbose)
    if source.shape[0] >= _FEWEST_TREE_QUERIES and (points := points_for_tree(source)):
        return TreeNeighbors(points, n_jobs, verbose)
    if source.shape[0] >= _FEWEST_SCREENED_QUERIES and (vectors := vectors_to_screen(source)):
        return ScreenedNeighbors(source, vectors, n_jobs, verbose)
    return StreamedNeighbors(source, n_jobs, verbose)


def nearest_rows(source: Source, n_jobs: int | None) -> Integers:
    """Find each row's nearest training row, the first on ties. NaN is infinitely far."""
    n_queries, n_samples = source.shape
    is_long = n_queries >= _FEWEST_TREE_QUERIES and n_samples >= _FEWEST_TREE_ROWS
    if is_long and (points := points_for_tree(source)):
        return TreeNeighbors(points, n_jobs).nearest()
    return nearest_columns(source, n_jobs)[0]
