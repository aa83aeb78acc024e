"""Neighbour search on any source, in linear memory. Every route gives the same answers."""

from skcluster.distance.neighbors.base import Among, Neighbors
from skcluster.distance.neighbors.streamed import StreamedNeighbors
from skcluster.distance.neighbors.tree_search import TreeNeighbors
from skcluster.distance.source import Source
from skcluster.distance.vector_sources import MinkowskiSource

__all__ = ["Among", "Neighbors", "neighbors_of"]

_MOST_TREE_COLUMNS = 12  # beyond, boxes prune too little
_FEWEST_TREE_QUERIES = 256  # fewer do not repay building the tree


def neighbors_of(source: Source, n_jobs: int | None, verbose: int = 0) -> Neighbors:
    """Search a kd-tree if the rows are points in few dimensions, else stream the blocks."""
    if (
        isinstance(source, MinkowskiSource)
        and source.is_plain
        and source.right.shape[1] <= _MOST_TREE_COLUMNS
        and source.shape[0] >= _FEWEST_TREE_QUERIES
    ):
        return TreeNeighbors(source, n_jobs, verbose)
    return StreamedNeighbors(source, n_jobs, verbose)
