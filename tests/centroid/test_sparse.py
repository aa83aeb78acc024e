import tracemalloc

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skcluster import FuzzyCMeans, KMeansR
from tests.benchmarks.workloads import documents, mixed

MODELS = [
    *(KMeansR(9, algorithm=name, n_init=2) for name in ("hartigan-wong", "lloyd", "macqueen")),
    KMeansR(3, init="random"),
    FuzzyCMeans(3, m=1.2, n_init=1),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


@pytest.fixture
def rows(rng):
    """With both signs, a row of zeros and some repeats."""
    dense = rng.normal(size=(400, 30)) * (rng.random((400, 30)) < 0.2)
    dense[np.arange(400), np.arange(400) % 3] += 3
    dense[5], dense[390:] = 0, dense[:10]
    return dense


@each_model
@pytest.mark.parametrize("far", [0, 1e9])
def test_sparse_rows_give_what_dense_ones_do(model, far, rows, rng):
    rows[::2, 29] += far  # dot products lose every digit of the distances within that half
    weights, model = rng.integers(4, size=len(rows)), model.set_params(random_state=0)
    dense, from_sparse = (
        clone(model).fit(form(rows), sample_weight=weights)
        for form in (np.asarray, sparse.csc_matrix)
    )
    assert_array_equal(from_sparse.labels_, dense.labels_)
    assert_allclose(from_sparse.summary(), dense.summary(), rtol=1e-6)
    assert_allclose(from_sparse.cluster_centers_, dense.cluster_centers_, rtol=1e-6, atol=1e-6)
    for fitted in dense, from_sparse:
        new = sparse.coo_array(rows)
        assert_array_equal(fitted.predict(new), dense.predict(rows))
        assert_allclose(fitted.transform(new), dense.transform(rows), rtol=1e-6)
        assert fitted.score(new) == pytest.approx(dense.score(rows))


def test_memberships_of_sparse_rows(rows):
    model = FuzzyCMeans(3, random_state=0).fit(sparse.csr_array(rows))
    assert_allclose(model.predict_proba(sparse.csr_array(rows)), model.membership_)
    assert_allclose(model.predict_proba(rows), model.membership_)
    with pytest.raises(ValueError, match="toarray"):
        model.fit(narrow := sparse.csr_array(rows[:, :3])).predict_proba(narrow)


def test_a_model_of_timestamps_takes_sparse_rows(rows):
    rows[:, 29] += 1.7e9
    model = KMeansR(3, random_state=0).fit(rows)
    assert_array_equal(model.predict(sparse.csr_array(rows)), model.labels_)


@pytest.mark.parametrize(
    "model", [KMeansR(4, n_init=1), FuzzyCMeans(2, m=1.05, n_init=1, tol=1e-3)], ids=repr
)
@pytest.mark.filterwarnings("ignore:.*collapsed")
def test_nothing_is_made_dense(model):
    rows = documents(4000, topics=4)
    model.set_params(random_state=0).fit(rows[:50]).score(rows[:50])  # compiles
    tracemalloc.start()
    model.fit(rows).score(rows), model.transform(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * rows.shape[0] * rows.shape[1] / 20


@pytest.mark.slow
def test_centres_that_cannot_fit_are_refused():
    with pytest.raises(MemoryError, match="dense centres of 10,000,000 columns"):
        KMeansR(5000).fit(sparse.eye(6000, 10**7, format="csr"))


@pytest.mark.parametrize("estimator", [KMeansR, FuzzyCMeans])
def test_after_a_one_hot_step(estimator):
    table = mixed(300, numeric=2, k=3)
    encoder = make_column_transformer(
        (StandardScaler(), ["x0", "x1"]), remainder=OneHotEncoder(), sparse_threshold=1
    )
    model = make_pipeline(encoder, estimator(3, random_state=0)).fit(table)
    dense = estimator(3, random_state=0).fit(encoder.transform(table).toarray())
    assert_array_equal(model.predict(table), dense.labels_)


@pytest.mark.parametrize("model", [KMeansR(3, algorithm="lloyd"), FuzzyCMeans(3, m=1.2)], ids=repr)
def test_sparse_partitions(model, rows):
    model.set_params(init=rows[:3])
    lazy = da.from_array(rows, (150, 30)).map_blocks(sparse.csr_matrix)
    assert_array_equal(clone(model).fit(lazy).labels_, model.fit(rows).labels_)
