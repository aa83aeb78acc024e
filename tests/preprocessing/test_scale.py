from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform

from skcluster import PairwiseDistance, Scale
from tests.r import r_cases


@r_cases("scale")
def test_equals_r(table, params, expected):
    distances = PairwiseDistance().fit_transform(Scale(**params).fit_transform(table))
    assert_allclose(squareform(distances), expected["d"], rtol=1e-14)


def test_range_is_min_max():
    assert_array_equal(
        Scale("range").fit_transform([[2], [np.nan], [3], [6]]).T, [[0, np.nan, 0.25, 1]]
    )


@pytest.mark.parametrize("spread", ["sd", "mad", "range"])
def test_constant_and_empty_columns(spread):
    assert_array_equal(Scale(spread).fit_transform([[0.1, np.nan]] * 3), [[0, np.nan]] * 3)


def test_other_columns_pass_through_and_back(customers):
    table = customers.assign(name=customers.index)
    scale = Scale().fit(table)
    scaled, others = scale.transform(table), ["town", "size", "member", "name"]
    pd.testing.assert_frame_equal(scaled[others], table[others])
    assert_allclose(scaled[["spend", "joined"]].std(), 1)
    assert_allclose(scale.inverse_transform(scaled)["spend"], table["spend"])


def test_a_mixed_array():
    rows = [[1, "a"], [2, "b"], [3, "a"]]
    assert Scale().fit_transform(rows).tolist() == [[-1, "a"], [0, "b"], [1, "a"]]


def test_numbers_written_as_text_are_not_left_unscaled():
    with pytest.raises(ValueError, match="'price' holds numbers"):
        Scale().fit(pd.DataFrame({"price": [f"{n},5" for n in range(20)]}))


def test_the_mean_is_the_exact_one_rounded_once(rng):
    """So no bit depends on what long double is on this machine."""
    rows = rng.normal(size=(999, 20)) * 10.0 ** rng.integers(-6, 7, (999, 20))
    exact = [float(sum(map(Fraction, column)) / len(rows)) for column in rows.T]
    assert Scale().fit(rows).center_.tolist() == exact
