"""Methods in which a row belongs to every cluster in some degree."""

from skcluster.fuzzy.cmeans import FuzzyCMeans

__all__ = ["FuzzyCMeans"]
