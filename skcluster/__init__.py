"""R's cluster-analysis toolbox as scikit-learn estimators."""

from skcluster import metrics, selection
from skcluster.density import DBSCAN
from skcluster.distance import GowerDistance, MahalanobisDistance, PairwiseDistance, Scale
from skcluster.forest import ForestDistance, RandomForestEmbedding
from skcluster.fuzzy import FuzzyCMeans
from skcluster.hierarchy import Agglomerative
from skcluster.partition import PAM, KMeansR

__version__ = "0.1.0"

__all__ = [
    "DBSCAN",
    "PAM",
    "Agglomerative",
    "ForestDistance",
    "FuzzyCMeans",
    "GowerDistance",
    "KMeansR",
    "MahalanobisDistance",
    "PairwiseDistance",
    "RandomForestEmbedding",
    "Scale",
    "metrics",
    "selection",
]
