"""Methods that find dense regions, and leave the rest as noise."""

from skcluster.density.dbscan import DBSCAN

__all__ = ["DBSCAN"]
