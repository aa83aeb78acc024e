"""Transformers that prepare a table for clustering."""

from skcluster.preprocessing.scale import Scale

__all__ = ["Scale"]
