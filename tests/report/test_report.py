import base64
import html
import pickle
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs, make_circles
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import skcluster as sk
from skcluster.report import Report
from skcluster.selection import ClusterCountSearch, NoSplit, scorer
from tests.discovery import CLUSTERERS, make

X, GROUP = make_blobs(
    [40, 30, 20], centers=[[0, 0, 0], [12, 0, 3], [0, 14, 1]], shuffle=False, random_state=0
)
TABLE = pd.DataFrame(X, [f"r{row}" for row in range(90)], list("abc"))
PARTS = {"findings", "rules", "typical"}


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(report.html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.slow
@pytest.mark.parametrize(
    "cls", [*CLUSTERERS, cluster.KMeans, cluster.AgglomerativeClustering, cluster.DBSCAN]
)
def test_every_clusterer_gets_a_whole_report_and_is_unchanged(cls):
    model = make(cls, **{"eps": 2} if cls is cluster.DBSCAN else {}).fit(TABLE)
    before = pickle.dumps(model)
    assert Report(model, TABLE).omitted == {}
    assert pickle.dumps(model) == before and not plt.get_fignums()


def test_users_text_stays_text_and_nothing_is_fetched(customers):
    evil = '<script>x</script>"><img src=//a>{{ 7*7 }}'
    table = customers.replace({"Oslo": evil}).rename(
        columns={"spend": evil}, index=lambda name: name + evil
    )
    model = sk.PAM(3, metric=sk.GowerDistance(weights={evil: 2})).fit(table)
    report = Report(model, table, names={0: evil, 1: "顧客"}, title=evil)
    page = Page(report)
    assert "script" not in page.tags and page.text.count(evil) > 8
    assert len(page.links) == 2 and all(
        link.startswith("data:image/svg+xml") for link in page.links
    )
    svg = ElementTree.fromstring(base64.b64decode(page.links[0].partition(",")[2]))
    assert "顧客" in "".join(svg.itertext()) and not any(
        "script" in node.tag for node in svg.iter()
    )
    assert (
        html.unescape(re.search('srcdoc="([^"]*)"></iframe>$', report._repr_html_())[1])
        == report.html
    )


def test_the_page_is_the_same_each_time_and_saves_as_one_file(tmp_path):
    model = sk.KMeansR(3).fit(TABLE)
    Report(model, TABLE).save(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == Report(model, TABLE[::-1]).html
    assert len(list(tmp_path.iterdir())) == 1


def test_the_figures_are_the_tables_and_follow_the_fits_weights():
    weights = np.where(GROUP == 2, 7, 2)
    table = TABLE.assign(kind=np.where(GROUP == 2, "rare", "usual"))
    text = Page(Report(sk.PAM(3).fit(TABLE, members=weights), table, names=list("XYZ"))).text
    assert "Z 50%, 20 rows" in text and "kind is rare more often: 100%, against 50% overall" in text
    assert f"b is higher: median {np.median(X[GROUP == 2, 1]):.3g}," in text
    assert text.index("Z 50%, 20") < text.index("X 29%, 40")


def test_the_most_typical_row_is_the_medoid_unless_rows_are_withheld():
    model = sk.PAM(3).fit(TABLE)
    firsts = re.findall(r'<tbody>\s*<tr><th scope="row">(r\d+)', Report(model, TABLE).html)
    assert firsts == TABLE.index[model.medoid_indices_].tolist()
    assert not re.search(r">r\d+<", Report(model, TABLE, n_typical=0).html)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "words"),
    [
        (
            GridSearchCV(
                make_pipeline(sk.Scale(), sk.PAM()),
                {"pam__n_clusters": range(2, 6)},
                cv=NoSplit(),
                scoring=scorer("silhouette"),
            ),
            "scored 4 settings",
        ),
        (ClusterCountSearch(sk.Agglomerative(), [2, 3, 4], random_state=0), "from 2 to 4"),
        (sk.ModelBased([2, 3, 4], models="EII", random_state=0), "The best has 3"),
        (sk.Agglomerative(None, distance_threshold=20), "cut at the height 20"),
        (sk.DBSCAN(2.0), "dense regions"),
        (
            make_pipeline(
                FunctionTransformer(np.abs), sk.KMeansR(3, init=abs(X[[0, 40, 70]]), n_init=1)
            ),
            "set it to 3",
        ),
        (make_pipeline(sk.GowerDistance(), sk.PAM(2)), "best separated with 3"),
    ],
)
def test_it_says_how_k_was_chosen_and_its_code_repeats_the_fit(model, words):
    report, names = Report(model.fit(TABLE), TABLE), {"X": TABLE}
    assert words in Page(report).text and report.omitted == {}
    exec(html.unescape(re.search("<pre>(.*)</pre>", report.html, re.S)[1]), names)
    assert_array_equal(names["model"].predict(TABLE), model.predict(TABLE))


