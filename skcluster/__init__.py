"""R's cluster-analysis toolbox as scikit-learn estimators."""

from skcluster import metrics, selection
from skcluster.density import DBSCAN
from skcluster.distance import GowerDistance, MahalanobisDistance, PairwiseDistance, Scale
from skcluster.forest import BreimanForest, ForestDistance, ProximityImputer, RandomForestEmbedding
from skcluster.fuzzy import Fanny, FuzzyCMeans
from skcluster.hierarchy import Agglomerative, Divisive
from skcluster.mixture import ModelBased
from skcluster.partition import CLARA, PAM, KMeansR, OrderedPartition

__version__ = "0.1.0"

__all__ = [
    "CLARA",
    "DBSCAN",
    "PAM",
    "Agglomerative",
    "BreimanForest",
    "Divisive",
    "Fanny",
    "ForestDistance",
    "FuzzyCMeans",
    "GowerDistance",
    "KMeansR",
    "MahalanobisDistance",
    "ModelBased",
    "OrderedPartition",
    "PairwiseDistance",
    "ProximityImputer",
    "RandomForestEmbedding",
    "Scale",
    "metrics",
    "selection",
]
