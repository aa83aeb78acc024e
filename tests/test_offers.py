"""A clusterer has what it declares, and declares what it has."""

import pytest
from sklearn import cluster
from sklearn.base import clone
from sklearn.datasets import make_blobs

from skcluster import ModelBased
from skcluster._core.adapter import chosen_params, offers_of
from skcluster._core.offers import Offers
from skcluster._core.space import final_step
from tests.discovery import CLUSTERERS, make

X = make_blobs(60, centers=[[0, 0], [9, 0], [4, 8]], random_state=0)[0]
ATTRIBUTES = {
    "medoids": "medoid_indices_",
    "memberships": "membership_",
    "probabilities": "predict_proba",
    "gaussians": "covariances_",
    "bic": "bic_",
    "heights": "distances_",
    "density": "min_samples",
    "radius": "core_sample_indices_",
}


@pytest.mark.parametrize("cls", CLUSTERERS)
def test_declarations_match_the_attributes(cls):
    model = final_step(make(cls).fit(X))
    offers = offers_of(model)
    for offer, attribute in ATTRIBUTES.items():
        assert getattr(offers, offer) == hasattr(model, attribute), offer
    assert (offers.centers or offers.medoids) == hasattr(model, "cluster_centers_")


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (cluster.KMeans(3, random_state=0), Offers(centers=True)),
        (cluster.SpectralClustering(3, gamma=0.1), Offers(any_shape=True, repeats_labels=False)),
        (cluster.DBSCAN(), Offers(any_shape=True, density=True, radius=True, repeats_labels=False)),
    ],
)
def test_scikit_learn_s_clusterers(model, expected):
    assert offers_of(model.fit(X)) == expected


def test_a_refit_keeps_the_chosen_form():
    model = ModelBased([2, 3], models=["EII", "VVV"], random_state=0).fit(X)
    again = clone(model).set_params(**chosen_params(model)).fit(X)
    assert again.bic_.stack().index.tolist() == [(3, "EII")]
