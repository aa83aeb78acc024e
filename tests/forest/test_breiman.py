import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris, make_blobs

from skcluster import BreimanForest, RandomForestEmbedding
from skcluster.forest import outlier_scores, prototypes
from tests.r import r_cases


@r_cases("breiman")
def test_error_and_importance_are_like_r_s(table, params, expected):
    forest = BreimanForest(**params).fit(table.drop(columns="class"), table["class"])
    assert forest.oob_error_ == pytest.approx(expected["error"], abs=0.02)
    z = forest.permutation_importance()["z"]
    assert np.corrcoef(z, expected["z"])[0, 1] > 0.9
    assert z.max() == pytest.approx(expected["z"].max(), rel=0.25)


def test_out_of_bag_votes_are_honest(rng):
    X, y = rng.normal(size=(400, 4)), rng.choice(["no", "yes"], 400)
    forest = BreimanForest(200, random_state=0).fit(X, y)
    assert forest.score(X, y) == 1
    assert 0.4 < forest.oob_error_ < 0.6
    voted = forest.classes_[forest.oob_votes_.argmax(axis=1)]
    assert forest.oob_confusion_.values.tolist() == pd.crosstab(y, voted).values.tolist()
    assert forest.oob_error_ == pytest.approx(np.mean(voted != y))


def test_permutation_importance_ignores_how_many_values_a_column_has(rng):
    table = pd.DataFrame({"flag": rng.random(500) < 0.5, "noise": rng.normal(size=500)})
    forest = BreimanForest(random_state=0).fit(table, table["flag"] ^ (rng.random(500) < 0.2))
    importance = forest.permutation_importance()
    assert importance.loc["flag", "importance"] > 0.1 > 4 * abs(importance["importance"]["noise"])
    assert_allclose(importance["z"], importance["importance"] / importance["se"])


def test_class_weights_recall_more_of_a_rare_class(rng):
    y = np.arange(2000) < 100
    X = rng.normal(size=(2000, 3)) + y[:, None]
    plain, balanced, by_name = (
        BreimanForest(100, class_weight=weights, random_state=0).fit(X, y).oob_confusion_.iat[1, 1]
        for weights in (None, "balanced", {True: 19})
    )
    assert min(balanced, by_name) > 1.5 * plain


@pytest.mark.parametrize(
    ("y", "params", "message"),
    [
        (["a", None, "b"], {}, "missing .* row 1"),
        (["a", "b"], {}, "each of the 3 rows"),
        (["a", "b", "a"], {"class_weight": {"c": 2}}, "names 'c'"),
    ],
)
def test_bad_classes(y, params, message):
    with pytest.raises(ValueError, match=message):
        BreimanForest(**params).fit(np.eye(3), y)


@r_cases("proximity")
def test_outliers_and_prototypes_are_r_s(table, params, expected):
    scaled = ((table - table.mean()) / table.std()).to_numpy()
    proximity = np.exp(-np.linalg.norm(scaled[:, None] - scaled, axis=2))
    assert_allclose(outlier_scores(proximity, **params), expected["outliers"], atol=1e-10)
    medians = prototypes(proximity, table, **params).xs("median", level="quartile").to_numpy()
    # R chooses at random among equally good rows; all its choices were recorded.
    assert np.isclose(expected["centres"], medians).all(axis=2).any(axis=0).all()


def test_flipped_labels_rank_on_top():
    X, y = make_blobs(300, centers=5 * np.eye(3), random_state=0)
    flipped = [3, 50, 120, 200, 280]
    y[flipped] = (y[flipped] + 1) % 3
    scores = outlier_scores(BreimanForest(random_state=0).fit(X, y))
    assert sorted(scores.argsort()[-5:]) == flipped


def test_planted_outliers_rank_on_top(rng):
    centres = 6.0 * rng.permuted(np.tile(np.arange(3), (8, 1)), axis=1).T
    X = centres[np.arange(300) % 3] + rng.normal(size=(300, 8))
    X[:5] = centres[rng.integers(3, size=(5, 8)), np.arange(8)]  # each cell is ordinary
    scores = outlier_scores(RandomForestEmbedding(min_samples_leaf=10, random_state=0).fit(X))
    assert sorted(scores.argsort()[-5:]) == list(range(5))


def test_prototypes_keep_the_table_s_own_units_and_levels(customers):
    forest = BreimanForest(100, random_state=0).fit(customers, np.tile(list("abc"), 30))
    found = prototypes(forest, customers)
    medians = found.xs("median", level="quartile")
    assert medians["town"].to_dict() == {"a": "Oslo", "b": "Rome", "c": "Lima"}
    assert medians["size"].tolist() == ["S", "M", "L"]
    assert medians["joined"].dt.year.tolist() == [2020, 2020, 2021]
    assert_allclose(medians["spend"], [0, 10, 20], atol=0.5)
    assert found["spend"].is_monotonic_increasing


@pytest.mark.parametrize("heavy", range(3))
def test_a_heavy_class_does_not_erase_the_others(heavy):
    forest = BreimanForest(200, class_weight={heavy: 100}, random_state=0)
    confusion = forest.fit(*load_iris(return_X_y=True)).oob_confusion_
    assert forest.oob_score_ > 0.85 and confusion.loc[heavy, heavy] >= 47
