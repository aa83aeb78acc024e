import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from skcluster._neighbors import prim
from skcluster._runtime.progress import SILENT
from tests.awkward_rows import TIED
from tests.neighbors.matrix_source import MatrixSource


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(prim, "_SIDE", 19)
    monkeypatch.setattr(prim, "_SQUARES_AT_ONCE", 4)


def assert_spans(ends):
    graph = coo_array((np.ones(len(ends)), ends.T), (len(ends) + 1, len(ends) + 1))
    assert connected_components(graph, directed=False)[0] == 1


def naive_edges(matrix, cores):
    """Of all edges that leave the tree, take the shortest, then the densest, then the first."""
    inside, edges = [0], []
    while len(inside) < len(matrix):
        length, lesser_core, joining, _ = min(
            (max(matrix[i, j], cores[i], cores[j]), min(cores[i], cores[j]), j, turn)
            for turn, i in enumerate(inside)
            for j in set(range(len(matrix))) - set(inside)
        )
        edges.append((length, lesser_core))
        inside.append(joining)
    return sorted(edges)


@pytest.mark.parametrize("name", TIED)
def test_a_row_joins_the_densest_of_the_equally_reachable(name):
    X = TIED[name](70, 2)
    matrix = cdist(X, X)
    cores = np.sort(matrix)[:, 6]
    ends, lengths = prim.span(MatrixSource(matrix), 2, SILENT, core_distances=cores)
    assert_spans(ends)
    assert_array_equal(lengths, np.maximum(matrix[*ends.T], cores[ends].max(axis=1)))
    assert list(zip(lengths, cores[ends].min(axis=1), strict=True)) == naive_edges(matrix, cores)


@pytest.mark.parametrize("cores", [None, np.linspace(0, 3, 70)], ids=["plain", "mutual"])
def test_nan_is_infinitely_far(cores, rng):
    X, island = TIED["grid"](70, 2), rng.integers(4, size=70)
    matrix = np.where(island[:, None] == island, cdist(X, X), np.inf)
    with_nan, with_inf = (
        prim.span(MatrixSource(np.where(matrix < np.inf, matrix, far)), 2, SILENT, cores)
        for far in (np.nan, np.inf)
    )
    assert_array_equal(with_nan.rows, with_inf.rows)
    assert_spans(with_nan.rows)
    expected = naive_edges(matrix, np.zeros(70) if cores is None else cores)
    assert_array_equal(with_nan.heights, [edge[0] for edge in expected])
