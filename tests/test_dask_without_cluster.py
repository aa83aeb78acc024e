"""Dask on its own scheduler reads a table as a fit in memory does, or refuses it."""

import datetime
import itertools
from decimal import Decimal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skcluster import CLARA, PAM, FuzzyCMeans, KMeansR
from skcluster.selection import scorer
from tests.benchmarks.workloads import blobs

N = 12_000
ROWS = np.arange(N)
NUMBERS = pd.DataFrame(blobs(N, 2, 3, spread=8), columns=["x", "y"])
QUICK = {"sample_size": 100, "n_draws": 2, "random_state": 0}
ON_DASK = [
    CLARA(3, **QUICK),
    KMeansR(3, algorithm="lloyd", init=NUMBERS[:3]),
    FuzzyCMeans(3, init=NUMBERS[:3]),
]


def words(numbers):
    return ["".join(chr(97 + i // 26**j % 26) for j in range(3)) for i in numbers]


def objects(cells):
    return pd.Series(list(cells), dtype=object).mask(ROWS % 9 == 0, None)


@pytest.mark.slow
@pytest.mark.parametrize(
    "column",
    [
        objects(map(bool, ROWS % 3)),
        objects(datetime.date(2020, 1, 1 + i % 5) for i in ROWS),
        objects(datetime.datetime(2020, 1, 1, i % 24, tzinfo=datetime.UTC) for i in ROWS),
        objects(Decimal(int(i % 5)) / 4 for i in ROWS),
        objects(int(i % 50) for i in ROWS),
        objects(f"0{i % 3}" for i in ROWS),
        objects(words(ROWS % 7000)),
        pd.Series(np.where(ROWS == 11_111, "rare", None)),
    ],
    ids=["booleans", "dates", "zoned", "decimals", "integers", "codes", "many levels", "one cell"],
)
def test_a_column_that_dask_turns_into_text(column):
    table = NUMBERS.assign(column=column)
    lazy = dd.from_pandas(table, 4)
    on_dask, in_memory = (CLARA(3, **QUICK).fit(each) for each in (lazy, table))
    assert type(on_dask.metric_) is type(in_memory.metric_)
    assert_array_equal(on_dask.labels_, in_memory.labels_)
    assert on_dask.inertia_ == pytest.approx(in_memory.inertia_, rel=1e-3)
    assert_array_equal(in_memory.predict(lazy).compute(), in_memory.labels_)
    assert_array_equal(on_dask.predict(table), in_memory.labels_)


@pytest.mark.parametrize(
    ("cells", "message"),
    [(np.where(ROWS == 11_111, "?", ROWS % 5), "'\\?'"), (words(ROWS), "identifier")],
)
def test_what_a_fit_in_memory_refuses_is_refused(cells, message):
    with pytest.raises(ValueError, match=f"'column'.*{message}"):
        CLARA(3, **QUICK).fit(dd.from_pandas(NUMBERS.assign(column=cells), 4))


@pytest.mark.parametrize("model", ON_DASK, ids=lambda model: type(model).__name__)
def test_blank_rows_take_no_part(model):
    table = NUMBERS.mask(pd.Series((ROWS % 50 == 7) | (ROWS >= 9000)), axis=0)
    expected, summary = model.fit_predict(table), model.summary()
    assert_array_equal(model.fit_predict(dd.from_pandas(table, 4)), expected)
    assert_allclose(model.summary(), summary)


@pytest.mark.parametrize("model", ON_DASK, ids=lambda model: type(model).__name__)
def test_rows_that_change_their_order_are_refused_and_the_advice_works(model):
    passes = itertools.count()
    shuffled = dask.delayed(lambda: NUMBERS.sample(frac=1, random_state=next(passes)))()
    lazy = dd.from_delayed([shuffled], meta=NUMBERS[:0])
    with pytest.raises(ValueError, match=r"changed from one pass to the next.*X.persist\(\)"):
        model.fit(lazy)
    fixed = lazy.persist()
    assert_array_equal(model.fit_predict(fixed), model.predict(fixed.compute()))


def test_a_model_fitted_on_text_reads_it_from_dask():
    table = NUMBERS[:90].assign(code=pd.Categorical([7, "a", 2.5] * 30))
    model = PAM(3).fit(table)
    assert_array_equal(
        model.predict(dd.from_pandas(table.astype({"code": object}), 2)).compute(), model.labels_
    )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_scores_count_the_rows_that_clara_does_not_keep(metric, rng):
    rows = rng.normal(size=(8000, 2)) + 9 * (np.arange(8000) % 2)[:, None]
    model = CLARA(2, metric=metric, random_state=0)
    expected = scorer("pseudo_f")(model.fit(rows), rows)
    assert scorer("pseudo_f")(model.fit(da.from_array(rows, 3000)), rows) == pytest.approx(
        expected, rel=0.05
    )
