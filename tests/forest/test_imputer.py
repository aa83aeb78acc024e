import datetime
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from skcluster import BreimanForest, ProximityImputer


@pytest.fixture
def correlated(rng):
    factor = rng.normal(size=600)
    table = pd.DataFrame(factor[:, None] + 0.4 * rng.normal(size=(600, 4))).add_prefix("x")
    return table.assign(band=np.array(["low", "mid", "high"])[np.digitize(factor, [-0.4, 0.4])])


@pytest.mark.parametrize(("forest", "share"), [(None, 0.5), (BreimanForest(200), 0.75)])
@pytest.mark.parametrize("rows", [slice(0, 400), slice(400, None)], ids=["training", "new"])
def test_it_beats_medians_and_modes(correlated, rng, forest, share, rows):
    holed = correlated.mask(rng.random(correlated.shape) < 0.15)
    y = correlated["x0"][:400] + correlated["x1"][:400] > 0
    filled = ProximityImputer(forest, random_state=0).fit(holed[:400], y).transform(holed[rows])
    simple = holed[rows].fillna({**holed.iloc[:, :4].median(), "band": holed["band"].mode()[0]})

    def errors(table):
        truth = correlated[rows]
        squares = (table.iloc[:, :4] - truth.iloc[:, :4]) ** 2
        return np.array([squares.to_numpy().sum(), (table["band"] != truth["band"]).sum()])

    assert (errors(filled) < share * errors(simple)).all()


def test_types_and_observed_cells_are_kept(customers):
    customers.loc["c4", ["size", "joined"]] = None
    before = customers.copy()
    filled = ProximityImputer(random_state=0).fit_transform(customers)
    assert_frame_equal(customers, before)
    assert filled.dtypes.equals(customers.dtypes)
    assert_frame_equal(filled.mask(customers.isna()), customers.mask(customers.isna()))
    assert filled["town"].tolist() == ["Oslo", "Rome", "Lima"] * 30
    assert filled.loc["c4", "size"] == "M"
    assert filled.notna().all(axis=None)


def test_each_row_is_filled_on_its_own(customers):
    imputer = ProximityImputer(random_state=0).fit(customers)
    assert_frame_equal(imputer.transform(customers[11:12]), imputer.transform(customers)[11:12])


WHOLE = np.arange(24) % 4
COLUMNS = {
    "large": pd.array(2**60 + WHOLE, "Int64"),
    "small": pd.array(WHOLE, "Int8"),
    "single": WHOLE.astype(np.float32) / 3,
    "nullable": pd.array(WHOLE / 3, "Float32"),
    "flag": pd.array(WHOLE > 1, "boolean"),
    "seconds": pd.to_datetime(WHOLE * 10**6, unit="s").as_unit("s"),
    "nanoseconds": pd.to_datetime(WHOLE * 10**15 + 7, unit="ns", utc=True).tz_convert(
        "Europe/Oslo"
    ),
    "duration": pd.to_timedelta(WHOLE, "D").as_unit("s"),
    "month": pd.PeriodIndex.from_ordinals(WHOLE, freq="M"),
    "days": np.array([datetime.date(2020, 1, 1 + i) for i in WHOLE]),
    "decimals": np.array([Decimal(f"{i}.25") for i in WHOLE]),
    "objects": pd.Series(list("abcd") * 6, dtype=object),
    "ordered": pd.Categorical.from_codes(WHOLE, list("dcba"), ordered=True),
    "arrow integers": pd.arrays.ArrowExtensionArray(pa.array(2**60 + WHOLE)),
    "arrow decimals": pd.arrays.ArrowExtensionArray(pa.array([Decimal(f"{i}.25") for i in WHOLE])),
    "arrow levels": pd.arrays.ArrowExtensionArray(pa.array(list("abcd") * 6).dictionary_encode()),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_observed_cells_and_the_dtype_stay_as_they_are(name):
    whole = pd.DataFrame({"a": COLUMNS[name], "x": WHOLE + np.arange(24) / 100})
    table = whole.assign(a=whole["a"].drop([5, 6]))
    filled = ProximityImputer(n_estimators=20, random_state=0).fit_transform(table)
    assert filled["a"].dtype == whole["a"].dtype and filled["a"].notna().all()
    assert filled["a"].drop([5, 6]).tolist() == whole["a"].drop([5, 6]).tolist()
    assert len(set(map(type, filled["a"]))) == 1


def test_memory_does_not_grow_with_levels_times_rows(rng):
    table = pd.DataFrame(
        {"a": pd.Categorical(rng.integers(2000, size=10_000)), "x": rng.random(10_000)}
    )
    table.loc[::2, "a"] = np.nan
    imputer = ProximityImputer(n_estimators=2, random_state=0).fit(table)
    imputer.transform(table[:1])  # compiles
    tracemalloc.start()
    imputer.transform(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2000 * 10_000 / 5


def test_many_levels_are_filled_as_few_are(customers, monkeypatch):
    imputer = ProximityImputer(n_estimators=30, random_state=0).fit(customers)
    few = imputer.transform(customers)
    monkeypatch.setattr("skcluster.forest.imputer._MOST_DENSE_LEVELS", 1)
    assert imputer.transform(customers).equals(few)
