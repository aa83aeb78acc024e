"""The categories that pandas makes of SPSS and Stata files, and those that people make."""

import io

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import skcluster as sk
from skcluster.metrics import describe
from tests.discovery import ESTIMATORS, has_parameter, make

RANDOM = np.random.default_rng(0)
GROUP = np.arange(60) % 3
PEOPLE = pd.DataFrame(
    {
        "age": RANDOM.normal(25 + 22 * GROUP, 4).round(),
        "hours": RANDOM.normal(50 - 20 * GROUP, 4).round(1),
        "children": 2.0 * GROUP,
    }
)
WORDS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def as_spss(table):
    """What read_spss returns if each column has a label, but only for its missing values."""
    table = table.astype("category")
    table.attrs["variable_value_labels"] = {name: {-9.0: "Refused"} for name in table}
    return table


def as_stata(values, labels):
    file = io.BytesIO()
    pd.DataFrame({"q": values}).to_stata(file, write_index=False, value_labels={"q": labels})
    return pd.read_stata(io.BytesIO(file.getvalue()))


def category(cells):
    return pd.DataFrame({"q": pd.Series(cells).astype("category")})


def gower(table, column_type=None):
    return sk.GowerDistance(column_types=column_type and {"q": column_type}).fit_transform(table)


def fitted(estimator, table):
    few_trees = {"n_estimators": 20} if has_parameter(estimator, "n_estimators") else {}
    model = make(estimator, **few_trees).fit(table, GROUP)
    return model.predict if hasattr(model, "predict") else model.transform


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_measurements_from_spss_are_numbers(estimator):
    method, expected = fitted(estimator, as_spss(PEOPLE)), fitted(estimator, PEOPLE)(PEOPLE[:4])
    for new in PEOPLE[:4], as_spss(PEOPLE)[:4], PEOPLE[:4].astype("category"):
        assert_allclose(np.asarray(method(new), float), expected)


def test_they_are_described_and_filled_as_numbers():
    table = PEOPLE.mask(np.eye(60, 3, dtype=bool))
    assert_frame_equal(describe(as_spss(table), GROUP), describe(table, GROUP))
    imputer = sk.ProximityImputer(n_estimators=20, random_state=0)
    assert_frame_equal(imputer.fit_transform(as_spss(table)), imputer.fit_transform(table))


@pytest.mark.parametrize("form", [pd.DataFrame, pa.table, lambda t: dd.from_pandas(t, 9)])
def test_many_fractions_are_numbers_wherever_they_come_from(form):
    table = form(PEOPLE[["hours"]].astype("category"))
    model = sk.CLARA(3, random_state=0).fit(table)
    assert isinstance(model.metric_, sk.PairwiseDistance)
    assert_array_equal(pd.factorize(np.asarray(model.predict(table)))[0], GROUP)


def test_a_measurement_from_stata_keeps_its_spacing():
    incomes = [*range(20), 1000]
    assert gower(as_stata(incomes, {-9: "Refused"}))[0, 19] == 0.019


AMBIGUOUS = {
    "ages": (category(PEOPLE.age), "floats", "column.astype(float)"),
    "incomes": (category(RANDOM.normal(5e4, 5e3, 60).round()), "floats", "column.astype(float)"),
    "SPSS": (category([*PEOPLE.age, "Refused"]), "Refused", None),
    "SPSS, few values": (category([0.0, 1.0, 2.0, "Weiß nicht"]), "Weiß nicht", None),
    "Stata": (as_stata([-9, *range(18, 80)] * 2, {-9: "Keine Angabe"}), "Keine Angabe", None),
    "Stata, few values": (as_stata([-9, 1, 2, 3, 9], {-9: "Refus", 9: "NSP"}), "NSP", None),
    "Stata, words": (
        as_stata([1, 2, 3, 9], {1: "Low", 2: "Mid", 3: "High", 9: "Don't know"}),
        "Don't know",
        """column.cat.remove_categories(["Don't know"])""",
    ),
}


@pytest.mark.parametrize(("table", "cause", "fix"), AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_what_has_two_readings_is_refused_with_a_fix_for_each(table, cause, fix):
    fix = fix or "pd.to_numeric(column, errors='coerce')"
    for call in (
        sk.MixedEmbedding().fit,
        sk.KMeansR().fit,
        lambda t: describe(t, t.index % 2),
        gower,
    ):
        with pytest.raises(ValueError, match=f"'q'.*{cause}") as caught:
            call(table)
    assert fix.removeprefix("column") in str(caught.value)
    mended = gower(table.assign(q=eval(fix, {"column": table.q, "pd": pd})))
    assert ((mended > 0) & (mended < 1)).any()
    assert set(gower(table, "nominal").flat) == {0, 1}


@pytest.mark.parametrize(
    "cells",
    [
        range(8001, 8050),
        [f"{code:05}" for code in range(501, 550)],
        [*range(10115, 10999, 7), None],
        [*range(10115, 10999, 7), "abroad"],
        [1.0, 2.0, 7.0, None],
        [1.1, 1.2, 2.1],
        [1, 2, "more"],
        ["Yes", "No", "Refused"],
    ],
)
def test_codes_stay_nominal(cells):
    assert sk.GowerDistance().fit(category([*cells] * 3)).column_types_ == {"q": "nominal"}


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (range(11), {0: "Left", 10: "Right"}),
        (range(1, 8), {1: "Bad", 4: "Neither", 7: "Good"}),
        (range(18, 90), {89: "89 or older"}),
        (range(4), {0: "None"}),
        (range(3), {0: "No", 1: "Don't know", 2: "Yes"}),
    ],
)
def test_a_scale_with_some_points_in_words_is_a_scale(values, labels):
    assert_allclose(gower(as_stata(values, labels))[0], np.linspace(0, 1, len(values)))


@pytest.mark.parametrize("estimator", [sk.GowerDistance, sk.MixedEmbedding, sk.LatentClass])
def test_words_declared_ordinal_need_an_order(estimator):
    with pytest.raises(ValueError, match=r"'q' is declared ordinal.*ordered=True"):
        estimator(column_types={"q": "ordinal"}).fit(category(WORDS))


def test_numbers_declared_ordinal_are_in_their_own_order():
    table = pa.table({"q": pa.array([1, 3, 2]).dictionary_encode()})
    assert gower(table, "ordinal")[0].tolist() == [0, 1, 0.5]
