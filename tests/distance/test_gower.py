import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform

from skcluster import GowerDistance
from tests.r import r_cases, r_table


def condensed(table, **params):
    return squareform(GowerDistance(**params).fit_transform(table), checks=False)


def terms_by_column(table, **params):
    """Each column's terms for all pairs; NaN where it is not compared."""
    terms = {}
    for name in table:
        alone = {other: 0 for other in table if other != name}
        matrix = GowerDistance(weights=alone, missing="skip", **params).fit_transform(table)
        unused = table[name].isna().to_numpy()
        matrix[unused] = matrix[:, unused] = np.nan
        if params.get("column_types", {}).get(name) == "asymmetric":
            matrix[np.ix_(table[name] == 0, table[name] == 0)] = np.nan
        terms[name] = squareform(matrix, checks=False)
    return pd.DataFrame(terms)


@r_cases("daisy")
def test_equals_daisy_to_the_bit(table, params, expected):
    assert_array_equal(condensed(table, **params), expected["d"])


@r_cases("gowdis")
def test_ranks_and_logarithms_equal_r(table, params, expected):
    assert_allclose(condensed(table, **params), expected["d"], rtol=1e-13)


@pytest.mark.parametrize("ordinal", ["classic", "metric", "podani"])
def test_transform_is_symmetric_and_blind_to_the_batch(ordinal, rng):
    table = r_table("survey_gaps").sample(600, replace=True, random_state=0, ignore_index=True)
    table = table.mask(rng.random(table.shape) < 0.2)
    distance = GowerDistance(ordinal=ordinal, column_types={"smoker": "asymmetric"})
    matrix = distance.fit_transform(table)
    assert_array_equal(distance.transform(table), matrix.T)
    assert_array_equal(distance.transform(table[400:401]), matrix[400:401])
    assert not np.diagonal(matrix).any() and np.nanmax(matrix) <= 1


def test_thin_pairs_are_filled_with_the_mean_term(rng):
    table = r_table("survey").mask(rng.random((40, 7)) < 0.35)
    weights = np.arange(1.0, 8)
    terms = terms_by_column(table)
    shared = terms.notna() @ weights
    shortfall = np.maximum(weights.sum() / 2 - shared, 0)
    mean_term = np.average(terms.mean(), weights=weights)
    expected = (terms.fillna(0) @ weights + shortfall * mean_term) / (shared + shortfall)
    ours, thick = condensed(table, weights=weights), shortfall == 0
    assert 0.1 < thick.mean() < 0.9
    assert_allclose(ours, expected)
    assert_array_equal(ours[thick], condensed(table, weights=weights, missing="skip")[thick])


def test_shared_absences_count_as_observed():
    table = pd.DataFrame([[1, 0, 0, 0, 0], [1, 0, 0, 0, 0], [0, 1, 0, 0, 0], [0, 0, 1, 1, 1]])
    types = dict.fromkeys(table, "asymmetric")
    assert condensed(table, column_types=types).tolist() == [0, 1, 1, 1, 1, 1]


def test_nothing_to_compare_is_nan_under_rs_rule_unless_identical():
    rows = [[1, None], [None, 2], [None, None], [None, None], [3, 5]]
    matrix = GowerDistance(missing="skip").fit_transform(rows)
    assert np.isnan(matrix[0, 1]) and np.isnan(matrix[2, 4]) and matrix[2, 3] == 0


def test_a_nearly_empty_row_is_not_close_to_everything(customers):
    table = customers.assign(country="NO").astype({"member": "boolean"})
    table.iloc[3, :-1] = None
    assert not GowerDistance(missing="skip").fit_transform(table)[3].any()
    assert np.delete(GowerDistance().fit_transform(table)[3], 3).min() > 0.2


def test_empty_and_weightless_columns_change_nothing():
    table = r_table("survey_gaps")
    padded = table.assign(a=np.nan, b=None, c=np.nan, name=[f"n{row}" for row in range(40)])
    assert_array_equal(condensed(padded, weights={"name": 0}), condensed(table))


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"ordinal": "podani", "column_types": {"smoker": "asymmetric", "visits": "ordinal"}},
        {"ordinal": "metric", "ranges": {"age": 5, "income": 1e-3}},
        {"ranges": "robust"},
    ],
)
def test_balanced_weights_and_contributions_follow_the_terms(params):
    table = r_table("survey_gaps")
    terms = terms_by_column(table, **params)
    balanced = GowerDistance(weights="balanced", **params).fit(table)
    assert_allclose(balanced.weights_, (1 / terms.mean()).replace(np.inf, 0))
    shares = terms.sum() * np.arange(1, 8)
    weighted = GowerDistance(weights=range(1, 8), **params).fit(table)
    assert_allclose(weighted.column_contributions_, shares / shares.sum())


