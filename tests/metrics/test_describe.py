"""What sets the clusters apart, and their rules."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from skcluster.metrics import cluster_rules, describe, profile
from tests.r import r_cases

GROUP = np.arange(90) % 3


def by_key(found):
    return found.set_index(
        ["cluster", "column", found["level"].astype(str).fillna("")]
    ).sort_index()


@r_cases("catdes")
def test_equals_catdes(table, params, expected):
    table = table.drop(columns="constant")
    table.loc[[2, 7, 19], "town"] = np.nan
    found = describe(
        table,
        expected["labels"].astype(int),
        sample_weight=expected["weights"],
        weight_type="counts",
    )
    found = found[found["cluster"] == params["cluster"]]
    levels = ("=" + found["level"].astype(str)).where(found["level"].notna(), "")
    found = found.set_axis((found["column"] + levels).str.replace("(missing)", "NA"))
    assert set(found.index) == set(params["rows"])
    for name in "in_cluster", "overall", "v_test", "p_value":
        assert_allclose(found.loc[params["rows"], name], expected[name], rtol=1e-9, atol=1e-12)
    assert found["v_test"].abs().round(5).is_monotonic_decreasing


def test_a_skewed_column_shows_its_median_and_skips_missing_values(rng):
    assets = pd.Series(np.where(np.arange(90) < 60, 0, rng.lognormal(8, 1, 90))).mask(
        rng.random(90) < 0.2
    )
    row, own = describe(assets.to_frame(), GROUP).iloc[1], assets[GROUP == 1].dropna()
    n, total = len(own), assets.count()
    error = assets.std(ddof=0) * np.sqrt((total - n) / (total - 1) / n)
    assert row["median"] == 0 < row["in_cluster"] == pytest.approx(own.mean())
    assert [row.lower_quartile, row.upper_quartile] == pytest.approx(
        own.quantile([0.25, 0.75]).tolist()
    )
    assert row["v_test"] == pytest.approx((own.mean() - assets.mean()) / error)
    assert row["lift"] == pytest.approx(own.mean() / assets.mean())
    assert row[["size", "share"]].tolist() == pytest.approx([30, 1 / 3])


def test_whole_weights_are_repeated_rows_and_others_have_no_unit(customers, rng):
    table, weights = customers.drop(columns="joined"), rng.integers(0, 4, 90)
    repeated = describe(table.loc[table.index.repeat(weights)], GROUP.repeat(weights))
    weighted = describe(table, GROUP, sample_weight=weights)
    pd.testing.assert_frame_equal(
        *(by_key(each).drop(columns="size") for each in (weighted, repeated))
    )
    small, large = (
        describe(table, GROUP, sample_weight=(weights + 0.3) * f) for f in (1e-4, 12345.678)
    )
    pd.testing.assert_frame_equal(by_key(small), by_key(large))


def test_the_test_value_of_a_level_stays_finite_in_a_long_table():
    labels = np.arange(40_000) % 2
    found = describe(pd.DataFrame({"same": labels == 1}), labels).iloc[0]
    chance = stats.hypergeom.logpmf(20_000, 40_000, 20_000, 20_000) - np.log(2)
    assert stats.norm.logsf(found["v_test"]) == pytest.approx(chance)
    huge = describe(
        pd.DataFrame({"a": list("xyxy")}),
        [0, 0, 1, 1],
        sample_weight=[1e30] * 4,
        weight_type="counts",
    )
    assert huge["v_test"].abs().max() < 0.01


def test_dates_keep_their_type_and_have_no_lift(customers):
    row = describe(customers, GROUP).query("cluster == 2 and column == 'joined'").iloc[0]
    assert row["median"] == customers["joined"][GROUP == 2].median()
    assert np.isnan(row["lift"]) and row["v_test"] > 5


@pytest.mark.parametrize(("factor", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_units_change_no_test_value(factor, shift, rng):
    X = rng.integers(50, size=(90, 3)) + 9.0 * GROUP[:, None]
    assert_allclose(describe(X * factor + shift, GROUP)["v_test"], describe(X, GROUP)["v_test"])


def test_columns_that_tell_nothing_come_last(customers):
    found = describe(customers.assign(one=1, word="a", none=np.nan), GROUP).query("cluster == 0")
    assert found["column"].tolist()[-3:] == ["one", "word", "none"]
    assert found["v_test"].tail(3).isna().all()
    assert describe(customers, np.zeros(90, int))["v_test"].isna().all()


def test_polars_gives_the_same(customers):
    table = customers[["spend", "town", "member"]]
    pd.testing.assert_frame_equal(describe(pl.from_pandas(table), GROUP), describe(table, GROUP))


@pytest.mark.parametrize("function", [describe, profile, cluster_rules])
def test_names(function, customers):
    def clusters(names):
        return (
            function(customers, GROUP - 1, names=names).reset_index()["cluster"].unique().tolist()
        )

    assert clusters(["Young", "Old"])[:2] == ["Young", "Old"]
    assert clusters({1: "Old"}) == [0, "Old", "Noise"][: 2 if function is cluster_rules else 3]
    for names, message in [
        ({1: "a", 2: "b"}, "count from 0"),
        (["a"], "1 names for 2"),
        ("ab", "dict"),
        (["a", "a"], "of its own"),
    ]:
        with pytest.raises(ValueError, match=message):
            clusters(names)


def meets(table, rule):
    """Read a rule as a person would."""
    met = pd.Series(True, table.index)
    for clause in rule.split(" and "):
        text = clause.strip("()").removesuffix(" or missing")
        if text == "any row":
            break
        name = next(word for word in text.split() if word in table)
        column = table[name]
        if text.endswith("missing"):
            holds = column.isna() != ("not" in text)
        elif " is " not in text:
            holds = table.eval(text.replace("≤", "<="))
        elif " to " in text:
            holds = column.between(*text.split()[2::2])
        else:
            holds = column.isin(text.split()[2:]) != bool(re.search("not|neither", text))
        met &= holds | (column.isna() & clause.rstrip(")").endswith("or missing"))
    return met


@pytest.mark.parametrize("seed", range(12))
def test_a_rule_as_written_has_its_precision_and_coverage(seed):
    random, n = np.random.default_rng(seed), 300
    table = pd.DataFrame(
        {
            "x": random.normal(size=n),
            "y": random.integers(9, size=n),
            "town": random.choice(list("abcd"), n),
            "grade": pd.Categorical(random.choice(list("PQRS"), n), list("PQRS"), ordered=True),
        }
    ).mask(random.random((n, 4)) < 0.1)
    codes = table.rank().fillna(n * random.random())
    labels = pd.qcut(codes @ random.normal(size=4) + random.normal(0, 20, n), 4, labels=False)
    weights = pd.Series(random.random(n))
    for label, row in cluster_rules(table, labels, sample_weight=weights).iterrows():
        met, inside = meets(table, row["rule"]), labels == label
        assert row["precision"] == pytest.approx(weights[met & inside].sum() / weights[met].sum())
        assert row["coverage"] == pytest.approx(weights[met & inside].sum() / weights[inside].sum())


def test_a_planted_rule_is_found_among_many_columns_and_rows(rng):
    table = pd.DataFrame(rng.normal(size=(12_000, 60))).add_prefix("c")
    table["age"], table["home"] = (
        rng.integers(18, 80, 12_000),
        rng.choice(["rent", "own", "other"], 12_000),
    )
    row = cluster_rules(table, table["age"].between(30, 49) & (table["home"] == "rent")).loc[True]
    assert set(row["rule"].split(" and ")) == {"home is rent", "29 < age ≤ 49"}
    assert row["precision"] == row["coverage"] == 1


def test_rules_on_dates_and_on_missing_values():
    table = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", "2020-01-02", "2024-06-01", None])})
    rules = cluster_rules(table, [0, 0, 1, 2])["rule"]
    assert re.fullmatch(r"day ≤ 202\d-\d\d-\d\d", rules[0]) and rules[2] == "day is missing"
    assert cluster_rules(table, [0] * 4)["rule"].tolist() == ["any row"]
