"""Judge and describe a clustering, under any metric."""

from skcluster.metrics.density import dbcv
from skcluster.metrics.description import profile
from skcluster.metrics.separation import (
    connectivity,
    dunn_index,
    silhouette_samples,
    silhouette_score,
)
from skcluster.metrics.tendency import hopkins
from skcluster.metrics.validity import validity_indices

__all__ = [
    "connectivity",
    "dbcv",
    "dunn_index",
    "hopkins",
    "profile",
    "silhouette_samples",
    "silhouette_score",
    "validity_indices",
]
