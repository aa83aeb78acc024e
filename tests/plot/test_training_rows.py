"""Other rows never get the training labels, and the training rows always do."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster
from sklearn.base import clone
from sklearn.datasets import load_iris, make_blobs, make_circles
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skcluster as sk
from skcluster import plot
from skcluster.plot.fitted import Fitted
from skcluster.report import Report
from skcluster.selection import ClusterCountSearch, NoSplit
from tests.discovery import CLUSTERERS, make

ROWS = make_blobs(200, centers=[[20, 20, 30], [28, 29, 30], [20, 38, 30]], random_state=0)[0]
FIRST, SECOND = (pd.DataFrame(half, columns=["a", "b", "noise"]) for half in np.split(ROWS, 2))
MODELS = [
    *map(make, CLUSTERERS),
    sk.PAM(3, metric="gower"),
    sk.PAM(3, metric="cosine"),
    sk.PAM(3, metric=sk.ForestDistance(20, random_state=0)),
    make_pipeline(sk.MixedEmbedding(), sk.KMeansR(3, random_state=0)),
    make_pipeline(StandardScaler(), sk.Agglomerative(3)),
    make_pipeline(sk.GowerDistance(), sk.PAM(3)),
    make_pipeline(StandardScaler(), cluster.AgglomerativeClustering(3)),
    GridSearchCV(sk.PAM(), {"n_clusters": [2, 3]}, cv=NoSplit()),
    ClusterCountSearch(sk.KMeansR(), [2, 3], random_state=0),
    cluster.KMeans(3, random_state=0),
    cluster.HDBSCAN(copy=True),
    cluster.SpectralClustering(3, gamma=0.1),
]
REFUSAL = "does not hold the training rows: .*Pass the rows that the model was fitted on"


def named(table, prefix):
    return table.rename(index=f"{prefix}{{}}".format)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=lambda model: repr(model)[:40])
@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray, pl.from_pandas])
def test_every_model_tells_its_rows_from_others(model, form):
    model = clone(model).fit(form(FIRST))
    for own in FIRST, FIRST.round(2), FIRST.assign(extra=1), FIRST[["a"]], FIRST[["noise"]]:
        Fitted.of(model, form(own))
    for other in SECOND, SECOND + 3, FIRST.sample(frac=1, random_state=0, ignore_index=True):
        with pytest.raises(ValueError, match=REFUSAL):
            Fitted.of(model, form(other))


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=lambda model: repr(model)[:40])
def test_other_names_and_other_units(model):
    model = clone(model).fit(named((FIRST - FIRST.mean()) / FIRST.std(), "p"))
    Fitted.of(model, named(FIRST, "p"))
    Fitted.of(model, named(FIRST, "q"))
    for other in named(SECOND, "q"), named(SECOND, "p"), SECOND:
        with pytest.raises(ValueError, match=REFUSAL):
            Fitted.of(model, other)


@pytest.mark.parametrize(
    "model",
    [
        sk.PAM(3),
        sk.KMeansR(3, random_state=0),
        cluster.KMeans(3, random_state=0),
        sk.OrderedPartition(3),
    ],
)
def test_reversed_rows_are_refused_though_their_columns_go_with_the_labels(model):
    iris = load_iris().data
    with pytest.raises(ValueError, match=REFUSAL):
        Fitted.of(model.fit(iris), iris[::-1])


@pytest.mark.parametrize("model", [sk.Agglomerative(1), sk.PAM(2), sk.DBSCAN(1e-3)])
def test_other_rows_that_are_sorted_alike(model):
    iris = load_iris().data
    with pytest.raises(ValueError, match=REFUSAL):
        Fitted.of(model.fit(iris[::2]), iris[1::2])


@pytest.mark.parametrize(
    ("model", "form"),
    [
        (sk.PAM(3, metric="precomputed"), pdist),
        (cluster.DBSCAN(2, metric="precomputed"), lambda rows: squareform(pdist(rows))),
        (sk.KMeansR(3, random_state=0), sparse.csr_array),
        (
            make_pipeline(TfidfVectorizer(), sk.KMeansR(3, random_state=0)),
            lambda rows: [f"a{a // 5:.0f} b{b // 5:.0f}" for a, b, _ in rows],
        ),
    ],
)
def test_matrices_and_texts(model, form):
    Fitted.of(model.fit(form(ROWS[:100])), form(ROWS[:100]))
    with pytest.raises(ValueError, match=REFUSAL):
        Fitted.of(model, form(ROWS[100:]))


def test_columns_that_the_model_never_saw_go_by_name_or_else_by_position():
    about = pd.DataFrame({"age": np.arange(100) % 7})
    Fitted.of(sk.PAM(3).fit(FIRST), named(about, "p"))
    Fitted.of(sk.PAM(3).fit(named(FIRST, "p")), about)
    for rows, other in (
        (named(FIRST, "p"), named(about, "q")),
        (FIRST, about.rename(lambda i: i + 100)),
    ):
        with pytest.raises(ValueError, match="other names"):
            Fitted.of(sk.PAM(3).fit(rows), other)


def test_clusters_that_no_column_shows_are_repeated_by_a_refit(rng):
    series = rng.normal(size=(60, 1))
    assert Fitted.of(sk.OrderedPartition(4).fit(series), series).X is series


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_training_rows_that_would_be_labelled_otherwise_pass(rng):
    cloud, levels = rng.normal(size=(500, 3)), np.repeat([[0.0], [1], [0], [1]], 20, axis=0)
    rings = make_circles(300, noise=0.03, factor=0.3, random_state=0)[0]
    for model, fitted_on, shown in [
        (sk.KMeansR(8, algorithm="lloyd", max_iter=1, n_init=1, random_state=0), cloud, cloud),
        (sk.KMeansR(8, random_state=0), StandardScaler().fit_transform(cloud), cloud),
        (sk.PAM(8), StandardScaler().fit_transform(cloud), cloud),
        (sk.OrderedPartition(4), levels, levels),
        (cluster.DBSCAN(0.2), rings, 100 * rings),
    ]:
        assert Fitted.of(model.fit(fitted_on), shown).X is shown


@pytest.mark.parametrize(
    "name", ["clusters", "clustree", "dendrogram", "dissimilarity", "heatmap", "silhouette"]
)
def test_the_plots_and_the_report_check(name):
    tree = sk.Agglomerative(3).fit(FIRST)
    for show in getattr(plot, name), Report:
        with pytest.raises(ValueError, match=REFUSAL):
            show(tree, SECOND)
