"""Training and test risk along a path of λ."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import cross_validate
from sklearn.utils.metadata_routing import get_routing_for_object

from .._estimators.fitted import without_search
from .._estimators.settings import check_lams
from .._support.typing import Array
from ..metrics import ExpectedRiskScorer
from ._path import Path, check_scorer


def risk_curve(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    lams: ArrayLike,
    cv: Any = None,
    groups: ArrayLike | None = None,
    scoring: Any = None,
    params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
) -> tuple[Array, Array]:
    """Return the training and test risk for each λ, from one fit a split.

    It is :func:`~sklearn.model_selection.validation_curve` over `lam`, without the refits. With
    the exact solver the values are the same. With the sampler they differ by Monte Carlo error,
    and the least λ sets the time.

    Parameters
    ----------
    estimator : GibbsClassifier, ReverseKLClassifier or Pipeline
        The classifier, or a Pipeline that ends in one, nested or not. Its `lam` is ignored.
    X : array-like of shape (n_samples, ...)
        The input of `estimator`.
    y : array-like of shape (n_samples,)
        The labels.
    lams : array-like of shape (n_lams,)
        The values of λ, in any order.
    cv : int, splitter or iterable of (train, test), default=None
        As for :func:`~sklearn.model_selection.cross_validate`. None is five stratified folds.
    groups : array-like of shape (n_samples,), default=None
        The groups for the splitter. With metadata routing on, pass them in `params`.
    scoring : str or callable, default=None
        None gives :func:`~sklearn_rer.metrics.expected_risk`, where lower is better. A scorer
        gives its own values, where greater is better. A function that does not come from
        :func:`~sklearn.metrics.make_scorer` is handed the whole estimator at each λ, which is
        slower.
    params : dict, default=None
        Passed to ``estimator.fit``. With metadata routing on, they go to the estimator, the
        splitter and the scorer as each requests, and ``scoring=None`` requests `sample_weight`.
    n_jobs : int or None, default=None
        The number of splits that joblib runs at once.

    Returns
    -------
    train : ndarray of shape (n_lams, n_splits)
        The values on each split's training rows.
    test : ndarray of shape (n_lams, n_splits)
        The values on its test rows.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_rer import GibbsClassifier
    >>> from sklearn_rer.model_selection import risk_curve
    >>> X, y = load_iris(return_X_y=True)
    >>> train, test = risk_curve(GibbsClassifier(), X[:, [3]], y == 2, lams=[0.01, 0.1, 1])
    >>> test.mean(axis=1).round(2)
    array([0.05, 0.16, 0.44])
    """
    estimator = without_search(estimator)
    lams = check_lams(lams)
    if scoring is None:
        sign, scorer = -1, ExpectedRiskScorer().set_score_request(sample_weight=True)
    else:
        sign, scorer = 1, check_scorer(scoring)
    results = cross_validate(
        Path.for_scorer(estimator, lams, scorer),
        X,
        y,
        groups=groups,
        scoring=_PathScorer(scorer),
        cv=cv,
        n_jobs=n_jobs,
        params=params,
        return_train_score=True,
        error_score="raise",
    )
    train, test = (
        sign * np.array([results[f"{rows}_{index}"] for index in range(len(lams))])
        for rows in ("train", "test")
    )
    return train, test


class _PathScorer:
    """Shows cross_validate each λ as a metric of its own."""

    def __init__(self, scorer: Any) -> None:
        self.scorer = scorer

    def __call__(self, path: Path, X: Any, y: ArrayLike, **params: Any) -> dict[str, float]:
        scores = path.scores(self.scorer, X, y, **params)
        return {str(index): score for index, score in enumerate(scores.tolist())}

    def get_metadata_routing(self) -> Any:
        return get_routing_for_object(self.scorer)
