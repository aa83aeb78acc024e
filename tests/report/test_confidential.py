"""With n_typical=0, nothing on the page comes from one row or from a tiny cluster."""

import re

import numpy as np
import pandas as pd
import pytest

import skcluster as sk
from skcluster.report import Report
from skcluster.report.privacy import blurred

RANDOM = np.random.default_rng(0)
PAY = pd.DataFrame({"pay": RANDOM.normal(np.repeat([3e4, 7e4], [31, 41]), 2e3).round()})
TOWNS = np.repeat(["Oslo", "Rome"], [31, 41])


def page_of(model, table, **options):
    report = Report(model, table, n_typical=0, **options)
    assert report.omitted == {}
    return report.html


def with_outsiders(pay, town, day):
    table = PAY.assign(town=TOWNS, hired=pd.date_range("2001-01-01", periods=72, freq="37D"))
    outsiders = pd.DataFrame({"pay": pay, "town": town, "hired": pd.Timestamp(day)})
    return pd.concat([table, outsiders], ignore_index=True)


@pytest.mark.slow
@pytest.mark.parametrize("n_rows", [1, 2, 4])
@pytest.mark.parametrize("model", [sk.Agglomerative(3), sk.DBSCAN(5e3, min_samples=5)], ids=repr)
def test_the_descriptions_do_not_depend_on_a_tiny_group(model, n_rows):
    def descriptions(pay, town, day):
        table = with_outsiders(pay + np.arange(n_rows), town, day)
        page = page_of(model.fit(table[["pay"]]), table)
        assert town not in page and "fewer than 5 rows</small>" in page
        return re.findall("<article.*?</article>", page, re.S)

    found = descriptions(987_654, "Bern", "1950-01-01")
    assert found == descriptions(-555_555, "Graz", "2040-01-01")
    assert len(found) == 2 and all("pay</b>" in each and "Rule of" in each for each in found)


@pytest.mark.parametrize("weights", [None, np.where(np.arange(72) % 31, 1, 60)])
def test_no_median_or_threshold_is_a_rows_own_value(weights):
    page = page_of(sk.KMeansR(2, random_state=0).fit(PAY), PAY, sample_weight=weights)
    assert "median" in page and not [pay for pay in PAY["pay"] if f"{pay:,.0f}" in page]
    assert "<img" not in page


def test_rare_levels_and_sparse_columns_of_a_large_cluster_stay_hidden():
    table = with_outsiders(9e5 + np.arange(6), ["Bern"] * 4 + ["Oslo"] * 2, "2020-01-01")
    table.loc[77, "debt"] = 123_456
    table.loc[:71, "debt"] = PAY["pay"] / 100
    table["bonus"] = np.where(table.index == 77, 654_321, 0)
    table["team"] = np.where(table.index.isin([0, 1, 2, 75, 76, 77]), "audit", "sales")
    page = page_of(sk.Agglomerative(3).fit(table[["pay"]]), table)
    assert page.count("<article") == 3
    assert not re.search("Bern|123,456|bonus|audit</b> more", page)


def test_neither_the_code_nor_a_name_nor_a_reason_gives_a_row_away():
    table = with_outsiders([987_654.0], "Bern", "2020-01-01")[["pay"]]
    model = sk.KMeansR(3, init=table.to_numpy()[[0, 40, 72]], n_init=1).fit(table)
    assert not re.search("987|The boss", page_of(model, table, names={2: "The boss"}))
    table = table.assign(debt=np.where(table.index == 5, np.inf, 1)).rename({5: "Ann"})
    report = Report(model, table, n_typical=0)
    assert "Ann" in report.omitted["findings"] and "Ann" not in report.html


def test_blurring_keeps_every_type_and_any_value_that_many_share():
    table = pd.DataFrame(
        {
            "share": 0.1,
            "count": pd.array([7] * 11 + [None], "Int64"),
            "day": pd.Timestamp("2020-03-01", tz="Europe/Oslo"),
            "wait": pd.Timedelta("2h"),
            "paid": True,
            "size": pd.Categorical(["S", "L"] * 6, ["S", "L"], ordered=True),
        }
    )
    found = blurred(table, np.repeat([0, 1], 6))
    assert found.iloc[:11].to_numpy().tolist() == table.iloc[:11].to_numpy().tolist()
    assert found["size"].cat.ordered


@pytest.mark.parametrize("n_typical", [0, 3])
def test_one_row_is_never_fairly_stable(n_typical):
    table = with_outsiders([987_654], "Bern", "2020-01-01")[["pay"]]
    report = Report(sk.Agglomerative(3).fit(table), table, n_typical=n_typical)
    assert "fairly stable" not in report.html and "One cluster has" in report.verdict