def test_ranges():
    column = pd.DataFrame({"x": [0, 3, 2, 1, 4, 1000]})
    assert condensed(column, ranges="robust")[:5].tolist() == [0.75, 0.5, 0.25, 1, 1]
    assert condensed(column, ranges={"x": 8})[:5].tolist() == [0.375, 0.25, 0.125, 0.5, 1]
    assert condensed([[0]] * 9 + [[5], [10]], ranges="robust")[-1] == 0.5  # no spread inside
    dates = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", "2020-01-08"])})
    assert condensed(dates, ranges={"day": pd.Timedelta(weeks=4)}) == 0.25


def test_a_new_value_in_a_constant_column_is_a_mismatch():
    assert GowerDistance().fit([[5], [5]]).transform([[5], [5.1]]).tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize("ordinal", ["classic", "metric", "podani"])
@pytest.mark.parametrize("ordered", [False, True])
def test_an_unseen_category_matches_nothing(ordinal, ordered):
    table = pd.DataFrame({"size": pd.Categorical(list("SML"), list("SML"), ordered=ordered)})
    distance = GowerDistance(ordinal=ordinal).fit(table)
    with pytest.warns(UserWarning, match="'size'.*'XL'"):
        matrix = distance.transform(pd.DataFrame({"size": ["XL", "M"]}))
    assert matrix[0].tolist() == [1, 1, 1] and matrix[1, 1] == 0


@pytest.mark.parametrize("ordinal", ["classic", "metric", "podani"])
def test_a_new_ordinal_number_falls_between_its_neighbours(ordinal):
    distance = GowerDistance(column_types={0: "ordinal"}, ordinal=ordinal).fit([[1], [10], [900]])
    low, middle, high = distance.transform([[11]])[0]
    assert 0 < middle == high < low


def test_column_types(customers):
    distance = GowerDistance(column_types={"member": "asymmetric"}).fit(customers)
    expected = ["numeric", "nominal", "ordinal", "asymmetric", "numeric"]
    assert distance.column_types_ == dict(zip(customers, expected, strict=True))
    assert condensed([[1], [2], [9]], column_types={0: "nominal"}).tolist() == [1, 1, 1]
    numerals = [["1"], ["2"], ["5"], [" "]]
    assert condensed(numerals, column_types={0: "numeric"})[:2].tolist() == [0.25, 1]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"weights": {"spent": 2}}, "weights names 'spent'.*no such column.*'spend'"),
        ({"weights": [1, 2]}, "each of the 5 columns"),
        ({"weights": {"spend": -1}}, r"weights\['spend'\]"),
        ({"weights": [0] * 5}, "positive"),
        ({"weights": "equal"}, "'balanced'"),
        ({"column_types": {"city": "nominal"}}, "column_types names 'city'"),
        ({"column_types": {"town": "factor"}}, r"column_types\['town'\] must be one of"),
        ({"column_types": {"town": "ordinal"}}, "text has no order"),
        ({"column_types": {"town": "numeric"}}, "row 'c0' holds 'Oslo'"),
        ({"column_types": {"town": "asymmetric"}}, "two levels, but column 'town'"),
        ({"column_types": {"spend": "asymmetric"}}, "0 and 1.*column 'spend', row 'c1'"),
        ({"column_types": {"spend": "logratio"}}, "positive, but column 'spend'"),
        ({"ranges": {"town": 1}}, "'town', which is nominal"),
        ({"ranges": {"spend": 0}}, r"ranges\['spend'\]"),
        ({"ordinal": "rank"}, "ordinal must be"),
        ({"missing": "drop"}, "missing must be"),
    ],
)
def test_bad_parameters(params, message, customers):
    with pytest.raises(ValueError, match=message):
        GowerDistance(**params).fit(customers)


def test_a_range_that_overflows():
    with pytest.raises(ValueError, match="overflow"):
        GowerDistance().fit([[-1e308], [1e308]])
