"""The code under "How to repeat it" runs, and gives the same fit."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster, config_context
from sklearn.compose import make_column_transformer
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import skcluster as sk
from skcluster._core.space import final_step, input_of
from skcluster.report import call
from skcluster.report.page import Report
from skcluster.report.study import Study
from skcluster.selection import ClusterCountSearch, NoSplit, scorer

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=list("abc"))
WEIGHTS = np.where(abs(TABLE["a"]) < 0.5, 5, 1)
OTHERS = np.where(TABLE["b"] > 0.5, 4, 1)
GRID = {"kmeansr__n_clusters": [2, 3]}


def means():
    return sk.KMeansR(3, n_init=2, random_state=0)


def asking(step, alias=True):
    return step.set_fit_request(sample_weight=alias)


def code_of(model, sample_weight=None):
    return call.reproduction(
        Study.of(model, TABLE, None, sample_weight, "auto", is_confidential=False)
    )


def assert_repeats(code, model, **variables):
    for is_routed in False, True:
        names = {"X": TABLE, "weights": WEIGHTS, **variables}
        with config_context(enable_metadata_routing=is_routed):
            exec(code, names)
        assert_allclose(input_of(names["model"], TABLE), input_of(model, TABLE))
        assert_array_equal(final_step(names["model"]).labels_, final_step(model).labels_)
    return names["model"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "keywords"),
    [
        (means(), "sample_weight"),
        (sk.Agglomerative(3), "members"),
        (cluster.KMeans(3, random_state=0), "sample_weight"),
        (cluster.KMeans(3, random_state=0), ""),
        (make_pipeline(sk.MixedEmbedding(), means()), ""),
        (make_pipeline(sk.MixedEmbedding(), means()), "kmeansr__sample_weight"),
        (
            make_pipeline(sk.MixedEmbedding(), means()),
            "mixedembedding__sample_weight kmeansr__sample_weight",
        ),
        (
            make_pipeline(StandardScaler(), StandardScaler(), sk.PAM(3)),
            "standardscaler-2__sample_weight pam__members",
        ),
        (
            Pipeline([("a", make_pipeline(StandardScaler())), ("b", None), ("c", means())]),
            "a__standardscaler__sample_weight c__sample_weight",
        ),
        (
            GridSearchCV(make_pipeline(StandardScaler(), means()), GRID, cv=NoSplit()),
            "standardscaler__sample_weight kmeansr__sample_weight",
        ),
        (
            ClusterCountSearch(make_pipeline(StandardScaler(), means()), [2, 3], random_state=0),
            "standardscaler__sample_weight kmeansr__sample_weight",
        ),
        (make_pipeline(StandardScaler(), sk.AutoCluster(2, random_state=0)), ""),
    ],
)
def test_each_step_gets_the_weights_that_it_had(model, keywords):
    model.fit(TABLE, **dict.fromkeys(keywords.split(), WEIGHTS))
    code = code_of(model)
    assert_repeats(code, model)
    assert len(re.findall(r"(=|: )weights", code)) == len(keywords.split())


@pytest.mark.parametrize("last", [{}, {"kmeansr__sample_weight": WEIGHTS}])
def test_weights_that_the_report_cannot_know_are_asked_for(last):
    model = make_pipeline(StandardScaler(), means())
    code = code_of(model.fit(TABLE, standardscaler__sample_weight=OTHERS, **last))
    assert "Supply the weights that were passed as standardscaler__sample_weight" in code
    assert_repeats(code, model, standardscaler_weights=OTHERS)


def test_weights_that_only_the_report_got_stay_out_of_the_fit():
    model = make_pipeline(StandardScaler(), cluster.KMeans(3, random_state=0)).fit(TABLE)
    assert "weights" not in code_of(model, WEIGHTS)


@pytest.mark.parametrize(
    ("build", "keywords"),
    [
        (lambda: asking(means()), "sample_weight"),
        (lambda: make_pipeline(asking(sk.MixedEmbedding()), asking(means())), "sample_weight"),
        (lambda: make_pipeline(asking(sk.MixedEmbedding()), asking(means())), ""),
        (lambda: make_pipeline(asking(StandardScaler(), False), asking(means())), "sample_weight"),
        (lambda: make_pipeline(asking(StandardScaler(), "a"), asking(means(), "b")), "a b"),
        (
            lambda: make_pipeline(
                make_column_transformer((asking(StandardScaler()), ["a", "b"])),
                sk.PAM(3).set_fit_request(members="sample_weight"),
            ),
            "sample_weight",
        ),
        (
            lambda: ClusterCountSearch(
                make_pipeline(asking(StandardScaler()), asking(means())), [2, 3], random_state=0
            ),
            "sample_weight",
        ),
    ],
)
def test_metadata_routing(build, keywords):
    with config_context(enable_metadata_routing=True):
        model = build().fit(TABLE, **dict.fromkeys(keywords.split(), WEIGHTS))
        code = code_of(model)
    assert code_of(model) == code
    assert_repeats(code, model)


@pytest.mark.parametrize("scoring", [None, scorer("silhouette")])
def test_a_routed_search_scores_with_the_same_weights(scoring):
    with config_context(enable_metadata_routing=True):
        last = sk.PAM().set_fit_request(members="sample_weight")
        last.set_score_request(sample_weight=True)
        search = GridSearchCV(last, {"n_clusters": [2, 3]}, scoring=scoring, cv=NoSplit())
        page = Report(search.fit(TABLE, sample_weight=WEIGHTS), TABLE).html
    again = assert_repeats(html.unescape(re.search("<pre>(.*)</pre>", page, re.S)[1]), search)
    assert again.best_score_ == search.best_score_


def test_a_halving_search_is_counted_by_its_first_round_and_can_be_imported():
    search = HalvingGridSearchCV(means(), {"n_clusters": range(2, 6)}, cv=NoSplit(), random_state=0)
    assert "scored 4 settings in 2 rounds" in Report(search.fit(TABLE), TABLE).html
    assert code_of(search).index("enable_halving") < code_of(search).index("HalvingGrid")
    assert_repeats(code_of(search), search)
