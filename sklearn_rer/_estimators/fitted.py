"""Find the posterior inside what a user has fitted."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._support.pipelines import split_pipeline
from .base import RERClassifier


def final_classifier(estimator: Any) -> tuple[Pipeline | None, RERClassifier]:
    """Return the transformers, if any, and the fitted classifier; a search stands for its best."""
    transformers, final = split_pipeline(getattr(estimator, "best_estimator_", estimator))
    check_is_fitted(final)
    final = getattr(final, "best_estimator_", final)
    if not isinstance(final, RERClassifier):
        raise TypeError(
            "estimator must be a GibbsClassifier or a ReverseKLClassifier, or a Pipeline that "
            f"ends in one; got {final!r}."
        )
    return transformers, final
