"""What certify returns."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length

from .._estimators.base import read_features
from .._support.pipelines import features_of, split_pipeline
from .._support.state import stored
from .._support.typing import Array
from ..metrics import _hits, _risks


@stored("sklearn_rer.certificate")
@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """Bounds on the true error of a fitted classifier. :func:`~sklearn_rer.certify` builds it.

    It makes three statements, each of which holds with probability `confidence_level` over the rows
    and the random draws: `error_bound`; all of `recall_bounds`; and `expected_risk_bound`,
    `vote_bound` and all of `bounds`. A certificate that release 0.1.0 stored has only the last, and
    None in the first five fields.

    Parameters
    ----------
    predictor : classifier or Pipeline
        The fitted, deterministic classifier to use. Fitting it again voids its bounds.
    error_bound : float
        A bound on the error rate of ``predictor.predict``.
    recall_bounds : ndarray of shape (n_classes,)
        The least share of each class that ``predictor.predict`` gets right, in the order of
        ``estimator.classes_``. With two classes, one minus the first bounds the false-positive
        rate.
    predictor_rows : ndarray of shape (n_fitted,)
        The positions in X of the rows that `predictor` was fitted on. The others gave its bounds.
    baseline_error : float
        The error rate of always answering the commonest class, on all the rows.
    estimator : classifier or Pipeline
        The fitted posterior that the fields below speak of. Fitting it again voids them.
    expected_risk_bound : float
        A bound on the error rate of a model drawn at random from the posterior, which is one
        minus the mean probability that ``estimator.predict_proba`` gives to the true class.
    empirical_risk : float
        The same error rate on the certifying rows.
    divergence : float
        The relative entropy of the posterior from the prior that the bound pays for, in nats.
    lam : float
        The λ of `estimator`, which minimises the bound.
    confidence_level : float
        The probability that each statement holds.
    prior_rows : ndarray of shape (n_prior,)
        The positions in X of the rows on which the preprocessing and the prior were learned.
    certifying_rows : ndarray of shape (n_samples - n_prior,)
        The positions of the other rows.
    lams : ndarray of shape (n_lams,)
        Increasing values of λ, `lam` among them.
    bounds : ndarray of shape (n_lams,)
        The bound on the expected risk at each. The classifier's ``with_lam`` gives that posterior.
    empirical_risks : ndarray of shape (n_lams,)
        The empirical risk at each.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_rer import GibbsClassifier
    >>> from sklearn_rer.certificate import certify
    >>> X, y = load_iris(return_X_y=True)
    >>> certificate = certify(GibbsClassifier(), X, y, random_state=0)
    >>> certificate.error_bound < certificate.baseline_error
    True
    >>> certificate.empirical_risk < certificate.expected_risk_bound < certificate.vote_bound
    True
    """

    predictor: Any
    error_bound: float
    recall_bounds: Array
    predictor_rows: Array
    baseline_error: float
    estimator: Any
    expected_risk_bound: float
    empirical_risk: float
    divergence: float
    lam: float
    confidence_level: float
    prior_rows: Array
    certifying_rows: Array
    lams: Array
    bounds: Array
    empirical_risks: Array

    @property
    def vote_bound(self) -> float:
        """A bound on the error rate of ``estimator.predict``: twice the other, or 1."""
        # Where the vote errs, even by a tie, the true class has at most half of the probability.
        return min(2 * self.expected_risk_bound, 1.0)

    def expected_risks(self, X: ArrayLike, y: ArrayLike) -> Array:
        """Measure the error rate of a randomly drawn model on other rows, at each of `lams`.

        Parameters
        ----------
        X : array-like, sparse matrix or list
            The rows, in any form that `estimator` takes.
        y : array-like of shape (n_samples,)
            Their labels. One that the estimator does not know counts as an error.

        Returns
        -------
        ndarray of shape (n_lams,)
            The estimates of what `bounds` bounds.
        """
        transformers, classifier = split_pipeline(self.estimator)
        check_consistent_length(X, y)
        hits = _hits(y, classifier.classes_, None)
        weights = np.stack([classifier.with_lam(lam).posterior_.weights for lam in self.lams])
        features = read_features(classifier, features_of(transformers, X))
        return _risks(classifier.models_.votes(features, weights), hits)

    def __repr__(self) -> str:
        confidence = f"With {100 * self.confidence_level:.12g}% confidence,"
        posterior = (
            f"{confidence} the true error rate of estimator, the posterior, is\n"
            f"  at most {_rounded_up(self.expected_risk_bound)} for a model drawn at random,\n"
            f"  at most {_rounded_up(self.vote_bound)} for the majority vote.\n"
            f"  A drawn model errs on {self.empirical_risk:.2%} of the "
            f"{len(self.certifying_rows):,} certifying rows; {len(self.prior_rows):,} others made "
            "the prior.\n"
            f"  lam = {self.lam:.3g}, at {self.divergence:.2f} nats from the prior."
        )
        if self.predictor is None:
            return posterior
        baseline = (
            f"Always answering the commonest class errs on {self.baseline_error:.2%} of the rows"
        )
        if self.error_bound >= self.baseline_error:
            baseline += ": the bound is no better"
        recalls = ", ".join(
            f"{math.floor(1e4 * bound) / 100:.2f}% for class {label}"
            for label, bound in zip(self.estimator.classes_, self.recall_bounds, strict=True)
        )
        jointly = max(0, round(100 - 300 * (1 - self.confidence_level), 10))
        return (
            f"{confidence} predictor.predict errs on at most {_rounded_up(self.error_bound)} of "
            f"new rows.\n  {baseline}.\n"
            f"{confidence} its recall is at least\n"
            f"{textwrap.fill(recalls, 88, initial_indent='  ', subsequent_indent='  ')}.\n"
            f"{posterior}\n"
            "The bounds within a statement hold together. All three hold together with "
            f"{jointly:.12g}% confidence."
        )


def _rounded_up(bound: float) -> str:
    """Format a bound so that the printed figure is one too."""
    decimals = max(2, -math.floor(math.log10(bound)))
    return f"{math.ceil(bound * 10 ** (decimals + 2)) / 10**decimals:.{decimals}f}%"
