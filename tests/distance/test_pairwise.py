import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.spatial.distance import cdist, pdist, squareform

from skcluster import PairwiseDistance
from skcluster.distance.pairwise import METRICS
from tests.r import r_cases

SPARSE_METRICS = [name for name, metric in METRICS.items() if metric.takes_sparse]


def condensed(table, **params):
    return squareform(PairwiseDistance(**params).fit_transform(table), checks=False)


@pytest.fixture
def counts(rng):
    """More rows than a block and more columns than a word, with zeros, ties and a repeat."""
    rows = rng.poisson(0.8, (300, 70)) * rng.choice([-0.1, 0.3], (300, 70))
    rows[290] = rows[3]
    return rows


@r_cases("dist")
def test_equals_r_to_the_bit(table, params, expected):
    tolerance = 1e-14 if "p" in params else 0  # libraries round powers differently
    repeats = pdist(table.fillna(np.pi)) == 0  # at 0 here, also where R has nothing to compare
    assert_allclose(condensed(table, **params), np.where(repeats, 0, expected["d"]), rtol=tolerance)


@r_cases("correlation")
def test_correlations_equal_r(table, params, expected):
    repeats = pdist(table.fillna(np.pi)) == 0
    assert_allclose(condensed(table, **params), np.where(repeats, 0, expected["d"]), atol=1e-14)


@pytest.mark.parametrize("metric", ["cosine", "pearson", "spearman", "kendall", "hamming"])
def test_incomplete_rows_are_compared_on_the_columns_that_they_share(metric, counts, rng):
    rows = np.where(rng.random(counts.shape) < 0.3 * (np.arange(300) % 2)[:, None], np.nan, counts)
    matrix = PairwiseDistance(metric).fit_transform(rows)
    for i, j in rng.integers(300, size=(60, 2)):
        shared = rows[[i, j]][:, ~np.isnan(rows[i] + rows[j])]
        assert matrix[i, j] == pytest.approx(condensed(shared, metric=metric)[0], abs=1e-13)
    assert_array_equal(PairwiseDistance(metric).fit(rows).transform(rows), matrix)
    assert_array_equal(matrix[::2, ::2], PairwiseDistance(metric).fit_transform(rows[::2]))


@pytest.mark.parametrize("unit", [1e-170, 1e-3, 1e3, 1e170])
@pytest.mark.parametrize("p", [3, 200])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_power_neither_underflows_nor_overflows(unit, p, form):
    rows = np.array([[0, 0], [1, 1], [0, 3.0]])
    expected = [2 ** (1 / p), 3, 2 * (1 + 0.5**p) ** (1 / p)]
    assert_allclose(condensed(form(rows * unit), metric="minkowski", p=p) / unit, expected)


@pytest.mark.parametrize(
    "metric",
    [
        "euclidean",
        "sqeuclidean",
        "cityblock",
        "chebyshev",
        "cosine",
        "correlation",
        "braycurtis",
        "hamming",
    ],
)
def test_equals_scipy(metric, counts):
    ours = PairwiseDistance(metric).fit(counts).transform(counts[:20] + 1)
    assert_allclose(ours, cdist(counts[:20] + 1, counts, metric), atol=1e-13)


def test_kendall_equals_scipy(counts):
    expected = [1 - stats.kendalltau(counts[0], row).statistic for row in counts]
    ours = PairwiseDistance("kendall").fit(counts).transform(counts[:1])
    assert_allclose(ours[0], expected, atol=1e-14)


@pytest.mark.parametrize("metric", ["matching", "jaccard", "rogerstanimoto", "dice"])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_binary_coefficients_use_the_shared_columns(metric, missing, counts, rng):
    counts[rng.random(counts.shape) < missing] = np.nan
    ours = PairwiseDistance(metric).fit_transform(counts)[0]
    for distance, row in zip(ours, counts, strict=True):
        shared = ~np.isnan(counts[0] + row)
        pair = [counts[0, shared] != 0], [row[shared] != 0]
        assert distance == pytest.approx(cdist(*pair, metric.replace("matching", "hamming"))[0, 0])


@pytest.mark.parametrize("metric", [name for name, each in METRICS.items() if each.convert is None])
@pytest.mark.parametrize("missing", [0, 0.02])
def test_symmetric_zero_on_repeats_and_blind_to_the_batch(metric, missing, counts, rng):
    counts = counts[:, :13]
    counts[rng.random(counts.shape) < missing] = np.nan
    counts[[290, 7, 280, 8, 281]] = [
        counts[3],
        *[[0] * 13] * 2,
        *[[np.nan if missing else 1] * 13] * 2,
    ]
    distance = PairwiseDistance(metric, p=3)
    matrix = distance.fit_transform(counts)
    assert_array_equal(matrix, matrix.T)
    assert_array_equal(distance.transform(counts), matrix)
    assert_array_equal(distance.transform(counts[[260]]), matrix[[260]])
    assert not np.diagonal(matrix).any() and not matrix[[3, 7, 8], [290, 280, 281]].any()
    assert np.isnan(matrix[8, 0]) or not missing


@pytest.mark.parametrize("metric", SPARSE_METRICS)
def test_sparse_rows_give_the_same_bits(metric, counts):
    counts[[7, 280]] = 0
    distance = PairwiseDistance(metric, p=3)
    dense = distance.fit_transform(counts)
    assert_array_equal(distance.transform(sparse.csr_matrix(counts[:9])), dense[:9])
    assert_array_equal(distance.fit_transform(sparse.coo_array(counts)), dense)
    assert_array_equal(distance.transform(counts[:9]), dense[:9])


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "dice"])
def test_sparse_rows_stay_sparse(metric):
    rows = sparse.random_array((5000, 3_000_000), density=2e-6, rng=0).tocsr()  # 120 GB if dense
    distances = PairwiseDistance(metric).fit(rows).transform(rows[[4500]])
    assert distances[0, 4500] == 0 < np.nanmedian(distances)


def test_a_messy_sparse_matrix_is_read_right_and_left_alone():
    rows = sparse.csr_array(([1.0, 2, 3, 0], [1, 0, 1, 0], [0, 3, 4]), shape=(2, 2))
    assert PairwiseDistance("manhattan").fit_transform(rows)[0, 1] == 6
    assert rows.indices.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("metric", ["cosine", "pearson"])
@pytest.mark.parametrize("factor", [1e-300, 1e300])
def test_angles_ignore_extreme_units(metric, factor, counts):
    assert_allclose(condensed(counts * factor, metric=metric), condensed(counts, metric=metric))


def test_a_constant_row_has_no_correlation():
    assert np.isnan(condensed([[0.1] * 3, [1, 2, 4], [0.7] * 3], metric="pearson")).all()


@pytest.mark.parametrize(
    ("params", "rows", "message"),
    [
        ({"metric": "gower"}, [[0]], "metric must be one of"),
        ({"metric": "minkowski", "p": 0}, [[0]], "p must be"),
        ({}, [[0, 1], [0, 1e200]], "column 1, row 1 would overflow"),
        ({}, [[1, 0], [1, 1e-170]], "Column 1 spans only 1e-170.*underflow"),
        ({"metric": "pearson"}, sparse.eye(3), "does not take sparse"),
        ({}, sparse.csr_array([[0, np.nan]]), "NaN or infinity at column 1, row 0"),
        ({}, pd.DataFrame({"x": [1], "town": ["Oslo"]}), "'town'.*gower"),
    ],
)
def test_bad_input(params, rows, message):
    with pytest.raises(ValueError, match=message):
        PairwiseDistance(**params).fit(rows)
