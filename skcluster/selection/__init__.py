"""Choose between clusterings."""

from skcluster.selection.no_split import NoSplit

__all__ = ["NoSplit"]
