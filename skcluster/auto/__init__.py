"""Choose the representation, the method and the number of clusters."""

from skcluster.auto.cluster import AutoCluster

__all__ = ["AutoCluster"]