@pytest.mark.slow
@pytest.mark.parametrize("n_columns", [1, 2, 10])
@pytest.mark.parametrize("kind", ["normal", "uniform", "counts", "long"])
def test_slices_of_one_cloud_are_never_called_distinct(kind, n_columns, rng):
    shape = 400, n_columns
    cloud = {
        "normal": rng.normal(size=shape),
        "uniform": rng.random(shape),
        "counts": rng.poisson(20, shape),
        "long": rng.normal(size=shape) * np.geomspace(100, 1, n_columns),
    }[kind]
    for model in sk.Agglomerative(2), sk.KMeansR(3, random_state=0):
        assert not re.search("(is|are) stable and clearly", Report(model.fit(cloud), cloud).verdict)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (sk.Agglomerative(3), X),
        (sk.Agglomerative(3), make_blobs(90, 500, cluster_std=12, random_state=0)[0]),
        (sk.DBSCAN(0.2), make_circles(500, noise=0.03, factor=0.3, random_state=0)[0]),
    ],
)
def test_groups_with_space_between_are_called_distinct(model, rows):
    assert "can be treated as distinct groups" in Report(model.fit(rows), rows).verdict


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "rows", "omitted"),
    [
        (sk.PAM(3, metric="precomputed"), squareform(pdist(X)), PARTS),
        (sk.KMeansR(3), sparse.csr_array(X), PARTS),
        (sk.PAM(3), pl.from_pandas(TABLE), set()),
        (sk.PAM(3), pa.Table.from_pandas(TABLE, preserve_index=False), set()),
        (sk.LatentClass(3), TABLE.to_dict("records"), set()),
        (sk.PAM(1), TABLE, {"separation"}),
        (sk.DBSCAN(1e-3), TABLE, {"separation", "stability"}),
        (sk.PAM(45), TABLE, set()),
        (sk.PAM(2), X[[0, 1, 50]], {"stability"}),
        (sk.PAM(3), np.vstack([X, [np.nan] * 3]), set()),
    ],
)
def test_a_part_that_cannot_be_computed_is_left_out_with_its_reason(model, rows, omitted):
    report = Report(model.fit(rows), rows)
    assert set(report.omitted) == omitted
    assert all(reason in Page(report).text for reason in report.omitted.values())


def test_a_column_of_identifiers_that_the_pipeline_drops_is_named_and_skipped():
    table = TABLE.assign(email=TABLE.index + "@example.org")
    model = make_pipeline(make_column_transformer((StandardScaler(), list("abc"))), sk.PAM(3))
    report = Report(model.fit(table), table)
    assert report.omitted == {} and "not described: email" in Page(report).text


def test_other_rows_than_the_training_rows_are_refused():
    with pytest.raises(ValueError, match="X has 9 rows"):
        Report(sk.PAM(3).fit(TABLE), TABLE[:9])


@pytest.mark.slow
def test_a_long_table_is_sampled_and_shows_progress(capsys):
    rows, _ = make_blobs(12_000, centers=[[0, 0], [20, 0]], random_state=0)
    report = Report(sk.KMeansR(2, n_init=1, random_state=0).fit(rows), rows)
    assert (
        "measured on 3,000 of the rows" in Page(report).text and "Report" in capsys.readouterr().err
    )
