"""The two classifiers with λ chosen by cross-validation."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from .._estimators import GibbsClassifier, RERClassifier, ReverseKLClassifier
from .._estimators.classifiers import MODEL_PARAMETERS
from .._estimators.labels import apply_class_weight, auto_lam, read_labelled_rows
from .._estimators.settings import check_lams, check_settings
from .._models.losses import resolve_loss
from .._support.checks import is_auto, is_count
from .._support.state import stored
from .._support.typing import Array, Seed
from .._support.workers import run_jobs
from ._folds import make_folds, score_fold
from ._path import Path, check_scorer

# As multiples of lam="auto". On noisy labels, one more halving can cost ten times the time.
_GRID_ENDS = (1 / 2, 128)
_DEFAULT_GRID_ENDS = (1 / 81, 3)  # the range in which lam="auto" looks, and a step above it
_GIBBS_FOLD_MODELS = 250
_MAX_LAMS = 10_000
_TIE = 1e-12  # equal means of different fold scores differ by rounding


def _method_of_best(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def delegate(self: RERClassifierCV, *args: Any, **kwargs: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.best_estimator_, method.__name__)(*args, **kwargs)

    return delegate


def _attribute_of_best(name: str) -> Any:
    def delegate(self: RERClassifierCV) -> Any:
        check_is_fitted(self)
        return getattr(self.best_estimator_, name)

    return property(delegate, doc=f"The `{name}` of `best_estimator_`.")


class RERClassifierCV(ClassifierMixin, BaseEstimator):
    """A search over λ, then a fit on all rows. The subclasses document the parameters."""

    _plain: ClassVar[Callable[..., RERClassifier]]

    def __init__(
        self,
        lams: int | ArrayLike = 17,
        *,
        cv: Any = None,
        scoring: Any = None,
        reference: Any = "auto",
        loss: str | Callable[[Array], Array] = "zero_one",
        probabilities: str = "auto",
        fit_intercept: bool = True,
        solver: str = "auto",
        n_models: int | str = "auto",
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.lams = lams
        self.cv = cv
        self.scoring = scoring
        self.reference = reference
        self.loss = loss
        self.probabilities = probabilities
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.n_models = n_models
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Choose λ, and fit with it on all rows. A fit that fails leaves the estimator as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, for the fits and for the scorer. With metadata routing on, a
            scorer other than the default must say whether it wants them.
        **params : dict
            `groups` for the splitter. With metadata routing on, whatever the splitter and the
            scorer request.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_settings(self.solver, self.n_models, self.n_jobs, 0, self.verbose)
        classes, rows = read_labelled_rows(self._classifier(), X, y, sample_weight)
        labels, weights = classes[rows.targets], rows.counts
        fit_params = {} if sample_weight is None else {"sample_weight": weights}
        scorer = self._scorer()
        split_params, score_params = self._route(scorer, fit_params, params)
        by_class = apply_class_weight(self.class_weight, classes, rows.targets, weights)
        if self.scoring is None and self.class_weight is not None:
            # Plain accuracy would choose the λ that best undoes the classes' weights.
            weights = by_class
            score_params = {"sample_weight": weights}
        folds = make_folds(self.cv, rows.X, labels, weights, split_params)
        lams = self._grid(auto_lam(rows.distinct(), len(classes), resolve_loss(self.loss)))

        in_folds = self._classifier(n_models=self._fold_models(), n_jobs=1, verbose=0)
        path = Path.for_scorer(in_folds, lams, scorer)
        jobs = [(path, scorer, rows.X, labels, fold, fit_params, score_params) for fold in folds]
        show = bool(self.verbose)
        results = run_jobs(score_fold, jobs, self.n_jobs, "folds", show=show, prefer="threads")
        scores, are_weighted = map(np.array, zip(*results, strict=True))
        if not are_weighted.all():
            message = (
                f"The scorer {scorer!r} takes no sample_weight, so its scores are not weighted."
            )
            warnings.warn(message, UserWarning, stacklevel=2)
        best = self._classifier(lam=_best_lam(lams, scores)).fit(X, y, **fit_params)
        self.best_estimator_, self.lams_, self.scores_ = best, lams, scores
        return self

    def plain_estimator(self) -> RERClassifier:
        """Return the unfitted classifier whose λ is searched for.

        Returns
        -------
        estimator : object
            It has this one's parameters, and ``lam="auto"``.
        """
        plain = type(self)._plain()
        names = plain.get_params(deep=False).keys() - {"lam"}
        return plain.set_params(**{name: getattr(self, name) for name in names})

    def _classifier(self, **changes: Any) -> RERClassifier:
        return self.plain_estimator().set_params(**changes)

    def _fold_models(self) -> int | str:
        return self.n_models

    def _grid(self, usual: float) -> Array:
        if not is_count(self.lams, 2):
            return check_lams(self.lams)
        if self.lams > _MAX_LAMS:
            raise ValueError(f"lams asks for more than the limit of {_MAX_LAMS:,} values.")
        is_default = (
            is_auto(self.reference) and self.loss == "zero_one" and self.probabilities != "votes"
        )
        return usual * np.geomspace(*(_DEFAULT_GRID_ENDS if is_default else _GRID_ENDS), self.lams)

    def _scorer(self) -> Any:
        if self.scoring is not None:
            return check_scorer(self.scoring)
        with config_context(enable_metadata_routing=True):
            return get_scorer("accuracy").set_score_request(sample_weight=True)

    def _route(
        self, scorer: Any, fit_params: dict[str, Any], params: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the parameters of the splitter and of the scorer."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **fit_params, **params)
            return routed.splitter.split, routed.scorer.score
        if unknown := sorted(params.keys() - {"groups"}):
            raise ValueError(
                f"fit takes {unknown} only under sklearn.set_config(enable_metadata_routing=True)."
            )
        return params, fit_params

    def get_metadata_routing(self) -> MetadataRouter:
        """Return how `fit` routes metadata to the splitter and the scorer.

        Returns
        -------
        MetadataRouter
            The routing.
        """
        return (
            MetadataRouter(owner=type(self).__name__)
            .add_self_request(self)
            .add(splitter=self.cv, method_mapping=_from_fit_to("split"))
            .add(scorer=self._scorer(), method_mapping=_from_fit_to("score"))
        )

    predict = _method_of_best(RERClassifier.predict)
    predict_votes = _method_of_best(RERClassifier.predict_votes)
    predict_proba = _method_of_best(RERClassifier.predict_proba)
    predict_log_proba = _method_of_best(RERClassifier.predict_log_proba)
    decision_function = _method_of_best(RERClassifier.decision_function)
    model_predictions = _method_of_best(RERClassifier.model_predictions)
    expected_losses = _method_of_best(RERClassifier.expected_losses)
    sample_models = _method_of_best(RERClassifier.sample_models)
    with_lam = _method_of_best(RERClassifier.with_lam)

    lam_ = _attribute_of_best("lam_")
    posterior_ = _attribute_of_best("posterior_")
    models_ = _attribute_of_best("models_")
    solver_ = _attribute_of_best("solver_")
    is_calibrated_ = _attribute_of_best("is_calibrated_")
    coef_ = _attribute_of_best("coef_")
    intercept_ = _attribute_of_best("intercept_")
    classes_ = _attribute_of_best("classes_")
    n_features_in_ = _attribute_of_best("n_features_in_")
    feature_names_in_ = _attribute_of_best("feature_names_in_")

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._classifier())


def _from_fit_to(method: str) -> MethodMapping:
    return MethodMapping().add(caller="fit", callee=method)


def _best_lam(lams: Array, scores: Array) -> float:
    means = scores.mean(axis=0)
    if np.isnan(means).any():
        raise ValueError(
            f"The scorer gave NaN on the folds {np.flatnonzero(np.isnan(scores).any(axis=1))}, so "
            "λ cannot be chosen. Does each test fold hold the classes that the scorer needs?"
        )
    return float(lams[np.isclose(means, means.max(), rtol=_TIE, atol=0)].max())


_SHARED = f"""Each fold is fitted once along the whole path of λ. The best mean score wins, and a
    tie goes to the larger λ. Predictions, `with_lam`, `sample_models`, `posterior_`, `coef_` and
    the like are those of `best_estimator_`.

    Parameters
    ----------
    lams : int or array-like of shape (n_lams,), default=17
        The values of λ to try. An integer, 2 or more, asks for so many on a logarithmic scale from
        1/2 to 128 times the usual λ: 4 / (n · n_classes) for the 0-1 loss, and else 1 / n. With the
        default `reference`, `loss` and `probabilities`, they go from 1/81 to 3 times.
    cv : int, splitter or iterable of (train, test), default=None
        An integer is a number of stratified folds. None is five of them, over the rows of positive
        weight. It is fewer if a class has fewer rows, and a class of one row is never held out.
    scoring : str or callable, default=None
        The scorer. None is accuracy, in which `class_weight` weighs the rows as it does in the fit.
    {MODEL_PARAMETERS}
    n_jobs : int or None, default=None
        The number of folds that joblib runs at once, in threads unless a backend is set, and the
        number of threads of the last fit. It does not change the result.
    random_state : int, RandomState, Generator or None, default=None
        The sampler's source of randomness. It does not shuffle the folds.
    verbose : int, default=0
        If positive, the folds and the last fit report their progress on standard error.

    Attributes
    ----------
    lam_ : float
        The λ that won.
    lams_ : ndarray of shape (n_lams,)
        The values that were tried.
    scores_ : ndarray of shape (n_folds, n_lams)
        The score of each on each test fold.
    best_estimator_ : object
        The plain classifier, fitted on all rows with `lam_`."""

_EXAMPLE = """Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_rer.model_selection import {name}
    >>> X, y = load_iris(return_X_y=True)
    >>> search = {name}([0.01, 0.1, 1], scoring="neg_log_loss", probabilities="votes")
    >>> search = search.fit(X[:, [3]], y == 2)
    >>> search.lam_, search.scores_.shape
    (0.1, (5, 3))"""


@stored("sklearn_rer.model_selection")
class GibbsClassifierCV(RERClassifierCV):
    __doc__ = f""":class:`~sklearn_rer.GibbsClassifier` with λ chosen by cross-validation.

    {_SHARED}

    Notes
    -----
    With ``n_models="auto"``, the 0-1 loss and a stated reference, the folds use
    {_GIBBS_FOLD_MODELS} models. Set `n_models` for less Monte Carlo error in `scores_`.

    {_EXAMPLE.format(name="GibbsClassifierCV")}
    """

    _plain = GibbsClassifier

    def _fold_models(self) -> int | str:
        """The folds pay for the least λ, but need only predictions and not a precise log Z."""
        saves = is_auto(self.n_models) and self.loss == "zero_one" and not is_auto(self.reference)
        return _GIBBS_FOLD_MODELS if saves else self.n_models


@stored("sklearn_rer.model_selection")
class ReverseKLClassifierCV(RERClassifierCV):
    __doc__ = f""":class:`~sklearn_rer.ReverseKLClassifier` with λ chosen by cross-validation.

    {_SHARED}

    {_EXAMPLE.format(name="ReverseKLClassifierCV")}
    """

    _plain = ReverseKLClassifier
