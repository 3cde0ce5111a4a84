"""What every estimator shares, whatever its task and its divergence."""

import copy
import warnings
from abc import ABCMeta, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._models.risk import LinearRisk
from .._models.sets import fingerprint
from .._models.units import Units
from .._solvers.problem import Problem
from .._solvers.solution import Settings
from .._support.atomic import all_or_nothing
from .._support.checks import is_auto
from .._support.typing import Array, Seed
from ..measures import Divergence, check_lam
from ..reference import Gaussian, _resolve
from .models import LinearModels
from .settings import check_lams, check_settings

type Attributes = dict[str, Any]


@dataclass
class LamPath:
    #: In decreasing order. None asks for one fit at ``lam="auto"``.
    lams: list[float] | None
    predict_only: bool = False
    fits: list[Attributes] = field(default_factory=list)


class RERModel(BaseEstimator, metaclass=ABCMeta):
    """A posterior over linear models. Subclasses give the task, and then the divergence."""

    lam: float | str
    reference: Any
    fit_intercept: bool
    solver: str
    n_models: int | str
    n_jobs: int | None
    random_state: Seed
    verbose: int
    _auto_lam: float

    @abstractmethod
    def get_divergence(self) -> Divergence:
        """Return the divergence from the reference that the posterior pays for.

        Returns
        -------
        Divergence
            It turns a profile into a posterior.
        """

    @abstractmethod
    def _fit(
        self, X: Any, y: Any, sample_weight: Any, path: LamPath, settings: Settings
    ) -> list[Attributes]:
        """Set what the fits along the path share, and return the attributes of each."""

    @abstractmethod
    def _risk_on(self, X: Any, y: Any) -> LinearRisk:
        """Return the risk of these rows in the fitted units, with the rows in their own order."""

    @abstractmethod
    def _left_out(self, problem: Problem) -> dict[str, Array]:
        """Return what `fit_left_out` does. The problem is the fitted one, row by row."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Compute the posterior. A fit that fails leaves the estimator as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A weight of 2 is the same as a repeated row, and 0 as none.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        lams = None if is_auto(self.lam) else [check_lam(self.lam)]
        settings = check_settings(
            self.solver, self.n_models, self.n_jobs, self.random_state, self.verbose
        )
        path = self.__dict__.pop("_path", LamPath(lams))
        with all_or_nothing(self):
            path.fits = self._fit(X, y, sample_weight, path, settings)
            self.__dict__.update(path.fits[-1])
        return self

    def fit_path(
        self,
        X: ArrayLike,
        y: ArrayLike,
        lams: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        predict_only: bool = False,
    ) -> list[Self]:
        """Return a fitted clone for each λ, for little more than the cost of the least one.

        Each predicts as a fit at its λ would, up to the sampler's Monte Carlo error.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their targets.
        lams : array-like of shape (n_lams,)
            The values of λ, in any order.
        sample_weight : array-like of shape (n_samples,), default=None
            As for `fit`.
        predict_only : bool, default=False
            Whether to leave out `posterior_`, `models_` and `solver_` where the predictions do not
            need them, which saves most of the time of a calibrated classifier.

        Returns
        -------
        list of estimators
            In the order of `lams`. This estimator is left as it was.
        """
        values = check_lams(lams).tolist()
        falling = sorted(set(values), reverse=True)
        shared = clone(self).set_params(lam=falling[-1])
        # The work goes through `fit`, which a subclass may have extended.
        shared._path = path = LamPath(falling, predict_only)
        shared.fit(X, y, **{} if sample_weight is None else {"sample_weight": sample_weight})
        by_lam = dict(zip(falling, path.fits, strict=True))
        return [shared._copy_with(lam=lam, **by_lam[lam]) for lam in values]

    def fit_left_out(self, X: ArrayLike, y: ArrayLike) -> dict[str, Array]:
        """Fit, and tell what each row would get from a fit without it, as far as one fit can.

        :func:`~sklearn_rer.model_selection.leave_one_out` calls this, and refits for the rest.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their targets.

        Returns
        -------
        dict of ndarray
            Each row's ``"losses"``, with a classifier's ``"votes"`` and ``"proba"``, or a
            regressor's ``"predictions"``. They are NaN for a row that needs a refit. Where one fit
            gives calibrated probabilities, ``"guarded_proba"`` are those of models on which far
            rows had little say.
        """
        risk = self.fit(X, y)._risk_on(X, y)
        settings = check_settings(self.solver, self.n_models, self.n_jobs)
        return self._left_out(self._problem(risk, self._auto_lam, settings))

    def expected_losses(self, X: ArrayLike, y: ArrayLike) -> Array:
        """Return each row's loss under a model drawn from the posterior, on average.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,)
            Their targets. A class that the fit never saw is refused.

        Returns
        -------
        ndarray of shape (n_samples,)
            The expectation of the estimator's own `loss`.
        """
        risk = self._risk_on(X, y)
        return self.models_.members.losses(self._weights, risk)

    def _problem(self, risk: LinearRisk, usual_lam: float, settings: Settings) -> Problem:
        is_stated, size = not is_auto(self.reference), risk.design.shape[1]
        law = _resolve(self.reference if is_stated else Gaussian(), size, risk.n_blocks)
        return Problem(risk, law, self.get_divergence(), usual_lam, settings, is_stated)

    def _posteriors(self, problem: Problem, units: Units, lams: list[float]) -> list[Attributes]:
        fits = problem.fits(lams)
        if shortfall := fits[-1].shortfall:
            warnings.warn(shortfall, ConvergenceWarning, stacklevel=4)
        profile = getattr(fits[0].posterior, "profile", None)
        if profile and not problem.is_stated:  # in other units, the same numbers are other models
            profile.models_id += f" in {fingerprint(units.centre, units.inverse_scale)}"
        return [
            {
                "lam_": lam,
                "posterior_": fit.posterior,
                "models_": LinearModels(fit.models, units),
                "solver_": fit.solver,
            }
            for lam, fit in zip(lams, fits, strict=True)
        ]

    def _copy_with(self, **attributes: Any) -> Self:
        other = copy.copy(self)
        # Nested parameters are set in place.
        other.__dict__.update(attributes, reference=copy.copy(self.reference))
        return other

    def with_lam(self, lam: float | str) -> Self:
        """Return a fitted copy at another λ, without integrating again.

        Parameters
        ----------
        lam : float or "auto"
            The regularization factor. A Gibbs posterior that was not solved exactly covers only
            the fitted λ and larger ones; a smaller one raises a ValueError. So does a variational
            fit, which covers no other λ: see `fit_path`.

        Returns
        -------
        estimator : object
            A new estimator, which shares this one's models. A classifier's probabilities are then
            its votes.
        """
        check_is_fitted(self)
        value = self._auto_lam if is_auto(lam) else check_lam(lam)
        posterior = self.get_divergence().tilt(self.posterior_.profile, value)
        return self._copy_with(lam=lam, lam_=value, posterior_=posterior)

    def sample_models(self, n: int, random_state: Seed = None) -> Array:
        """Draw models from the posterior.

        The exact and the variational solver draw new models. The others draw from those that they
        stored, with replacement.

        Parameters
        ----------
        n : int
            The number of models.
        random_state : int, RandomState, Generator or None, default=None
            The source of randomness.

        Returns
        -------
        ndarray of shape (n, n_coefficients) or (n, n_classes, n_coefficients)
            The coefficients in X's units, with the intercept last. The second shape is for more
            than two classes.
        """
        check_is_fitted(self)
        return self.models_.draw(self._weights, n, random_state)

    @property
    def _weights(self) -> Array:
        return weights_of(self.posterior_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def weights_of(posterior: Any) -> Array:
    return getattr(posterior, "weights", np.ones(1))  # a normal law is one entry


def read_features(estimator: RERModel, X: Any) -> Any:
    """Validate rows for a fitted estimator's `models_`."""
    check_is_fitted(estimator)
    return validate_data(
        estimator, X, accept_sparse="csr", dtype=[np.float64, np.float32], reset=False
    )
