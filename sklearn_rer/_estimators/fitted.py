"""Find our estimator inside what a user has passed to a tool."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._support.checks import WrongEstimatorError
from .._support.pipelines import split_pipeline, unwrapped, with_final
from .base import RERModel
from .classifier import RERClassifier


def _fitted_final[Model: RERModel](
    estimator: Any, kind: type[Model]
) -> tuple[Pipeline | None, Model]:
    """Unwrap an estimator that must be fitted, and of this kind."""
    transformers, final = unwrapped(estimator)
    if hasattr(final, "fit"):
        check_is_fitted(final)
    return transformers, _check_kind(final, kind)


def final_model(estimator: Any) -> tuple[Pipeline | None, RERModel]:
    return _fitted_final(estimator, RERModel)  # type: ignore[type-abstract]


def final_classifier(estimator: Any) -> tuple[Pipeline | None, RERClassifier]:
    return _fitted_final(estimator, RERClassifier)  # type: ignore[type-abstract]


def without_search(estimator: Any, kind: Any = RERModel) -> Any:
    """For a tool that sets λ itself: put a CV classifier's plain form in its place."""
    final = split_pipeline(estimator)[1]
    final = final.plain_estimator() if hasattr(final, "plain_estimator") else final
    return with_final(estimator, _check_kind(final, kind))


def _check_kind[Model: RERModel](final: Any, kind: type[Model]) -> Model:
    if not isinstance(final, kind):
        noun = "classifier" if kind is RERClassifier else "estimator"
        raise WrongEstimatorError(
            f"estimator must be a GibbsClassifier, a ReverseKLClassifier or another {noun} of "
            f"sklearn_rer, or a Pipeline that ends in one; got {final!r}."
        )
    return final
