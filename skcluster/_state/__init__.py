"""An estimator's state: replaced whole by a fit, and stored in a form that outlives the code."""

from skcluster._state.estimator import Estimator, all_or_nothing, publish

__all__ = ["Estimator", "all_or_nothing", "publish"]
