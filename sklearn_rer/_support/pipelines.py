"""A Pipeline as its transformers and its final estimator."""

import copy
from typing import Any

from sklearn.pipeline import Pipeline


def split_pipeline(estimator: Any) -> tuple[Pipeline | None, Any]:
    """Return a Pipeline of the transformers, or None if there are none, and the final estimator.

    The first is the given Pipeline with "passthrough" in the final estimator's place, however deep
    that is nested, so step names and `memory` hold as before. The steps are shared, not cloned.
    """
    if not isinstance(estimator, Pipeline):
        return None, estimator
    *leading, (name, last) = estimator.steps
    inner, final = split_pipeline(last)
    if not leading and inner is None:
        return None, final
    transformers = copy.copy(estimator)
    transformers.steps = [*leading, (name, "passthrough" if inner is None else inner)]
    return transformers, final
