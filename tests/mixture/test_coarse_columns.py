"""Repeated values make no clusters of their own, and hide none."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from skcluster import AutoCluster, LatentClass, ModelBased

SHAPE = 800, 4
GROUP = np.arange(800) % 2
WORDS = ["never", "seldom", "sometimes", "often", "always"]
INDEPENDENT = {
    "0 or 1": lambda rng: rng.integers(2, size=SHAPE),
    "1 to 5": lambda rng: rng.integers(1, 6, SHAPE),
    "0 to 10, high at both ends": lambda rng: rng.binomial(10, rng.beta(0.3, 0.3, SHAPE)),
    "ages": lambda rng: rng.integers(18, 80, SHAPE),
    "counts": lambda rng: rng.poisson(1, SHAPE),
    "rounded": lambda rng: rng.gamma(2, 3, SHAPE).round(),
    "zeros": lambda rng: rng.lognormal(size=SHAPE) * (rng.random(SHAPE) < 0.7),
    "ceiling": lambda rng: rng.normal(size=SHAPE).clip(max=1),
}


def ratings(rng, spread=0.7):
    return rng.normal(2 + 2 * GROUP[:, None], spread, SHAPE).round().clip(1, 5)


def as_words(numbers):
    return pd.DataFrame(numbers.astype(int) - 1).apply(
        lambda codes: pd.Categorical.from_codes(codes, WORDS, ordered=True)
    )


@pytest.mark.slow
@pytest.mark.parametrize("is_spoilt", [False, True])
@pytest.mark.parametrize("kind", INDEPENDENT)
def test_independent_columns_are_one_class(kind, is_spoilt, rng):
    X = INDEPENDENT[kind](rng)
    if is_spoilt:
        X = np.where(rng.random(SHAPE) < 0.1, np.nan, X)
        X[0, :2] = 0.5, 999
    assert LatentClass(range(1, 4), n_init=2, random_state=0).fit(X).n_clusters_ == 1


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [LatentClass, ModelBased])
@pytest.mark.parametrize("spread", [0.4, 0.7])
def test_two_groups_of_ratings(estimator, spread, rng):
    model = estimator(range(1, 6), random_state=0).fit(ratings(rng, spread))
    assert model.n_clusters_ == 2 and adjusted_rand_score(GROUP, model.labels_) > 0.95


def test_careless_answers_add_no_classes(rng):
    favourites = rng.integers(1, 6, (3, 8))[np.arange(1500) % 3]
    X = np.where(rng.random((1500, 8)) < 0.7, favourites, rng.integers(1, 6, (1500, 8)))
    assert LatentClass(range(1, 6), random_state=0).fit(X).n_clusters_ == 3


@pytest.mark.parametrize(("gap", "decimals"), [(20, 0), (5, 1)])
def test_humps_in_one_rounded_column_are_classes(gap, decimals, rng):
    X = rng.normal(np.outer(GROUP, [gap, 0, 0, 0])).round(decimals)
    assert adjusted_rand_score(GROUP, LatentClass(range(1, 5), random_state=0).fit_predict(X)) > 0.9


def test_0_and_1_are_the_same_as_no_and_yes(rng):
    X = rng.random(SHAPE) < 0.2 + 0.6 * GROUP[:, None]
    flags, numbers = (LatentClass(2, tol=1e-12, random_state=0).fit(each) for each in (X, X * 1.0))
    assert_allclose(numbers.bic_, flags.bic_)
    assert_allclose(numbers.predict_proba(X * 1.0), flags.predict_proba(X), atol=1e-4)


def test_an_ordered_category_is_ordinal(rng):
    X = ratings(rng, 1)
    words, numbers = (LatentClass(2, random_state=0).fit(each) for each in (as_words(X), X))
    assert set(words.column_types_.values()) == {"ordinal"}
    assert_allclose(words.bic_, numbers.bic_)
    assert_array_equal(words.labels_, numbers.labels_)
    chances = words.parameters_.loc[0]
    assert chances.index.tolist() == WORDS
    assert_allclose(np.arange(1, 6) @ chances, numbers.parameters_.loc[(0, "mean")])
    log_odds = np.log(chances[0] / chances[1])
    assert_allclose(np.diff(log_odds, 3), 0, atol=1e-8)  # a parabola in the level's place
    n_parameters = (2 * words.log_likelihood_ - words.bic_[2]) / np.log(len(X))
    assert n_parameters == pytest.approx(4 * (4 + 2) + 1)


def test_a_new_value_counts_as_the_nearest_level(rng):
    X = ratings(rng)
    model = LatentClass(2, random_state=0).fit(X)
    assert model.log_likelihood_ == pytest.approx(len(X) * model.score(X))
    assert_allclose(model.predict_proba([[0, 2.2, 3.9, 7]]), model.predict_proba([[1, 2, 4, 5]]))


def test_more_parameters_than_the_table_can_identify(rng):
    answers = rng.random((800, 3)) < 0.2 + 0.6 * GROUP[:, None]
    LatentClass(2, random_state=0).fit(answers)
    with pytest.warns(UserWarning, match="more parameters than .* identify: 11, .* allow 7"):
        LatentClass(3, random_state=0).fit(answers)
    assert AutoCluster(3, random_state=0).fit(answers).n_clusters_ == 3  # and it does not warn


def test_gaussians_find_no_clusters_in_independent_0_and_1(rng):
    assert ModelBased(range(1, 5), random_state=0).fit(INDEPENDENT["0 or 1"](rng)).n_clusters_ == 1


@pytest.mark.parametrize("kind", ["1 to 5", "counts", "zeros", "ceiling"])
@pytest.mark.parametrize("name", ["VVI", "VVV"])
def test_no_gaussian_collapses_onto_one_value(kind, name, rng):
    X = INDEPENDENT[kind](rng)
    model = ModelBased(6, models=name, random_state=0).fit(X)
    assert (np.einsum("kii->ki", model.covariances_) > X.var(axis=0) / 100).all()


@pytest.mark.parametrize("estimator", [LatentClass, ModelBased])
def test_ratings_that_differ_in_their_last_bit(estimator, rng):
    X = ratings(rng, 0.4) / 10
    X[::3] = np.nextafter(X[::3], 1)
    assert estimator(range(1, 5), random_state=0).fit(X).n_clusters_ == 2
