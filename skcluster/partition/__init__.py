"""Methods that divide the rows into a given number of clusters."""

from skcluster.partition.clara import CLARA
from skcluster.partition.kmeans import KMeansR
from skcluster.partition.ordered import OrderedPartition
from skcluster.partition.pam import PAM

__all__ = ["CLARA", "PAM", "KMeansR", "OrderedPartition"]
