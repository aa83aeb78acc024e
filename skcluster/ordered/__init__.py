"""Methods for rows that have a fixed order."""

from skcluster.ordered.partition import OrderedPartition

__all__ = ["OrderedPartition"]
