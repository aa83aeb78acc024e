import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from skcluster import LatentClass
from tests.benchmarks.workloads import mixed
from tests.r import r_cases


@r_cases("polca")
def test_without_smoothing_it_equals_polca(table, params, expected):
    answers = table.drop(columns="class", errors="ignore").astype("category")
    model = LatentClass(**params, smoothing=0, tol=1e-13, n_init=20, random_state=0).fit(answers)
    assert model.log_likelihood_ == pytest.approx(expected["log_likelihood"], abs=1e-5)
    assert -model.bic_.item() == pytest.approx(expected["bic"], abs=1e-4)
    assert_allclose(model.weights_, expected["weights"], atol=1e-4)
    assert_allclose(model.parameters_, expected["probabilities"], atol=1e-4)


def test_on_numbers_it_is_a_diagonal_gaussian_mixture(rng):
    X = np.vstack([rng.normal(0, 1, (300, 3)), rng.normal(3, 2, (200, 3))])
    ours = LatentClass(2, smoothing=0, unskew=False, tol=1e-12, random_state=0).fit(X)
    theirs = GaussianMixture(2, covariance_type="diag", tol=1e-12, reg_covar=0).fit(X)
    assert ours.bic_.item() == pytest.approx(-theirs.bic(X))


@pytest.mark.parametrize("k", [3, 11])
def test_the_density_follows_from_the_parameters(k):
    table = mixed(400, missing=0.2)
    model = LatentClass(k, unskew=False, random_state=0).fit(table)
    terms = np.tile(model.weights_, (400, 1))
    for name, column in table.items():
        own, rows = model.parameters_.loc[name], column.notna()
        if column.dtype == float:
            terms[rows] *= norm.pdf(
                column[rows].to_numpy()[:, None], own.loc["mean"], own.loc["sd"]
            )
        else:
            terms[rows] *= own.loc[column[rows].tolist()].to_numpy()
    shares = terms / terms.sum(axis=1, keepdims=True)
    assert_allclose(model.predict_proba(table), shares, atol=1e-10)
    assert_allclose(model.score_samples(table), np.log(terms.sum(axis=1)))
    assert model.log_likelihood_ == pytest.approx(400 * model.score(table))
    assert model.icl_[k] == pytest.approx(model.bic_[k] + 2 * np.log(shares.max(axis=1)).sum())


@pytest.mark.parametrize("sign", [1, -1])
def test_the_density_of_an_unskewed_column_is_in_its_own_units(sign, rng):
    X = sign * 50 * rng.lognormal(0, 0.8, (3000, 1))
    model, grid = LatentClass(1).fit(X), sign * np.linspace(-50, 650, 20_001)
    assert model.unskewed_columns_ == [0]
    assert np.exp(model.score_samples(grid[:, None])).sum() * 0.035 == pytest.approx(1, abs=0.01)
    assert model.parameters_.loc[(0, "mean"), 0] == pytest.approx(sign * 50, rel=0.1)


def test_classes_of_unequal_size_are_not_taken_for_skew(rng):
    group = rng.random(4000) < 0.15
    model = LatentClass(range(1, 5), random_state=0).fit(
        rng.normal(5 * group[:, None], size=(4000, 3))
    )
    assert model.n_clusters_ == 2 and model.unskewed_columns_ == []


@pytest.mark.slow
@pytest.mark.parametrize("criterion", ["bic", "icl"])
def test_counts_the_classes_of_a_long_table(criterion):
    table = mixed(7000, k=4, missing=0.1)
    model = LatentClass(range(2, 7), criterion=criterion, n_init=1, random_state=0).fit(table)
    assert model.n_clusters_ == 4 and (np.diff(model.weights_) <= 0).all()
    assert_array_equal(model.predict(table), model.labels_)


@pytest.mark.slow
@pytest.mark.parametrize("smoothing", [0, 1])
def test_no_likelihood_is_infinite(smoothing, rng):
    group = np.arange(200) % 2
    table = pd.DataFrame(
        {
            "constant": 7.0,
            "empty": np.nan,
            "spike": np.where(group, 0, rng.normal(5, 1, 200)),
            "only in one": np.where(group, np.nan, rng.normal(size=200)),
            "answer": np.where(group, "yes", "no"),
            "same": "x",
        }
    )
    model = LatentClass(smoothing=smoothing, random_state=0).fit(table)
    assert np.isfinite(model.bic_).all() and adjusted_rand_score(group, model.labels_) == 1
    new = table[:3].assign(constant=8.0, spike=[1e9, 0, 5], answer=["maybe", "no", "yes"])
    with pytest.warns(UserWarning, match="not seen at fit"):
        assert np.isfinite(model.score_samples(new)).all()


def test_only_the_distinct_rows_and_their_weights_matter(rng):
    table, counts = mixed(150, missing=0.2), rng.integers(4, size=150)
    repeated = table.loc[rng.permutation(table.index.repeat(counts))]
    ours = LatentClass([2, 3, 9], random_state=0).fit(table, sample_weight=counts)
    theirs = LatentClass([2, 3, 9], random_state=0).fit(repeated)
    assert_allclose(ours.bic_, theirs.bic_)
    assert_array_equal(ours.labels_[repeated.index], theirs.labels_)


def test_too_few_steps_warn():
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        LatentClass(3, max_iter=1, random_state=0).fit(mixed(100))


@pytest.mark.parametrize(
    "params", [{"criterion": "aic"}, {"smoothing": -1}, {"n_init": 0}, {"column_types": ["x0"]}]
)
def test_bad_parameters(params):
    with pytest.raises(ValueError, match=f"{next(iter(params))} must"):
        LatentClass(**params).fit(mixed(30))
