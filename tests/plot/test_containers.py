"""A plot is the same whatever kind of table holds the rows."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from skcluster import PAM, LatentClass, plot

RANDOM = np.random.default_rng(0)
COLUMNS = {
    "size": (RANDOM.normal(size=30) + np.repeat([0, 9], 15)).tolist(),
    "cost": RANDOM.normal(size=30).tolist(),
    "town": ["Oslo"] * 15 + ["Rome"] * 15,
}


def records(columns):
    return pd.DataFrame(columns).to_dict("records")


@pytest.mark.slow
@pytest.mark.parametrize("container", [pl.DataFrame, pa.table, records])
@pytest.mark.parametrize("model", [PAM(2), LatentClass(2, random_state=0)], ids=repr)
@pytest.mark.parametrize(
    ("draw", "options"),
    [
        (plot.clusters, {"color_by": "town", "arrows": True}),
        (plot.profiles, {}),
        (plot.heatmap, {}),
        (plot.silhouette, {}),
        (plot.dissimilarity, {}),
    ],
)
def test_the_pixels_are_those_of_a_pandas_frame(container, model, draw, options):
    def pixels(table):
        canvas = draw(model.fit(table), table, **options).figure.canvas
        canvas.draw()
        return np.array(canvas.buffer_rgba())

    with plt.rc_context({"figure.dpi": 40}):
        assert_array_equal(pixels(container(COLUMNS)), pixels(pd.DataFrame(COLUMNS)))


def test_the_map_does_not_call_rows_without_values_noise():
    rows = [[0, 0], [1, 1], [9, 8], [8, 9], [None, None]]
    legend = plot.clusters(PAM(2).fit(rows)).get_legend()
    assert "No values (1)" in [text.get_text() for text in legend.texts]
