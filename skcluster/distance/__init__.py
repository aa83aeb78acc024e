"""From a table to blocks of dissimilarities."""

from skcluster.distance.gower import GowerDistance
from skcluster.distance.mahalanobis import MahalanobisDistance
from skcluster.distance.pairwise import PairwiseDistance

__all__ = ["GowerDistance", "MahalanobisDistance", "PairwiseDistance"]
