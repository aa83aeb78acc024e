"""R's cluster-analysis toolbox as scikit-learn estimators."""

from skcluster import selection
from skcluster.distance import GowerDistance, MahalanobisDistance, PairwiseDistance, Scale
from skcluster.fuzzy import FuzzyCMeans
from skcluster.hierarchy import Agglomerative
from skcluster.partition import PAM, KMeansR

__version__ = "0.1.0"

__all__ = [
    "PAM",
    "Agglomerative",
    "FuzzyCMeans",
    "GowerDistance",
    "KMeansR",
    "MahalanobisDistance",
    "PairwiseDistance",
    "Scale",
    "selection",
]
