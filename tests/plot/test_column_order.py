import numpy as np
import pandas as pd
import pytest

from skcluster import Agglomerative, plot
from tests.plot.drawn import texts

VALUES = np.random.default_rng(0).normal(size=(30, 5)) + np.outer(
    np.arange(30) % 2, [0, 9, 0, 5, 9]
)


def drawn_in_order(columns, **options):
    table = pd.DataFrame(VALUES, columns=columns)
    tree, names = Agglomerative().fit(VALUES), [str(name) for name in columns]
    lines = plot.profiles(tree, table, **options).get_yticklabels()
    bands = plot.heatmap(tree, table, **options).get_xticklabels()
    return [texts(lines) == names, texts(bands) == names]


@pytest.mark.slow
@pytest.mark.parametrize(
    "columns",
    [
        range(1998, 2003),
        ["area", "1999", "2000", "2001", "2002"],
        [f"gdp_{year}" for year in range(1998, 2003)],
        [f"2020-0{month}-01" for month in range(1, 6)],
        [f"1/{day}/20" for day in range(22, 27)],
        ["Jan", "Feb", "Mar", "April", "May"],
        pd.date_range("2020-01-01", periods=5),
        pd.period_range("2020Q1", periods=5, freq="Q"),
    ],
)
def test_years_and_dates_keep_their_order(columns):
    assert drawn_in_order(columns) == [True, True]
    assert drawn_in_order(columns, keep_order=False) == [False, False]


@pytest.mark.slow
def test_other_columns_keep_it_on_request():
    columns = ["margin", "decay", "gene12000", "born_1990", "x"]
    assert drawn_in_order(columns) == [False, False]
    assert drawn_in_order(columns, keep_order=True) == [True, True]


def test_a_tree_of_the_columns_excludes_it():
    rows, columns = Agglomerative().fit(VALUES), Agglomerative().fit(VALUES.T)
    with pytest.raises(ValueError, match="leave keep_order"):
        plot.heatmap(rows, VALUES, column_tree=columns, keep_order=True)
