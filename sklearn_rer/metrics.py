"""The expected risk of a randomised classifier, as a metric and as a scorer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.multiclass import unique_labels

from ._support.pipelines import features_of, unwrapped
from ._support.state import stored
from ._support.typing import Array
from ._support.weights import check_sample_weight, with_total

__all__ = ["ExpectedRiskScorer", "expected_risk", "expected_risk_scorer"]

_SUM_TOLERANCE = 1e-4  # admits single precision


def expected_risk(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return one minus the mean probability of the true class.

    This is the error rate of a classifier that draws its answers from `y_proba`. For the votes of
    a posterior P it is R(P), the 0-1 risk of a model drawn from P.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    y_proba : array-like of shape (n_samples, n_classes) or (n_samples,)
        The probability of each class. A vector is that of the second of two classes.
    labels : array-like of shape (n_classes,), default=None
        The label of each column, in the columns' order. None is the sorted labels of `y_true`.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        The risk, from 0 (best) to 1.

    Examples
    --------
    >>> from sklearn_rer.metrics import expected_risk
    >>> expected_risk(["cat", "dog"], [[1.0, 0.0], [0.5, 0.5]])
    0.25
    """
    y_true = column_or_1d(y_true)
    y_proba = _check_probabilities(y_proba)
    check_consistent_length(y_true, y_proba)
    present = unique_labels(y_true)
    columns = present if labels is None else column_or_1d(labels)
    if not len(np.unique(columns)) == len(columns) == y_proba.shape[1]:
        raise ValueError(
            f"y_proba has {y_proba.shape[1]} columns, but the labels are {columns}. "
            "Pass `labels`, with one distinct label for each column."
        )
    if not np.isin(present, columns).all():
        raise ValueError(f"y_true has the labels {present}, which are not all among {columns}.")
    return float(_risks(y_proba, _hits(y_true, columns, sample_weight)))


@stored("sklearn_rer.metrics")
class ExpectedRiskScorer:
    """The negated :func:`expected_risk` of an estimator's votes: greater is better.

    ``expected_risk_scorer`` is an instance. Call it with ``(estimator, X, y_true,
    sample_weight=None)``, or pass it as `scoring`. It takes `predict_votes` where the estimator,
    or the last step of its Pipeline, has it, and otherwise `predict_proba`.

    The labels are the estimator's `classes_`, so the rows may lack a class, and a row
    of a class that the estimator never saw is an error of 1.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn_rer.metrics import expected_risk_scorer
    >>> guess = DummyClassifier().fit([[0]] * 4, ["a", "a", "a", "b"])
    >>> expected_risk_scorer(guess, [[0]], ["a"])
    -0.25
    """

    def __init__(self) -> None:
        self._weight_request: bool | str | None = None

    def __call__(
        self, estimator: Any, X: Any, y_true: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        y_proba = _check_probabilities(_votes(estimator, X))
        check_consistent_length(y_true, y_proba)
        return -float(_risks(y_proba, _hits(y_true, estimator.classes_, sample_weight)))

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether metadata routing should pass weights to this scorer.

        As for scikit-learn's scorers this acts in place. To leave the shared instance as it is,
        call it on ``copy.copy(expected_risk_scorer)``.

        Parameters
        ----------
        sample_weight : bool, str or None
            True or False, or the name under which the weights come. With None, to pass them is an
            error.

        Returns
        -------
        self : object
            This scorer.
        """
        _request(sample_weight)  # refuses a bad value
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Return what this scorer asks of metadata routing.

        Returns
        -------
        MetadataRequest
            The request for `sample_weight`.
        """
        return _request(self._weight_request)

    def _accept_sample_weight(self) -> bool:
        """With routing off, a search with several metrics asks this of each of them."""
        return True

    def __repr__(self) -> str:
        return "expected_risk_scorer"


expected_risk_scorer = ExpectedRiskScorer()


def _votes(estimator: Any, X: Any) -> Any:
    transformers, final = unwrapped(estimator)
    if not hasattr(final, "predict_votes"):
        return estimator.predict_proba(X)
    return final.predict_votes(features_of(transformers, X))


def _request(sample_weight: bool | str | None) -> MetadataRequest:
    request = MetadataRequest(owner="expected_risk_scorer")
    request.score.add_request(param="sample_weight", alias=sample_weight)
    return request


def _check_probabilities(y_proba: ArrayLike) -> Array:
    shares = check_array(y_proba, ensure_2d=False, dtype=float, input_name="y_proba")
    if shares.ndim == 1:
        shares = np.column_stack([1 - shares, shares])
    if shares.min() < -_SUM_TOLERANCE or np.abs(shares.sum(axis=1) - 1).max() > _SUM_TOLERANCE:
        raise ValueError("y_proba must hold probabilities: from 0 to 1, with a sum of 1 a row.")
    return shares


def _hits(y_true: Any, labels: Array, sample_weight: ArrayLike | None) -> Array:
    """Return each row's share of the weight, in the column of its class: (n_samples, n_classes)."""
    y_true = column_or_1d(y_true)
    is_true = y_true[:, None] == labels
    if not is_true.any(axis=1).all():
        unique_labels(y_true, labels)  # refuses NaN, and strings against numbers
    return is_true * with_total(check_sample_weight(sample_weight, len(y_true)), 1)[:, None]


def _risks(y_proba: Array, hits: Array) -> Array:
    """Return the risk of each table of probabilities, given on the last two axes."""
    return np.clip(1 - np.tensordot(y_proba, hits), 0, 1)
