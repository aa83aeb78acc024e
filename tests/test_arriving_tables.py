"""Tables in the forms in which they really arrive, through every estimator."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skcluster
from skcluster import PAM, GowerDistance, KMeansR, ProximityImputer, RandomForestEmbedding, Scale
from skcluster.distance import FunctionDistance
from tests.discovery import ANY_METRIC, CLUSTERERS, ESTIMATORS, has_parameter, make

RANDOM = np.random.default_rng(0)
GROUP = np.arange(60) // 20
X = np.round(RANDOM.normal(size=(60, 3)) * 64 + 640 * np.eye(3)[GROUP]) / 64  # exact in float32
NUMBERS = pd.DataFrame(X, columns=["x", "y", "z"])
MIXED = NUMBERS.assign(
    x=NUMBERS["x"].mask(np.arange(60) % 9 == 4),
    visits=RANDOM.poisson(3 + 9 * GROUP),
    town=pd.Series(np.array(["Oslo", "Rome", "Lima"])[GROUP]).mask(np.arange(60) % 11 == 5),
    member=RANDOM.random(60) < 0.9,
    joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(100 * GROUP + np.arange(60), "D"),
)
FORESTS = [e for e in ESTIMATORS if has_parameter(e, "n_estimators") and e is not ProximityImputer]
TAKE_ANYTHING = [*ANY_METRIC, *FORESTS, GowerDistance, skcluster.selection.ClusterCountSearch]


def outcome(estimator, training, new=None):
    few_trees = {"n_estimators": 20} if has_parameter(estimator, "n_estimators") else {}
    model = make(estimator, **few_trees).fit(training, GROUP)
    method = model.predict if hasattr(model, "predict") else model.transform
    return np.asarray(method(training if new is None else new), dtype=float)


def read_only(array):
    array = array.copy()
    array.setflags(write=False)
    return array


def memory_mapped(array, folder):
    np.save(folder / "rows.npy", array)
    return np.load(folder / "rows.npy", mmap_mode="r")


NUMERIC_FORMS = {
    "float32": lambda _: X.astype(np.float32),
    "fortran": lambda _: np.asfortranarray(X),
    "strided": lambda _: np.repeat(X, 2, axis=1)[:, ::2],
    "big-endian": lambda _: X.astype(">f8"),
    "read-only": lambda _: read_only(X),
    "memory-mapped": lambda folder: memory_mapped(X, folder),
    "objects": lambda _: X.astype(object),
    "lists": lambda _: X.tolist(),
    "integer names": lambda _: NUMBERS.set_axis([2020, 7, 0], axis=1),
    "tuple names": lambda _: pd.concat({"measured": NUMBERS}, axis=1),
    "repeated row names": lambda _: NUMBERS.set_axis(["a", "b"] * 30),
    "nullable": lambda _: NUMBERS.convert_dtypes(),
    "arrow dtypes": lambda _: NUMBERS.convert_dtypes(dtype_backend="pyarrow"),
    "sparse dtypes": lambda _: NUMBERS.astype(pd.SparseDtype(float, 0.0)),
    "polars": lambda _: pl.from_pandas(NUMBERS),
    "pyarrow": lambda _: pa.table(NUMBERS),
}


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("form", NUMERIC_FORMS)
def test_numbers_in_any_container(estimator, form, tmp_path):
    result = outcome(estimator, NUMERIC_FORMS[form](tmp_path))
    assert_allclose(result, outcome(estimator, X), rtol=1e-5, atol=1e-6)


def saved(table, **options):
    return io.StringIO(table.to_csv(index=False, **options))


MIXED_FORMS = {
    "csv": lambda: pd.read_csv(saved(MIXED), parse_dates=["joined"]),
    "csv through arrow": lambda: pd.read_csv(
        saved(MIXED), engine="pyarrow", dtype_backend="pyarrow"
    ),
    "csv through polars": lambda: pl.read_csv(saved(MIXED), try_parse_dates=True),
    "nullable": MIXED.convert_dtypes,
    "arrow dtypes": lambda: MIXED.convert_dtypes(dtype_backend="pyarrow"),
    "time zone": lambda: MIXED.assign(
        joined=MIXED["joined"].dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo")
    ),
    "spaces for missing values": lambda: MIXED.fillna({"town": " "}),
    "categories": lambda: MIXED.astype({"town": "category"}),
    "arrow dictionary": lambda: pa.table(MIXED.astype({"town": "category"})),
    "objects": lambda: MIXED.to_numpy(),
    "column transformer": lambda: make_column_transformer(
        ("passthrough", ["x", "y"]), remainder="passthrough"
    ).fit_transform(MIXED),
    "polars": lambda: pl.from_pandas(MIXED),
    "pyarrow": lambda: pa.table(MIXED),
    "an empty column": lambda: MIXED.assign(unused=np.nan, remarks=None),
}


@pytest.mark.slow
@pytest.mark.parametrize("estimator", TAKE_ANYTHING)
@pytest.mark.parametrize("form", MIXED_FORMS)
def test_mixed_tables_in_any_container(estimator, form):
    assert_allclose(outcome(estimator, MIXED_FORMS[form]()), outcome(estimator, MIXED), atol=1e-9)


@pytest.mark.parametrize("form", MIXED_FORMS)
def test_the_imputer_and_the_profile_take_them_too(form):
    table = MIXED_FORMS[form]()
    filled = pd.DataFrame(ProximityImputer(n_estimators=50, random_state=0).fit_transform(table))
    assert filled.iloc[:, 4].tolist() == np.array(["Oslo", "Rome", "Lima"])[GROUP].tolist()
    assert len(skcluster.metrics.profile(table, GROUP)) >= 3


@pytest.mark.parametrize("estimator", CLUSTERERS)
def test_a_constant_column_changes_no_cluster(estimator):
    assert_array_equal(outcome(estimator, NUMBERS.assign(year=2020)), outcome(estimator, NUMBERS))


DAMAGED = {
    "decimal commas": (pd.read_csv(saved(NUMBERS, sep=";", decimal=","), sep=";"), "'x' holds num"),
    "dates as text": (pd.read_csv(saved(MIXED)), "'joined' holds numbers or dates"),
    "stray spaces": (NUMBERS.assign(town=["Oslo", "Oslo "] * 30), "'town' spells one label"),
    "a stray word": (NUMBERS.astype(object).replace({X[3, 1]: "n.d."}), "'y' holds.*'n.d.'"),
    "repeated names": (NUMBERS.set_axis(list("xyx"), axis=1), "Several columns are named 'x'"),
}


@pytest.mark.parametrize("estimator", [e for e in ESTIMATORS if e not in (Scale, FunctionDistance)])
@pytest.mark.parametrize("damage", DAMAGED)
def test_damage_is_named(estimator, damage):
    table, message = DAMAGED[damage]
    with pytest.raises(ValueError, match=message):
        outcome(estimator, table)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("names", [["x", "y", "z"], [0, 1, 2]])
def test_reordered_columns_are_refused(estimator, names):
    table = NUMBERS.set_axis(names, axis=1)
    with pytest.raises(ValueError, match="same order"):
        outcome(estimator, table, table[names[::-1]])


@pytest.mark.parametrize("estimator", TAKE_ANYTHING)
def test_one_new_row_read_alone_may_have_other_dtypes(estimator):
    row = MIXED[49:50]  # both its missing values are in columns that read_csv must then guess
    alone = pd.read_csv(saved(row), parse_dates=["joined"])
    assert_allclose(outcome(estimator, MIXED, alone), outcome(estimator, MIXED)[49:50])


@pytest.mark.parametrize("container", ["pandas", "polars"])
@pytest.mark.parametrize(
    "steps",
    [
        (ProximityImputer(n_estimators=20, random_state=0), Scale(), PAM(3)),
        (Scale(), GowerDistance(), PAM(3, metric="precomputed")),
        (RandomForestEmbedding(50, random_state=0), StandardScaler(), KMeansR(3, random_state=0)),
    ],
)
def test_frames_flow_through_a_whole_pipeline(steps, container):
    table = MIXED.rename(index="row {}".format)
    plain = make_pipeline(*steps).set_output(transform="default").fit(table).transform(table)
    framed = make_pipeline(*steps).set_output(transform=container).fit(table).transform(table)
    assert_allclose(framed.to_numpy(), plain)
    assert container == "polars" or framed.index.equals(table.index)
