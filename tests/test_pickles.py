"""What users store must open, whole, in every later version."""

import datetime
import inspect
import io
import pickle
import subprocess
import sys

import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_equal
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.base import clone

import skcluster as sk
from skcluster._core.clusterer import has_common_score
from skcluster._core.space import final_step
from skcluster._state import estimator, plain
from skcluster.selection import scorer
from tests.discovery import ESTIMATORS
from tests.pickles import FOLDER, GROUP, INPUTS, MIXED, NUMBERS, behaviour, fit_all

STORED = sorted(FOLDER.glob("*/*.pkl"))
PLAIN = {"builtins", "numpy", "math"}  # the last for FunctionDistance's own function
PUBLIC = {
    (getattr(package, name).__module__, name)
    for package in (sk, sk.distance, sk.selection)
    for name in package.__all__
    if name[0].isupper()
}


class OnlyPublicClassesAndPlainData(pickle.Unpickler):
    def find_class(self, module, name):
        is_public = (module, name) in PUBLIC
        assert is_public or module.partition(".")[0] in PLAIN, (module, name)
        return super().find_class(module, name)


def stored_and_opened(model):
    return OnlyPublicClassesAndPlainData(io.BytesIO(pickle.dumps(model))).load()


def test_every_estimator_has_a_stored_pickle():
    assert {estimator.__name__ for estimator in ESTIMATORS} <= {path.stem for path in STORED}


@pytest.mark.slow
@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_pickle_behaves_as_it_did(path):
    model, kind, then = pickle.loads(path.read_bytes())
    now = behaviour(model, kind)
    former = dict(now)
    if path.parent.name == "0.1.0" and has_common_score(final_step(model)):
        former["score"] = [[scorer("pseudo_f")(model, INPUTS[kind])]]
        assert_allclose(now["score"], clone(model).fit(INPUTS[kind]).score(INPUTS[kind]), rtol=1e-6)
    for method, result in then.items():
        assert_allclose(former[method], result, rtol=1e-9, atol=1e-12, err_msg=method)
    assert vars(model).keys() == vars(clone(model).fit(INPUTS[kind], GROUP)).keys()
    assert_equal(behaviour(stored_and_opened(model), kind), now)


@pytest.mark.slow
def test_a_new_pickle_is_plain_and_works_in_a_fresh_process():
    fitted = [(model, kind) for _, model, kind in fit_all()]
    stored = pickle.dumps(fitted)
    OnlyPublicClassesAndPlainData(io.BytesIO(stored)).load()
    code = (
        "import pickle, sys; fitted = pickle.load(sys.stdin.buffer);"
        "from tests.pickles import behaviour; print([behaviour(*each) for each in fitted])"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code], input=stored, cwd=FOLDER.parents[1]
    )
    assert printed.decode().strip() == str([behaviour(*each) for each in fitted])


def test_a_pickle_holds_no_stray_memory():
    def stored(filler):
        leftovers = [np.full(size, filler, np.uint8) for size in range(8, 4000, 8)]
        del leftovers
        return [pickle.dumps(model) for _, model, _ in fit_all()]

    assert stored(1) == stored(2)


@pytest.mark.slow
def test_format_1_opens_in_a_process_that_has_imported_nothing():
    code = "import pickle, sys; [pickle.load(open(path, 'rb')) for path in sys.argv[1:]]"
    for name in "PAM", "Fanny", "Scale":
        subprocess.run([sys.executable, "-c", code, FOLDER / "0.1.0" / f"{name}.pkl"], check=True)


@pytest.mark.slow
def test_a_new_pickle_opens_without_pyarrow():
    code = (
        "import pickle, sys; sys.modules['pyarrow'] = None;"
        "print([len(model.summary()) for model in pickle.load(sys.stdin.buffer)])"
    )
    models = [
        sk.PAM(3).fit(MIXED.convert_dtypes(dtype_backend="pyarrow")),
        sk.ModelBased(3).fit(NUMBERS),
    ]
    assert (
        subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(models)).strip()
        == b"[3, 3]"
    )


def test_skops_stores_every_estimator():
    for _, model, kind in fit_all():
        stored = skops.io.dumps(model)
        opened = skops.io.loads(stored, trusted=skops.io.get_untrusted_types(data=stored))
        assert_equal(behaviour(opened, kind), behaviour(model, kind))


def test_every_public_attribute_comes_back():
    for _, model, _ in fit_all():
        opened = stored_and_opened(model)
        for name, value in vars(model).items():
            if isinstance(value, pd.DataFrame | pd.Series):
                assert_frame_equal(pd.DataFrame(getattr(opened, name)), pd.DataFrame(value))


