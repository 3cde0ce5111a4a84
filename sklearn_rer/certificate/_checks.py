"""Refuse what would void a certificate."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

from sklearn.base import BaseEstimator, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets

from .._estimators import RERClassifier
from .._estimators.fitted import without_search
from .._estimators.settings import check_settings
from .._models.losses import resolve_loss
from .._support.checks import WrongEstimatorError, check_no_missing_label, is_auto, is_count
from .._support.pipelines import fitted_beforehand, split_pipeline
from .._support.typing import Array
from ..measures import check_lam

_BEFOREHAND = "If it owes nothing to these rows, apply it to X before calling certify."


def check_estimator(estimator: Any) -> Any:
    """Return the estimator, with a CV classifier's plain form in its place."""
    try:
        estimator = without_search(estimator, RERClassifier)
    except WrongEstimatorError as error:
        raise WrongEstimatorError(f"{error} {_advice(split_pipeline(estimator)[1])}") from None
    transformers, classifier = split_pipeline(estimator)
    # Some of these settings may never reach a fit, and a mistake in one must not pass in silence.
    check_settings(classifier.solver, classifier.n_models, classifier.n_jobs, 0, classifier.verbose)
    resolve_loss(classifier.loss)
    if not is_auto(classifier.lam):
        check_lam(classifier.lam)
    if name := fitted_beforehand(estimator):
        raise ValueError(
            f"{name!r} was fitted beforehand, so it may have seen the certifying rows. Pass "
            f"the estimator itself, and certify will fit it on the other rows. {_BEFOREHAND}"
        )
    for name, step in _steps(transformers):
        if hasattr(step, "fit_resample"):
            raise ValueError(
                f"The step {name!r} resamples the rows, and the bound needs them as they were "
                "drawn: independent, and from the law that it speaks of. Remove the step."
            )
    return estimator


def _advice(foreign: Any) -> str:
    if isinstance(foreign, type):
        return "Pass an instance, not the class."
    if isinstance(foreign, BaseEstimator) and is_regressor(foreign):
        return "certify bounds the rate of wrong labels, which a regressor does not have."
    if isinstance(split_pipeline(getattr(foreign, "estimator", None))[1], RERClassifier):
        return "Pass the estimator inside it: certify makes its own fits, and chooses lam itself."
    return (
        "For another classifier, count its errors on rows that it never saw, and take "
        'scipy.stats.binomtest(errors, n_rows, alternative="less").proportion_ci().'
    )


def check_nothing_is_learned(transformers: Pipeline | None, classifier: Any) -> None:
    """With no prior rows, whatever is fitted sees the certifying ones."""
    if is_auto(classifier.reference):
        raise ValueError(
            'prior_size=0 needs an explicit reference, because reference="auto" learns its scale '
            "from the rows. Pass one such as Gaussian(), or a positive prior_size."
        )
    if classifier.loss != "zero_one":
        raise ValueError(
            'prior_size=0 needs loss="zero_one": the bound is on the error rate, and another loss '
            "can only serve to learn the prior."
        )
    for name, step in _steps(transformers):
        if not isinstance(step, BaseEstimator) or get_tags(step).requires_fit:
            raise ValueError(
                f"With prior_size=0 the step {name!r} would learn from the certifying rows. Use a "
                f"positive prior_size. {_BEFOREHAND}"
            )


def check_labels(X: Any, y: Any) -> Array:
    check_no_missing_label("y", y)
    y = column_or_1d(y, warn=True)
    check_consistent_length(X, y)
    check_array(y, ensure_2d=False, dtype=None, input_name="y")
    check_classification_targets(y)
    if (y == y[0]).all():
        raise ValueError(f"y has only one class, {y[0]}; a classifier needs at least two.")
    return y


def count_prior_rows(prior_size: Any, n_rows: int) -> int:
    if is_count(prior_size, 0):
        n_prior = int(prior_size)
    elif isinstance(prior_size, Real) and prior_size is not False and 0 <= float(prior_size) < 1:
        n_prior = int(float(prior_size) * n_rows + 1e-9)  # 0.29 * 100 is just below 29
    else:
        raise ValueError(
            f"prior_size must be a share of the rows in [0, 1) or a count, got {prior_size!r}."
        )
    if n_prior >= n_rows or (prior_size and not n_prior):
        raise ValueError(
            f"prior_size={prior_size!r} leaves {n_prior} of {n_rows} rows for the prior; the prior "
            "and the certificate need at least one each."
        )
    return n_prior


def _steps(pipeline: Pipeline | None) -> Iterator[tuple[str, Any]]:
    for name, step in [] if pipeline is None else pipeline.steps:
        if isinstance(step, Pipeline):
            yield from _steps(step)
        elif step not in (None, "passthrough"):
            yield name, step
