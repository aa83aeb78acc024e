"""Choose the number of clusters, and find out how far a clustering can be trusted."""

from skcluster._state.sharing import clear_cache
from skcluster.selection.agreement import Consensus, consensus
from skcluster.selection.gap import gap_statistic
from skcluster.selection.no_split import NoSplit
from skcluster.selection.scoring import IndexScorer, scorer
from skcluster.selection.search import ClusterCountSearch
from skcluster.selection.stability import (
    bootstrap_stability,
    clest,
    prediction_strength,
    subsample_stability,
)
from skcluster.selection.support import branch_support

__all__ = [
    "ClusterCountSearch",
    "Consensus",
    "IndexScorer",
    "NoSplit",
    "bootstrap_stability",
    "branch_support",
    "clear_cache",
    "clest",
    "consensus",
    "gap_statistic",
    "prediction_strength",
    "scorer",
    "subsample_stability",
]
