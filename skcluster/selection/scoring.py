"""Any index as a ``scoring=`` for scikit-learn's searches."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from skcluster._core.clusterer import Clusterer, compare, has_common_score, weights_to_score
from skcluster._core.dissimilarities import Dissimilarities
from skcluster._core.score import Comparison
from skcluster._core.space import final_step, input_of, space_of, steps_of
from skcluster._runtime.arrays import Integers, TableLike
from skcluster._runtime.checks import check_choice, warn
from skcluster._table import NOISE
from skcluster.distance.resolve import Metric, is_precomputed, resolve_metric
from skcluster.metrics.density import dbcv_in
from skcluster.metrics.indices import PUBLISHED, Abstention, Candidates, Inapplicable
from skcluster.metrics.separation import connectivity_in
from skcluster.selection.search import ClusterCountSearch

_ALIASES = {"calinski_harabasz": "ch", "davies_bouldin": "db"}
_SCORES = {"balanced_silhouette": Comparison.balanced_silhouette, "pseudo_f": Comparison.pseudo_f}

# Finite, because searches take the mean and the variance of scores.
_BOUND = 1e100
_LAST = -10 * _BOUND


def scorer(name: str, metric: Metric | None = None) -> "IndexScorer":
    """Make a ``scoring=`` for ``GridSearchCV`` or ``cross_val_score`` from an index.

    Higher is always better, so an index that should be low is negated. Noise counts against a
    candidate, and one that cannot be judged, such as a single cluster, ranks last.

    Parameters
    ----------
    name : str
        ``"balanced_silhouette"`` or ``"pseudo_f"`` (see :ref:`score`), ``"dbcv"``,
        ``"connectivity"``, or any name in :ref:`indices`. To compare numbers of clusters, use an
        index that picks its maximum or minimum, such as ``"silhouette"``, ``"ch"`` or ``"db"``.
        Only the two silhouettes and the pseudo-F use a ``sample_weight``.
    metric : str, distance transformer or callable, optional
        Judge every candidate by this metric, on the rows as they enter the Pipeline. You need it to
        compare scalings, weights or metrics. By default each candidate is judged by its own metric,
        on its own transformed rows.

    Returns
    -------
    callable
        A function of a fitted estimator and rows.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import GridSearchCV
    >>> from skcluster import PAM
    >>> from skcluster.selection import NoSplit, scorer
    >>> grid = {"n_clusters": [2, 3, 4]}
    >>> search = GridSearchCV(PAM(), grid, scoring=scorer("silhouette"), cv=NoSplit())
    >>> search.fit(load_iris().data).best_params_
    {'n_clusters': 2}
    """
    name = _ALIASES.get(str(name).lower(), str(name).lower())
    check_choice("name", name, [*_SCORES, *PUBLISHED, "dbcv", "connectivity"])
    if metric is not None:
        resolve_metric(metric)
        if name in PUBLISHED and PUBLISHED[name].refits:
            raise ValueError(
                f"{name} refits the clusterer in its own space, so it takes no metric."
            )
    return IndexScorer(name, metric)


@dataclass(frozen=True)
class IndexScorer:
    """What :func:`scorer` returns: a function of a fitted estimator and rows.

    Examples
    --------
    >>> from skcluster.selection import scorer
    >>> scorer("dunn")
    IndexScorer(name='dunn', metric=None)
    """

    name: str
    metric: Metric | None

    def get_metadata_routing(self) -> MetadataRequest:
        """Ask for ``sample_weight``, under scikit-learn's metadata routing."""
        request = MetadataRequest(owner=self)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """A search asks this of each scorer in a dict, and has no public way to be told."""
        return True

    def __call__(
        self, estimator: BaseEstimator, X: TableLike, y: Any = None, sample_weight: Any = None
    ) -> float:
        last, index = final_step(estimator), PUBLISHED.get(self.name)
        if self.name in _SCORES and self.metric is None and has_common_score(last):
            comparison, weights = compare(last, input_of(estimator, X), sample_weight)
            return 0.0 if comparison is None else _SCORES[self.name](comparison, weights)
        if isinstance(last, Clusterer) and last.row_weights_in_ is not None:
            sample_weight = weights_to_score(last, input_of(estimator, X), sample_weight)
        if sample_weight is not None and not (self.name in _SCORES or (index and index.weighs)):
            warn(f"The index {self.name} cannot weigh rows, and ignores sample_weight.")
            sample_weight = None
        if self.metric is None:
            space = space_of(estimator, X).weighted("sample_weight", sample_weight)
        else:
            space = Dissimilarities.of(X, self.metric, -1, sample_weight=sample_weight)
        codes = space.read_labels(_labels(estimator, X, space))
        clustered = np.flatnonzero(codes != NOISE)
        if not 2 <= codes.max() + 1 < len(clustered):
            return _LAST
        try:
            value = self._value(estimator, X, space.take(clustered), codes[clustered])
        except Inapplicable as reason:
            raise ValueError(f"The index {self.name} {reason}. Score by another.") from None
        except Abstention:
            return _LAST
        share = np.average(codes != NOISE, weights=space.weights)
        value = value * share if value > 0 else (value - (1 - share)) / share
        return float(np.clip(value, -_BOUND, _BOUND))

    def _value(
        self, estimator: BaseEstimator, X: TableLike, space: Dissimilarities, codes: Integers
    ) -> float:
        """The index on the rows that are not noise, negated if lower is better."""
        index, k = PUBLISHED.get(self.name), int(codes.max()) + 1
        if index and index.refits:
            k = getattr(final_step(estimator), "n_clusters", k)
            pipeline = make_pipeline(*steps_of(estimator))
            search = ClusterCountSearch(pipeline, k, indices=[self.name], random_state=0).fit(X)
            if np.isnan(value := search.scores_.iloc[0, 0]):
                raise Inapplicable(search.abstentions_[self.name])
            return index.better * value
        if index:
            return index.better * index.value_at(Candidates(space, {k: codes}, [k]), k)
        if self.name in _SCORES:
            return _SCORES[self.name](Comparison.within(space, codes), space.weights)
        if self.name == "connectivity":
            return -connectivity_in(space, codes)
        if is_precomputed(space.distance):
            raise Inapplicable("needs the number of columns, which a precomputed matrix hides")
        return dbcv_in(space, codes, space.distance.n_features_in_)


def _labels(estimator: BaseEstimator, X: TableLike, space: Dissimilarities) -> Integers:
    last = final_step(estimator)
    if (
        space.is_training
        and isinstance(last, Clusterer)
        and len(getattr(last, "labels_", ())) == len(space.kept)
    ):
        return last.labels_
    if hasattr(estimator, "predict"):
        return np.asarray(estimator.predict(X))
    return clone(estimator).fit_predict(X)  # it is judged by how it clusters these rows
