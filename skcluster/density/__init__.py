"""Methods that find dense regions, and leave the rest as noise."""

from skcluster.density.dbscan import DBSCAN
from skcluster.density.hdbscan import HDBSCAN

__all__ = ["DBSCAN", "HDBSCAN"]
