"""Times of day."""

import datetime

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import skcluster as sk
from skcluster.metrics import cluster_rules, describe, profile
from tests.discovery import ESTIMATORS, has_parameter, make

GROUP = np.arange(60) // 20
MINUTES = np.array([7, 12, 24])[GROUP] * 60 + np.tile(np.arange(-38, 40, 4), 3)
SHIFTS = pd.DataFrame({"start": pd.to_datetime(MINUTES, unit="m").time})


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_times_are_numbers_in_a_day_that_starts_in_its_longest_pause(estimator):
    def outcome(table):
        few_trees = {"n_estimators": 20} if has_parameter(estimator, "n_estimators") else {}
        model = make(estimator, **few_trees).fit(table, GROUP)
        return (model.predict if hasattr(model, "predict") else model.transform)(table[45:55])

    if estimator is sk.ProximityImputer:
        assert outcome(SHIFTS).equals(SHIFTS[45:55])
    else:
        days = MINUTES % 1440 / 1440 - (MINUTES % 1440 > 18 * 60)
        assert_allclose(outcome(SHIFTS), outcome(pd.DataFrame({"start": days})), atol=1e-9)


@pytest.mark.parametrize("form", [pl.from_pandas, pa.table, lambda t: dd.from_pandas(t, 4)])
def test_in_any_container_and_with_a_missing_value(form):
    table = form(SHIFTS.mask(SHIFTS.index.to_numpy()[:, None] == 59))
    model = sk.CLARA(3, random_state=0).fit(table)
    for labels in model.labels_, np.asarray(model.predict(table)):
        assert_array_equal(pd.factorize(labels[:59])[0], GROUP[:59])
        assert labels[59] == -1


def test_they_are_described_and_filled_as_times():
    expected = [datetime.time(7), datetime.time(12), datetime.time(0)]
    assert profile(SHIFTS, GROUP)["start"].tolist() == expected
    found = describe(SHIFTS, GROUP).set_index("cluster")
    assert found.loc[2, "median"] == datetime.time(0) and found["lift"].isna().all()
    assert cluster_rules(SHIFTS, GROUP).loc[2, "rule"] == "start is 18:00:00 to 02:24:00"
    table = SHIFTS.mask(SHIFTS.index.to_numpy()[:, None] == 5).assign(group=GROUP)
    filled = sk.ProximityImputer(n_estimators=50, random_state=0).fit_transform(table, GROUP)
    assert datetime.time(6) < filled.loc[5, "start"] < datetime.time(8)


@pytest.mark.parametrize("form", ["%H:%M", "%H:%M:%S", "%I:%M %p"])
def test_the_advice_for_times_written_as_text_works(form):
    column, advice = SHIFTS.start.map(lambda time: time.strftime(form)), "format='mixed').dt.time"
    with pytest.raises(ValueError, match="'start' holds times written as text") as caught:
        sk.PAM(3).fit(column.to_frame())
    assert advice in str(caught.value)
    assert pd.to_datetime(column, format="mixed").dt.time.equals(SHIFTS.start)
