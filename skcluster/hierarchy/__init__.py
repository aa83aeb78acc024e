"""Methods that build a tree of nested clusters."""

from skcluster.hierarchy.agglomerative import Agglomerative

__all__ = ["Agglomerative"]
