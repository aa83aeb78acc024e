import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from scipy.stats import skew
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from skcluster import Agglomerative, KMeansR, MixedEmbedding, ModelBased, metrics
from skcluster.preprocessing import principal_axes
from skcluster.selection import gap_statistic
from tests.benchmarks.workloads import mixed
from tests.r import r_cases, r_table
from tests.spying import count_calls

PLAIN = {"unskew": False, "whitening": 0}


def naive(table):
    numbers = table.select_dtypes("number")
    parts = [((numbers - numbers.mean()) / numbers.std(ddof=0)).fillna(0)]
    for _, column in table.select_dtypes(exclude="number").items():
        flags = pd.get_dummies(column, dtype=float).mask(column.isna())
        parts.append((flags - flags.mean()).fillna(0))
    return np.hstack(parts)


@r_cases("famd")
def test_equals_factominer(table, params, expected):
    model = MixedEmbedding(**params, weighting="famd", unskew=False)
    points = model.fit_transform(table)
    signs = np.sign((points * expected["coordinates"]).sum(axis=0))
    assert_allclose(points * signs, expected["coordinates"], atol=1e-9)
    assert_allclose(model.explained_variance_, expected["variances"])
    assert_allclose(100 * model.explained_variance_ratio_, expected["percentages"])
    numeric = table.select_dtypes("number").columns.drop("constant", errors="ignore")
    assert_allclose(model.loadings_.loc[numeric] * signs, expected["loadings"], atol=1e-9)


@pytest.mark.parametrize("n_rows", [20, 300])
def test_keeps_the_distances_of_standard_scores_and_indicators(n_rows):
    table = mixed(n_rows, missing=0.1)
    assert_allclose(pdist(MixedEmbedding(**PLAIN).fit_transform(table)), pdist(naive(table)))


@pytest.mark.slow
def test_a_few_axes_of_many_levels_are_the_exact_ones(monkeypatch, rng):
    table = mixed(1500, missing=0.05).assign(shop=pd.Categorical(rng.integers(700, size=1500)))
    calls = count_calls(monkeypatch, principal_axes, "eigsh")
    points = MixedEmbedding(6, **PLAIN).fit_transform(table)
    left, roots, _ = np.linalg.svd(naive(table), full_matrices=False)
    assert calls
    assert_allclose(abs(points), abs(left * roots)[:, :6], atol=1e-7)


@pytest.mark.slow
def test_thousands_of_levels_take_little_memory(rng):
    table = mixed(20_000, numeric=2, nominal=1)
    table["postcode"] = pd.Categorical(rng.integers(8000, size=20_000))
    tracemalloc.start()
    points = MixedEmbedding().fit_transform(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert points.shape == (20_000, 100) and peak < 8 * 20_000 * 8000 / 10


@pytest.mark.parametrize("sign", [1, -1])
def test_a_skewed_column_is_straightened_in_any_units(sign, rng):
    table = pd.DataFrame({"income": sign * rng.lognormal(size=2000)})
    model = MixedEmbedding().fit(table)
    points = model.transform(table)
    assert model.unskewed_columns_ == ["income"] and abs(skew(points[:, 0])) < 0.6
    assert_allclose(MixedEmbedding().fit_transform(1e-9 * table + 5e-9), points, atol=1e-9)
    steps = np.diff(model.transform(pd.DataFrame({"income": np.linspace(-1e4, 1e4, 10**5)}))[:, 0])
    assert (steps >= 0).all()


@pytest.mark.parametrize("flaw", ["wild value", "rare level", "repeated column"])
def test_no_flaw_hides_the_groups(flaw, rng):
    group = np.arange(300) % 2
    table = pd.DataFrame({name: rng.normal(8 * group) for name in "abc"})
    if flaw == "wild value":
        table.loc[7] = 999_999_999
    elif flaw == "rare level":
        table = table.assign(**{name: np.where(table.index == 7, "x", "y") for name in "defgh"})
    else:
        size = rng.normal(size=300)
        table = table.assign(**{name: rng.normal(size, 0.05) for name in "defg"})
    labels = make_pipeline(MixedEmbedding(), KMeansR(2, random_state=0)).fit_predict(table)
    assert adjusted_rand_score(group, labels) > 0.95


def test_missing_values_and_unseen_levels_sit_at_the_centre():
    table = pd.DataFrame({"x": [1.0, 2, 3, np.nan], "town": ["a", "a", "b", "b"]})
    model = MixedEmbedding().fit(table)
    with pytest.warns(UserWarning, match="'town' has categories not seen"):
        new = model.transform(pd.DataFrame({"x": [2, np.nan, np.nan], "town": [None, "c", None]}))
    assert_allclose(new, [[0, 0], [0, 0], [np.nan, np.nan]], atol=1e-12)


@pytest.mark.filterwarnings("ignore:.*not seen at fit")
def test_weights_count_as_repeats(rng):
    table, counts = mixed(200, missing=0.1), rng.integers(4, size=200)
    weighted = MixedEmbedding().fit(table, sample_weight=counts)
    repeated = MixedEmbedding().fit(table.loc[table.index.repeat(counts)])
    assert_allclose(weighted.transform(table), repeated.transform(table), atol=1e-8)


def test_column_types():
    table = r_table("survey").assign(member=lambda t: t["age"] > 40)
    model = MixedEmbedding(column_types={"visits": "nominal"}).fit(table)
    assert {"visits=50.0", "rating", "member=True"} <= set(model.loadings_.index)
    assert model.column_types_["rating"] == "ordinal"


def test_methods_for_numbers_work_behind_it():
    table = mixed(150, numeric=4, nominal=4, k=3)
    for last in KMeansR(3, random_state=0), Agglomerative(3), ModelBased(3, models="VII"):
        assert len(set(make_pipeline(MixedEmbedding(), last).fit_predict(table))) == 3
    model = make_pipeline(MixedEmbedding(), KMeansR(random_state=0))
    assert np.isfinite(gap_statistic(model, table, [1, 2], n_references=3)["gap"]).all()
    points = MixedEmbedding().fit_transform(table)
    assert np.isfinite(metrics.validity_indices(points, KMeansR(3).fit_predict(points))["ccc"])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_components": 0}, "n_components must .*, or None"),
        ({"n_components": 30}, "n_components=30 is more than the 7 directions"),
        ({"weighting": "mca"}, "weighting must be"),
        ({"unskew": "no"}, "unskew must be True or False"),
        ({"whitening": 2}, "whitening must .* at most 1, or 'auto'"),
        ({"column_types": {"agee": "nominal"}}, "names 'agee'"),
        ({"column_types": {"town": "ordinal"}}, "'town' is declared ordinal"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        MixedEmbedding(**params).fit(r_table("survey").astype({"town": object}))
