"""Methods whose clusters have a mean for a centre."""

from skcluster.centroid.cmeans import FuzzyCMeans
from skcluster.centroid.kmeans import KMeansR

__all__ = ["FuzzyCMeans", "KMeansR"]
