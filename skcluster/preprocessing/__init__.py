"""Transformers that prepare a table for clustering."""

from skcluster.preprocessing.embedding import MixedEmbedding
from skcluster.preprocessing.scale import Scale

__all__ = ["MixedEmbedding", "Scale"]
