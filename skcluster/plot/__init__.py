"""Pictures of fitted estimators, each in one call."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        "skcluster.plot needs matplotlib. Install it with: pip install 'skcluster[plot]'"
    ) from error

from skcluster.plot.colors import cluster_colors
from skcluster.plot.columns import importances, profiles
from skcluster.plot.counts import bic, criterion, votes
from skcluster.plot.flows import clustree
from skcluster.plot.images import dissimilarity, heatmap
from skcluster.plot.maps import clusters
from skcluster.plot.rows import knn_distances, silhouette
from skcluster.plot.tangles import tanglegram
from skcluster.plot.trees import dendrogram, merge_heights

__all__ = [
    "bic",
    "cluster_colors",
    "clusters",
    "clustree",
    "criterion",
    "dendrogram",
    "dissimilarity",
    "heatmap",
    "importances",
    "knn_distances",
    "merge_heights",
    "profiles",
    "silhouette",
    "tanglegram",
    "votes",
]
