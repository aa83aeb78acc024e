"""Methods that divide the rows into a given number of clusters."""

from skcluster.partition.kmeans import KMeansR
from skcluster.partition.pam import PAM

__all__ = ["PAM", "KMeansR"]
