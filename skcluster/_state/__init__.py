"""An estimator's state: replaced whole by a fit, shared in a search, and stored for later."""

from skcluster._state.estimator import Estimator, all_or_nothing

__all__ = ["Estimator", "all_or_nothing"]
