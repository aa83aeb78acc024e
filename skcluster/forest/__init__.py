"""Random forests as a way to see which rows are alike."""

from skcluster.forest.distance import ForestDistance
from skcluster.forest.embedding import RandomForestEmbedding

__all__ = ["ForestDistance", "RandomForestEmbedding"]
