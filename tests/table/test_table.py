"""A table gives the same distances however it is held, or a message that names the cause."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skcluster import PAM, GowerDistance, PairwiseDistance


def gower(table, **params):
    return GowerDistance(**params).fit_transform(table)


def as_polars(table):
    return pl.from_pandas(table).with_columns(pl.col("size").cast(pl.Enum(["S", "M", "L"])))


FORMS = {
    "nullable": lambda t: t.convert_dtypes(),
    "arrow dtypes": lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda t: t.astype(dict.fromkeys(t.columns.drop("size"), object)),
    "category": lambda t: t.astype({"town": "category", "member": "category"}),
    "time zone": lambda t: t.assign(joined=t.joined.dt.tz_localize("UTC").dt.tz_convert("CET")),
    "date objects": lambda t: t.assign(joined=t.joined.dt.date),
    "periods": lambda t: t.assign(joined=t.joined.dt.to_period("D")),
    "durations": lambda t: t.assign(joined=t.joined - t.joined.min()),
    "decimals": lambda t: t.assign(spend=[None if x != x else Decimal(x) for x in t.spend]),
    "pd.NA in objects": lambda t: t.assign(spend=t.spend.astype(object).fillna(pd.NA)),
    "blank text": lambda t: t.assign(town=t.town.fillna(" ")),
    "integer names": lambda t: t.set_axis([9, 8, 7, 6, 5], axis=1),
    "repeated index": lambda t: t.set_axis([0] * len(t)),
    "polars": as_polars,
    "pyarrow": lambda t: pa.Table.from_pandas(t, preserve_index=False),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_a_frame(form, customers):
    table = form(customers)
    assert_allclose(gower(table), gower(customers), atol=1e-12)
    model = PAM(3).fit(table)
    assert type(model.cluster_centers_) is type(table)
    assert model.predict(model.cluster_centers_).tolist() == [0, 1, 2]


def test_object_arrays_and_lists_are_typed_by_column(customers):
    table = customers.drop(columns="size")
    assert_array_equal(gower(table.to_numpy()), gower(table))
    assert_array_equal(gower(table.to_numpy().tolist()), gower(table))
    assert gower([[1, "a"], [2, "a"], [5, "b"]])[0].tolist() == [0, 0.125, 1]


def test_every_form_of_an_array(rng, tmp_path):
    rows = rng.integers(9, size=(20, 3)).astype(float)
    np.save(tmp_path / "rows.npy", rows)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    for form in rows.astype(np.float32), rows.astype(np.uint8), np.asfortranarray(rows), mapped:
        assert_array_equal(*(PairwiseDistance().fit_transform(x) for x in (form, rows)))
    assert_array_equal(gower(np.ma.masked_equal(rows, 3)), gower(np.where(rows == 3, np.nan, rows)))


def test_the_frame_is_left_alone(customers):
    before = customers.copy(deep=True)
    PAM(3, metric=GowerDistance(column_types={"joined": "logratio"})).fit(customers)
    pd.testing.assert_frame_equal(customers, before)


def test_levels_are_matched_by_label_not_by_code(customers):
    distance = GowerDistance().fit(customers)
    new = customers[:6].astype({"town": "category", "size": str})
    assert_array_equal(distance.transform(new), distance.transform(customers[:6]))


def test_a_single_new_row_with_missing_values_has_lost_its_types(customers):
    distance = GowerDistance().fit(customers)
    row = pd.read_csv(io.StringIO("spend,town,size,member,joined\n3.5,,,,\n"))
    expected = distance.transform(pd.DataFrame([{**dict.fromkeys(customers), "spend": 3.5}]))
    assert_array_equal(distance.transform(row), expected)
    assert np.isfinite(expected).all()


AMBIGUOUS = {
    "one stray cell": (["?", *map(str, range(13))] * 3, "written as text.*'\\?'"),
    "decimal commas": ([f"{n},25" for n in range(14)] * 3, "written as text"),
    "money": ([f"${n},000.50" for n in range(14)] * 3, "written as text"),
    "percentages": ([f"{n} %" for n in range(14)] * 3, "written as text"),
    "ISO times": ([f"2024-03-{n}T08:00:00Z" for n in range(10, 24)] * 3, "written as text"),
    "local dates": ([f"{n}/3/24" for n in range(10, 24)] * 3, "written as text"),
    "month names": ([f"March {n}, 2024" for n in range(10, 24)] * 3, "written as text"),
    "numbers and text": ([*range(13), "n/a"] * 3, "written as text"),
    "identifiers": ([f"C-{n}" for n in range(42)], "identifier.*set_index"),
    "spellings": (["Male", "male ", "Female"] * 14, "'Male', 'male '"),
}


@pytest.mark.parametrize(("values", "message"), AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_ambiguous_text_is_refused_until_it_is_declared(values, message):
    table = pd.DataFrame({"suspect": values})
    with pytest.raises(ValueError, match=f"'suspect'.*{message}"):
        gower(table)
    declared = gower(table, column_types={"suspect": "nominal"})
    assert_array_equal(declared, gower(table.astype(str).astype("category")))


def test_one_error_names_every_ambiguous_column():
    table = pd.DataFrame({name: values for name, (values, _) in AMBIGUOUS.items()})
    with pytest.raises(ValueError) as error:
        PAM(2).fit(table)
    assert [name for name in table if repr(name) not in str(error.value)] == []


@pytest.mark.parametrize(
    "levels",
    [list("0123456789"), [f"{n}-{n + 4}" for n in range(0, 70, 5)], list("abcdefghijklmn")],
)
def test_plain_labels_pass(levels):
    assert set(gower(pd.DataFrame({"label": levels * 2})).flat) == {0, 1}


@pytest.mark.parametrize("distance", [GowerDistance(), PairwiseDistance()])
def test_a_column_that_counts_the_rows_gets_a_warning(distance, rng):
    table = pd.DataFrame({"id": range(1, 31), "x": rng.normal(size=30)})
    with pytest.warns(UserWarning, match="'id' only counts the rows") as caught:
        distance.fit(table)
    assert caught[0].filename == __file__
    distance.fit(table.to_numpy())


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.drop(index=1),
        lambda t: t[::-1],
        lambda t: t.sort_values("x"),
        lambda t: t[t.x > 0.5],
        lambda t: t[:12].drop(index=5),
        lambda t: t.assign(id=t.id.mask(t.index == 0)),
        lambda t: pd.concat([t[:2], t]),
    ],
)
def test_so_does_an_id_after_rows_were_dropped_or_moved(change, rng):
    table = pd.DataFrame({"id": range(1001, 1301), "x": rng.normal(size=300)})
    with pytest.warns(UserWarning, match="Column 'id' only counts the rows"):
        PairwiseDistance().fit(change(table))


@pytest.mark.parametrize("n_rows", [15, 40, 300, 3000])
def test_whole_measurements_get_no_warning(n_rows, rng, recwarn):
    spreads = np.geomspace(1, 1e7, 300)
    table = pd.DataFrame(rng.normal(0, spreads, (n_rows, 300)).round())
    table[0] = np.arange(n_rows) // 2
    PairwiseDistance().fit(table.sort_values(150))
    assert not recwarn


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(spend="lots"), "'spend' held numbers at fit.*'lots'"),
        (lambda t: t.assign(spend="3.5"), "'spend' held numbers at fit"),
        (lambda t: t.assign(joined="2020-01-01"), "'joined' held dates at fit"),
        (lambda t: t.assign(joined=5), "'joined' held dates at fit"),
        (FORMS["time zone"], "now holds zoned date"),
        (lambda t: t.drop(columns="town"), "missing:\n- town"),
        (lambda t: t.rename(columns={"town": "city"}), "unseen at fit time:\n- city"),
    ],
)
def test_other_columns_at_predict(change, message, customers):
    with pytest.raises(ValueError, match=message):
        PAM(3).fit(customers).predict(change(customers))


def test_integer_names_are_held_to_their_order(rng):
    table = pd.DataFrame(rng.normal(size=(9, 2)), columns=[2019, 2020])
    with pytest.raises(ValueError, match="same order"):
        PAM(2).fit(table).predict(table[[2020, 2019]])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "Several columns are named 'a'"),
        (pd.DataFrame({"a": []}), "needs a row"),
        (pd.DataFrame({"a": [1j]}), "Complex data.*'a'"),
        (pd.DataFrame({"a": [None, None]}), "nothing to compare"),
    ],
)
def test_unusable_frames(table, message):
    with pytest.raises(ValueError, match=message):
        gower(table)
