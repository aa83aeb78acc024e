"""Methods in which a row belongs to every cluster in some degree."""

from skcluster.fuzzy.cmeans import FuzzyCMeans
from skcluster.fuzzy.fanny import Fanny

__all__ = ["Fanny", "FuzzyCMeans"]
