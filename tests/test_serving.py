"""Compact copies, records, and columns by name."""

import pickle
import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

import skcluster as sk
from skcluster.selection import ClusterCountSearch
from tests.benchmarks.workloads import blobs, mixed
from tests.discovery import ANY_METRIC, CLUSTERERS, make

NUMBERS = pd.DataFrame(blobs(120, 3, 3, spread=5), [f"secret{i}" for i in range(120)], list("xyz"))
NUMBERS.iloc[4] = np.nan
METHODS = "predict", "predict_proba", "transform", "score_samples"


def assert_serves_alike(model, rows):
    before = pickle.dumps(model)
    stored = pickle.dumps(model.compact().compact())
    compact = pickle.loads(stored)
    assert (
        pickle.dumps(model) == before
        and not hasattr(compact, "labels_")
        and b"secret" not in stored
    )
    for method in METHODS:
        if hasattr(model, method):
            assert_array_equal(getattr(compact, method)(rows), getattr(model, method)(rows))


@pytest.mark.parametrize("estimator", CLUSTERERS)
def test_a_compact_copy_labels_rows_and_nothing_else(estimator):
    with pytest.raises(NotFittedError):
        make(estimator).compact()
    model = make(estimator).fit(NUMBERS)
    assert_serves_alike(model, NUMBERS + 0.3)
    for call in lambda compact: compact.summary(), lambda compact: compact.score(NUMBERS):
        with pytest.raises(ValueError, match="compact copy"):
            call(model.compact())
    assert_array_equal(model.compact().fit(NUMBERS).labels_, model.labels_)


@pytest.mark.parametrize("estimator", ANY_METRIC)
@pytest.mark.parametrize(
    "metric", ["gower", "precomputed", sk.ForestDistance(20, random_state=0)], ids=str
)
def test_under_any_metric(estimator, metric):
    table = mixed(120, k=3, missing=0.1).set_axis(NUMBERS.index)
    table.iloc[7] = np.nan
    rows = sk.GowerDistance().fit_transform(table) if metric == "precomputed" else table
    assert_serves_alike(make(estimator, metric=metric).fit(rows), rows[::-1])


def test_dbscan_without_a_core_row():
    assert_serves_alike(sk.DBSCAN(1e-9).fit(NUMBERS), NUMBERS)


@pytest.mark.parametrize(
    "build",
    [
        lambda rows: sk.KMeansR(3),
        lambda rows: sk.FuzzyCMeans(3),
        lambda rows: sk.ModelBased(3, models="EII", init=np.arange(len(rows)) % 3),
        lambda rows: sk.PAM(3, metric=sk.MahalanobisDistance().fit(rows)),
        lambda rows: sk.CLARA(3, metric=FrozenEstimator(sk.GowerDistance().fit(rows))),
        lambda rows: ClusterCountSearch(make_pipeline(sk.Scale(), sk.PAM()), [3]),
    ],
)
def test_its_size_does_not_grow_with_the_table(build):
    tables = [blobs(n_rows, 3, 3, spread=5) for n_rows in (300, 1200)]
    sizes = [len(pickle.dumps(build(rows).fit(rows).compact())) for rows in tables]
    assert sizes[1] == pytest.approx(sizes[0], abs=100)


@pytest.mark.parametrize(
    "model", [sk.PAM(3), make_pipeline(sk.Scale(), sk.Agglomerative(3))], ids=repr
)
def test_records_and_frames_are_matched_by_name(model, customers):
    labels, columns = model.fit_predict(customers), customers.columns[::-1]
    records = customers[columns].to_dict("records")
    without_nulls = [
        {key: cell for key, cell in each.items() if pd.notna(cell)} for each in records
    ]
    assert_array_equal(model.predict(records), labels)
    assert_array_equal([model.predict([each])[0] for each in without_nulls], labels)
    assert_array_equal(model.predict([each | {"id": 1} for each in records]), labels)
    for frame in customers[columns], customers.assign(id=1)[["id", *columns]]:
        assert_array_equal(model.predict(frame), labels)
        assert_array_equal(model.predict(pl.from_pandas(frame)), labels)
    assert_array_equal(model.fit_predict(records), labels)


def test_a_misspelt_key_is_no_missing_value(customers):
    records = customers[:3].to_dict("records")
    records[2]["Town"] = records[2].pop("town")
    with pytest.raises(ValueError, match="Record 2 lacks 'town', and has 'Town'"):
        sk.PAM(3).fit(customers).predict(records)


@pytest.mark.parametrize("estimator", CLUSTERERS)
def test_numbers_alone_keep_their_order_or_get_the_fix(estimator):
    model, turned = make(estimator).fit(NUMBERS), NUMBERS[list("zyx")]
    expected = model.predict(NUMBERS)
    with pytest.raises(ValueError, match=r"Pass X\[list\(model.feature_names_in_\)\]"):
        model.predict(turned)
    for rows in (
        turned[list(model.feature_names_in_)],
        turned.assign(id="a"),
        turned.to_dict("records"),
    ):
        assert_array_equal(model.predict(rows), expected)


def test_score_samples_is_the_log_density():
    rows = NUMBERS.to_numpy()
    model = sk.ModelBased(3, random_state=0).fit(rows)
    parts = zip(model.weights_, model.means_, model.covariances_, strict=True)
    densities = sum(share * multivariate_normal(*rest).pdf(rows) for share, *rest in parts)
    assert_allclose(model.score_samples(rows), np.log(densities))
    assert_allclose(model.score_samples(da.from_array(rows, 50)).compute(), np.log(densities))
    assert model.score(rows) == pytest.approx(np.nanmean(np.log(densities)))


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    path = tmp_path_factory.mktemp("mapped") / "rows.npy"
    np.save(path, blobs(100_000, 64, 3, spread=5).astype(np.float32))
    return np.load(path, mmap_mode="r")


@pytest.mark.slow
@pytest.mark.parametrize("estimator", CLUSTERERS)
def test_a_mapped_file_is_not_copied(estimator, mapped):
    model = make(estimator).fit(np.array(mapped[:90]))
    expected = model.predict(np.array(mapped))
    model.predict(mapped)  # compiling takes memory too
    tracemalloc.start()
    labels = model.predict(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 3
    assert_array_equal(labels, expected)


def test_a_bad_row_of_a_read_only_array_can_be_found(mapped):
    rows = np.array(mapped[:5000])
    rows[2050, 1] = np.inf
    rows.setflags(write=False)
    with pytest.raises(ValueError, match=r"(?s)column 1, row 2\b.*from row 2048 of X"):
        sk.KMeansR(3).fit(mapped[:90]).predict(rows)
