import numpy as np
import pandas as pd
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