ZONED = pd.date_range("2020-03-20", periods=24, tz="Europe/Oslo", name="day")
AWKWARD = MIXED.assign(
    band=pd.cut(NUMBERS["y"], 3),
    day=pd.Categorical(ZONED[GROUP]),
    zoned=ZONED,
    offset=ZONED.tz_convert("+02:00"),
    month=pd.period_range("2020-01", periods=24, freq="M"),
    wait=pd.Categorical(pd.to_timedelta(GROUP, "D")),
    count=pd.array([None, *GROUP[1:]], "Int16"),
    flag=pd.Series([pd.NA, *(GROUP[1:] > 0)], dtype=object),
)


@pytest.mark.parametrize(
    "table",
    [
        AWKWARD.set_axis(ZONED),
        AWKWARD.set_axis(pd.MultiIndex.from_arrays([GROUP, ZONED], names=["group", "day"])),
        AWKWARD.set_axis(pd.interval_range(0, 24)).set_axis(ZONED[:14], axis=1),
        AWKWARD.set_axis(pd.CategoricalIndex(GROUP)).set_axis(
            pd.MultiIndex.from_product([["a", "b"], range(7)]), axis=1
        ),
    ],
)
def test_any_frame_comes_back_whole(table):
    weights = pd.Series(np.arange(1.0, 15), table.columns)
    model = sk.PAM(3, metric=sk.GowerDistance(weights=weights)).fit(table)
    opened = stored_and_opened(model)
    assert_frame_equal(opened.cluster_centers_, model.cluster_centers_)
    assert_frame_equal(opened.summary(), model.summary())
    assert opened.row_names_in_.equals(table.index) and opened.metric.weights.equals(weights)
    assert (opened.transform(table) == model.transform(table)).all()


@pytest.mark.parametrize(
    "table",
    [pl.from_pandas(MIXED), pa.table(MIXED), sparse.csr_matrix(NUMBERS), sparse.coo_array(NUMBERS)],
)
def test_medoids_come_back_in_their_own_container(table):
    model = sk.PAM(3).fit(table)
    opened = stored_and_opened(model)
    assert repr(opened.cluster_centers_) == repr(model.cluster_centers_)
    assert (opened.predict(table) == model.labels_).all()


@pytest.mark.parametrize(
    "zone",
    [
        datetime.timezone(datetime.timedelta(hours=2), "CEST"),
        datetime.timezone(datetime.timedelta(hours=8), "CET"),
        datetime.timezone(-datetime.timedelta(hours=3, minutes=30), "Ship (west)"),
        datetime.UTC,
        "America/St_Johns",
        "dateutil/Europe/Oslo",
        dateutil.tz.tzoffset("IST", 19_800),
        dateutil.tz.tzutc(),
    ],
    ids=str,
)
def test_dates_come_back_in_any_time_zone(zone):
    days = ZONED.tz_convert(zone)
    table = MIXED.assign(day=days, level=pd.Categorical(days[GROUP]), band=pd.cut(days, 3))
    model = sk.PAM(3).fit(table.set_axis(days))
    opened = stored_and_opened(model)
    assert opened.row_names_in_.astype(str).equals(days.astype(str))
    assert opened.cluster_centers_.to_csv() == model.cluster_centers_.to_csv()
    assert (opened.predict(table) == model.labels_).all()


@pytest.mark.parametrize(("name", "hour"), [("CEST", "12:00"), ("UTC+0530", "17:30")])
def test_the_zones_that_format_2_wrote(name, hour):
    stored = {"skcluster.kind": "timestamp", "parts": [np.datetime64("2024-06-01T12:00"), name]}
    opened = plain.from_plain(stored)
    assert opened == pd.Timestamp("2024-06-01 12:00Z") and opened.strftime("%H:%M") == hour


def test_missing_text_stays_missing_in_a_pandas_without_a_type_for_text(monkeypatch):
    stored = {"skcluster.kind": "extension", "parts": [np.array(["None", None]), "str"]}
    monkeypatch.setattr(plain, "pandas_dtype", np.dtype)  # as in pandas 2
    cells = plain.from_plain(stored)
    assert cells.dtype == object and cells[0] == "None" and pd.isna(cells[1])


def test_a_class_lives_where_it_says():
    for module, name in PUBLIC:
        assert f"class {name}" in inspect.getsource(getattr(sys.modules[module], name))


def test_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(estimator, "FORMAT", 99)
        stored = pickle.dumps(sk.PAM())
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        pickle.loads(stored)


def test_what_a_search_holds_of_this_package_is_public_too():
    parts = [sk.selection.NoSplit(), sk.selection.scorer("dunn", sk.GowerDistance())]
    assert repr(stored_and_opened(parts)) == repr(parts)
