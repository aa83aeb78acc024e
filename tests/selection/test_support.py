"""Branch support."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline

from skcluster import PAM, Agglomerative, Divisive, GowerDistance, PairwiseDistance, Scale
from skcluster._table import as_table
from skcluster.distance import Distance
from skcluster.selection import branch_support
from skcluster.selection.support import fit_curve
from tests.r import r_cases

X = abs(make_blobs([4, 6, 8], 60, cluster_std=2, random_state=0)[0])
QUICK = {"n_resamples": 10, "random_state": 0}


@r_cases("pvclust")
def test_the_curve_through_pvclusts_counts_gives_its_values(table, params, expected):
    fits = [fit_curve(counts, 2000, expected["scales"]) for counts in expected["counts"]]
    assert_allclose(
        np.transpose(fits), [expected[name] for name in ("bp", "au", "au_se")], atol=1e-9
    )


@r_cases("pvclust")
def test_agrees_with_pvclust_within_the_sampling_error(table, params, expected):
    tree = Agglomerative(**params).fit(expected["x"])
    support = branch_support(tree, expected["x"], n_resamples=300, random_state=0)
    assert_array_equal(tree.leaf_order_, expected["order"])
    assert_allclose(support["height"], expected["height"])
    assert_allclose(support["bp"], expected["bp"], atol=0.035)  # four standard errors at most
    assert (
        abs(support["au"] - expected["au"])
        <= 4 * np.hypot(support["au_se"], expected["au_se"]) + 0.01
    ).all()


@pytest.mark.parametrize(
    "distance",
    [
        *map(PairwiseDistance, ["euclidean", "spearman", "seuclidean", "hellinger", "jaccard"]),
        GowerDistance(),
    ],
    ids=repr,
)
def test_a_metrics_resample_is_its_fit_on_those_columns(distance, rng):
    table, columns = as_table(X * (X > 2)), rng.integers(60, size=70)
    own = distance.fit(table).on_columns(table, columns)
    refitted, whole = Distance.on_columns(distance, table, columns), slice(0, 18)
    assert_allclose(own.block(whole, whole), refitted.block(whole, whole), atol=1e-12)


@pytest.mark.parametrize(
    ("tree", "rows"),
    [
        (Divisive(), X),
        (make_pipeline(Scale(), Agglomerative()), X),
        (
            make_pipeline(GowerDistance(), Agglomerative()),
            pd.DataFrame(X).assign(kind="a").rename(columns=str),
        ),
        (Agglomerative(metric="cosine"), sparse.csr_array(X)),
        (Agglomerative(), np.vstack([np.full(60, np.nan), X])),
        (Agglomerative().fit(X, members=np.arange(18) % 3 + 1), X),
    ],
)
def test_the_planted_groups_are_supported_by_every_route(tree, rows):
    support = branch_support(tree, rows, **QUICK)
    assert len(support) == 17 and {4, 6, 8, 18} <= set(support.query("bp == 1 and au == 1")["size"])
    assert support["bp"].median() < 0.9


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_summing_all_resamples_at_once_changes_nothing(metric, monkeypatch):
    at_once = branch_support(Agglomerative(metric=metric), X, **QUICK)
    monkeypatch.setattr("skcluster.selection.support._MOST_TERMS", 0)
    pd.testing.assert_frame_equal(branch_support(Agglomerative(metric=metric), X, **QUICK), at_once)


def test_threads_change_nothing():
    one, two = (branch_support(Agglomerative(), X, n_jobs=n, **QUICK) for n in (1, 2))
    pd.testing.assert_frame_equal(one, two)


@pytest.mark.parametrize(
    ("tree", "rows", "message"),
    [
        (PAM(), X, "Agglomerative or a Divisive"),
        (Agglomerative(), X[:, :2], "bootstrap_stability"),
        (Agglomerative(metric="precomputed"), squareform(pdist(X)), "needs the table"),
        (Agglomerative().fit(X), X[:9], "training rows"),
        (Agglomerative().fit(X), X[::-1], "training rows"),
    ],
)
def test_refusals(tree, rows, message):
    with pytest.raises(ValueError, match=message):
        branch_support(tree, rows, **QUICK)


@pytest.mark.parametrize("linkage", ["average", "ward", "single"])
def test_equal_rows_have_no_branches_among_them(linkage, rng):
    rows = np.repeat(rng.normal(size=(2, 10)), 4, axis=0)
    support = branch_support(Agglomerative(linkage=linkage), rows, n_resamples=50, random_state=0)
    assert support["au"].tolist() == (support["size"] >= 4).tolist()


def test_a_tie_does_not_always_fall_the_same_way():
    rows = np.outer([0, 1, 2, 9], np.ones(10))
    support = branch_support(
        Agglomerative(linkage="complete"), rows, n_resamples=200, random_state=0
    )
    assert support["bp"].tolist() == pytest.approx([0.5, 1, 1], abs=0.05)
