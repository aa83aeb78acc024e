"""A metric draws its tables without clusters in the columns' own types."""

import numpy as np
import pandas as pd
import pytest

from skcluster import PAM, GowerDistance, PairwiseDistance, metrics, selection

GOWER_OF_CODES = GowerDistance(column_types=dict.fromkeys(range(8), "nominal"))


@pytest.mark.parametrize("rotated", [False, True])
def test_each_column_keeps_its_type(customers, rotated, rng):
    table = customers.assign(
        rating=rng.integers(1, 6, 90),
        zip=rng.choice([101, 350, 999], 90),
        dose=10 ** rng.uniform(0, 6, 90),
    )
    distance = GowerDistance(column_types={"zip": "nominal", "dose": "logratio"})
    drawn = distance.references(table).draw(2000, rng, rotated=rotated)
    assert distance.fit(drawn).column_types_ == distance.fit(table).column_types_
    for name in "town", "size", "member", "rating", "zip":
        assert set(drawn[name].dropna()) == set(table[name].dropna())
    assert drawn["spend"].isna().mean() == pytest.approx(table["spend"].isna().mean(), abs=0.03)
    assert np.log10(drawn["dose"]).median() == pytest.approx(3, abs=0.5)
    assert drawn["joined"].between(table["joined"].min(), table["joined"].max()).all()


def test_ratings_are_drawn_evenly_and_flags_at_their_own_rate(rng):
    table = pd.DataFrame({"rating": rng.choice([1, 2, 5], 99), "flag": np.arange(99) % 10 == 0})
    drawn = PairwiseDistance().references(table).draw(5000, rng)
    assert drawn["rating"].value_counts(normalize=True).between(0.17, 0.23).sum() == 5
    assert drawn["flag"].mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize(
    ("metric", "values", "chances"),
    [
        ("jaccard", [0, 1], [0.5, 0.5]),
        ("dice", [0, 1, 7], [0.7, 0.2, 0.1]),
        ("euclidean", [0, 1], [0.8, 0.2]),
        ("manhattan", [1, 2, 3], None),
        ("hamming", [1, 5, 40], [0.6, 0.3, 0.1]),
        (GOWER_OF_CODES, [1, 5, 40], [0.6, 0.3, 0.1]),
    ],
)
def test_hopkins_is_a_half_on_independent_codes(metric, values, chances, rng):
    rows = rng.choice(values, (200, 8), p=chances)
    found = [
        metrics.hopkins(rows, 60, power=1, metric=metric, random_state=seed) for seed in range(5)
    ]
    assert np.mean(found) == pytest.approx(0.5, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["jaccard", "matching", "manhattan"])
@pytest.mark.parametrize(("contrast", "k"), [(0.85, 3), (0, 1)])
def test_gap_and_clest_on_flags(metric, contrast, k, rng):
    pattern = np.kron(np.eye(3), np.ones(6))[np.arange(120) % 3]
    flags = (rng.random(pattern.shape) < (0.05 if contrast else 0.3) + contrast * pattern).astype(
        int
    )
    arguments, options = (
        (PAM(metric=metric), flags, range(1, 6)),
        {"n_references": 8, "random_state": 0},
    )
    assert selection.gap_statistic(*arguments, **options).attrs["best_n_clusters"] == k
    assert selection.clest(*arguments, n_resamples=4, **options).attrs["best_n_clusters"] == k
