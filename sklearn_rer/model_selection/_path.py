"""One fit, scored at many values of λ."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.metrics import get_scorer
from sklearn.utils import Tags, gen_batches, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

from .._estimators import RERClassifier
from .._estimators.base import read_features
from .._support.pipelines import features_of, split_pipeline, with_final
from .._support.typing import Array
from ..metrics import ExpectedRiskScorer, _hits, _risks

_CELLS_AT_A_TIME = 1 << 22
# The type that make_scorer returns. Such a scorer looks at nothing but the predictions.
_METRIC_SCORER = type(get_scorer("accuracy"))


def check_scorer(scoring: Any) -> Any:
    if not (isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"scoring must be None, one scorer or its name, got {scoring!r}.")
    return get_scorer(scoring)


class _AtEachLam(BaseEstimator):
    """Takes the estimator's place at the end of a Pipeline, and fits it at all of `lams`."""

    def __init__(self, estimator: Any, lams: Array, predict_only: bool) -> None:
        self.estimator = estimator
        self.lams = lams
        self.predict_only = predict_only

    def fit(self, X: Any, y: ArrayLike, **params: Any) -> Self:
        self.fits_ = self.estimator.fit_path(
            X, y, self.lams, predict_only=self.predict_only, **params
        )
        return self

    def get_metadata_routing(self) -> Any:
        return get_routing_for_object(self.estimator)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)


class Path(_AtEachLam):
    """An estimator, or a Pipeline that ends in one, fitted at all of `lams`."""

    @classmethod
    def for_scorer(cls, estimator: Any, lams: Array, scorer: Any) -> Self:
        return cls(estimator, lams, isinstance(scorer, _METRIC_SCORER))

    def fit(self, X: Any, y: ArrayLike, **params: Any) -> Self:
        final = _AtEachLam(split_pipeline(self.estimator)[1], self.lams, self.predict_only)
        self.model_ = clone(with_final(self.estimator, final)).fit(X, y, **params)
        self.transformers_, final = split_pipeline(self.model_)
        self.fits_ = final.fits_
        # The rows, if there are any, on which each posterior's own risk is that of its votes.
        is_plain = self.transformers_ is None and not params and not self.predict_only
        self._own_rows = X if is_plain and _risk_is_of_votes(self.fits_[0]) else None
        self._own_risks = np.full(len(self.lams), np.nan)
        return self

    def scores(self, scorer: Any, X: Any, y: ArrayLike, **params: Any) -> Array:
        """Return the score at each λ."""
        if isinstance(scorer, ExpectedRiskScorer):
            return -self._expected_risks(X, y, **params)
        first, models = self.fits_[0], self.fits_
        if not isinstance(scorer, _METRIC_SCORER):
            models = [with_final(self.model_, fit) for fit in models]
        elif is_classifier(first) and not first.is_calibrated_:
            batches = self._votes(X, y, soft=first.loss == "log_loss")
            models = (_Known(first.classes_, table) for batch in batches for table in batch)
        else:
            X = features_of(self.transformers_, X)
        return np.array([float(scorer(model, X, y, **params)) for model in models])

    def _expected_risks(self, X: Any, y: ArrayLike, sample_weight: Any = None) -> Array:
        if X is self._own_rows and sample_weight is None and not np.isnan(self._own_risks).any():
            return self._own_risks
        if not is_classifier(self.fits_[0]):
            X = features_of(self.transformers_, X)
            losses = [fit.expected_losses(X, y) for fit in self.fits_]
            return np.average(losses, axis=1, weights=sample_weight)
        hits = _hits(y, self.fits_[0].classes_, sample_weight)
        return np.concatenate([_risks(batch, hits) for batch in self._votes(X, y)])

    def _votes(self, X: Any, y: Any, *, soft: bool = False) -> Iterator[Array]:
        """Yield arrays of shape (n_batch, n_samples, n_classes) for batches of λ, in order."""
        first = self.fits_[0]
        X = read_features(first, features_of(self.transformers_, X))
        if first.solver_ == "variational":  # each λ has its own models
            yield from (fit.models_.votes(X, [[1.0]], soft=soft) for fit in self.fits_)
            return
        profile, divergence = first.posterior_.profile, first.get_divergence()
        cells = max(len(profile.risks), len(y) * len(first.classes_))
        for batch in gen_batches(len(self.lams), max(1, _CELLS_AT_A_TIME // cells)):
            weights = np.empty((batch.stop - batch.start, len(profile.risks)))
            for row, index in enumerate(range(batch.start, batch.stop)):
                # A posterior of our own, since the fits' would each keep their weights.
                posterior = divergence.tilt(profile, self.lams[index])
                weights[row], self._own_risks[index] = posterior.weights, posterior.expected_risk
            yield first.models_.votes(X, weights, soft=soft)


class _Known(ClassifierMixin, BaseEstimator):
    """Stands in for a classifier whose votes on the rows are already known."""

    is_calibrated_ = False

    def __init__(self, classes: Array, table: Array) -> None:
        self.classes = self.classes_ = classes
        self.table = table

    def predict_proba(self, X: Any) -> Array:
        return self.table

    predict = RERClassifier.predict
    decision_function = RERClassifier.decision_function


def _risk_is_of_votes(estimator: Any) -> bool:
    """A sample votes through fewer models than it has risks, so only quadrature qualifies."""
    is_zero_one = estimator.loss == "zero_one" and estimator.class_weight is None
    return is_zero_one and estimator.solver_ == "quadrature"
