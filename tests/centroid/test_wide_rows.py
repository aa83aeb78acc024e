"""The bounds that speed up long tables of wide rows change no label."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from skcluster import FuzzyCMeans, KMeansR, OrderedPartition
from skcluster.centroid import bounds
from skcluster.distance import tiles
from tests.awkward_rows import AWKWARD
from tests.benchmarks.workloads import embeddings, starts
from tests.spying import count_calls

TABLES = AWKWARD | {"embeddings": embeddings}
each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def plain_and_bounded(monkeypatch, X, k, **params):
    model = KMeansR(k, init=starts(X, k), **params)
    plain = model.fit(X).labels_, model.n_iter_, model.inertia_
    monkeypatch.setattr(tiles, "MOST_ROWS_AS_IN_R", 1)
    assert_array_equal(model.fit(X).labels_, plain[0])
    assert (model.n_iter_, model.inertia_) == pytest.approx(plain[1:], rel=1e-12)


@pytest.mark.slow
@each_dtype
@pytest.mark.parametrize("name", ["embeddings", "999999999 later"])
def test_hartigan_wong_takes_the_same_path(name, dtype, monkeypatch, rng):
    X, calls = TABLES[name](3300, 40), count_calls(monkeypatch, bounds, "_fill_bounds")
    plain_and_bounded(monkeypatch, (X + 1e-3 * rng.normal(size=X.shape)).astype(dtype), 21)
    assert calls


@each_dtype
@pytest.mark.parametrize("name", TABLES)
def test_lloyd_gives_wide_rows_their_nearest_centres(name, dtype):
    X = TABLES[name](1200, 200).astype(dtype)
    model = KMeansR(40, algorithm="lloyd", init=starts(X, 40)).fit(X)
    distances = cdist(X, model._centers + model._origin, "sqeuclidean")
    assert_allclose(distances[np.arange(len(X)), model.labels_], distances.min(axis=1), rtol=1e-9)


@each_dtype
def test_the_default_start_is_as_good(dtype, monkeypatch):
    X = embeddings(1500, 40, topics=12).astype(dtype)
    plain = KMeansR(12, random_state=0).fit(X).inertia_
    monkeypatch.setattr(tiles, "MOST_ROWS_AS_IN_R", 1)
    assert KMeansR(12, random_state=0).fit(X).inertia_ == pytest.approx(plain, rel=1e-3)


@each_dtype
@pytest.mark.parametrize("name", AWKWARD)
def test_predict_through_the_screen(name, dtype):
    X = AWKWARD[name](9000, 12).astype(dtype)
    centers = X[200:240] + 0.5
    model = KMeansR(40, init=centers).fit(centers)
    squares = np.square(X[:, None].astype(float) - centers).cumsum(axis=2)[..., -1]
    assert_array_equal(model.predict(X), squares.argmin(axis=1))


@pytest.mark.parametrize(
    ("cell", "message"), [(np.nan, "missing"), (np.inf, "infinity"), (1e300, "overflow")]
)
def test_predict_still_names_a_bad_cell_among_many_rows(cell, message, rng):
    X = rng.normal(size=(40_000, 8))
    model, X[31_234, 5] = KMeansR(8, n_init=1).fit(X[:99]), cell
    with pytest.raises(ValueError, match=message) as error:
        model.predict(X)
    assert "column 5, row 31234" in str(error.value)


@each_dtype
def test_c_means_ends_at_a_fixed_point(dtype):
    X = embeddings(700, 45, topics=5).astype(dtype)
    model = FuzzyCMeans(5, m=1.25, tol=1e-14, random_state=0).fit(X)
    weights = model.membership_**1.25
    centers = weights.T @ X / weights.sum(axis=0)[:, None]
    inverses = cdist(X, centers, "sqeuclidean") ** -4
    assert_allclose(model.membership_, inverses / inverses.sum(axis=1, keepdims=True), atol=1e-5)


def test_a_model_does_not_share_the_user_s_rows(rng):
    X = rng.normal(size=(50, 3))
    model, new = OrderedPartition(4).fit(X), X.copy()
    X[:] = 0
    assert_array_equal(model.predict(new), model.labels_)
