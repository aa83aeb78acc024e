"""Clusters as the components of a mixture of distributions."""

from skcluster.mixture.latent_class import LatentClass
from skcluster.mixture.model_based import ModelBased

__all__ = ["LatentClass", "ModelBased"]
