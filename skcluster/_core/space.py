"""Look inside the Pipelines and searches that wrap an estimator."""

from collections.abc import Iterator

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline


def parts_of(estimator: BaseEstimator) -> Iterator[BaseEstimator]:
    """Yield the estimator and all that it wraps, in the order in which the rows meet them."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise ValueError(
            f"The first argument must be an estimator, Pipeline or search; got "
            f"{type(estimator).__name__}. Pass the model first, and any table after it."
        )
    yield estimator
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            if step not in (None, "passthrough"):
                yield from parts_of(step)
    elif hasattr(estimator, "best_estimator_"):
        yield from parts_of(estimator.best_estimator_)


def steps_of(estimator: BaseEstimator) -> list[BaseEstimator]:
    """The parts that do the work, without the Pipelines and searches round them."""
    return [
        part
        for part in parts_of(estimator)
        if not isinstance(part, Pipeline) and not hasattr(part, "best_estimator_")
    ]
