"""Clusters as the loosely joined parts of a graph of nearest neighbours."""

from skcluster.spectral.clustering import Spectral

__all__ = ["Spectral"]
