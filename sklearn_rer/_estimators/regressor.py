"""Regression: the posterior's mean, intervals for new targets, and the rows that were trusted."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from .._models.design import Design
from .._models.laws import Normal
from .._models.noise import Noise
from .._models.residuals import CUT, Bisquare, resolve_residual_loss
from .._models.risk import LinearRisk, check_magnitude
from .._models.rows import is_among
from .._models.units import Units
from .._solvers.left_out import left_out_means
from .._solvers.normal import summarised
from .._solvers.problem import Problem
from .._solvers.solution import Settings
from .._support.checks import check_number, is_auto
from .._support.typing import Array, Seed
from .._support.weights import near_one, with_total
from ..measures import check_lam
from ..measures._divergences import is_gibbs
from .base import Attributes, LamPath, RERModel, read_features, weights_of
from .limits import check_solvable
from .models import LinearModels
from .posing import Pilot, fit_pilot
from .settings import check_settings
from .training import TrainingRows, read_rows

_MAX_KEPT_CELLS = 1_000_000
_ROWS_FOR_NOISE = 10_000
_TRUSTED = 1 - 0.5**1.5  # the bisquare loss of a row that has half of its weight
_MAX_TARGET = 1e100


class RERRegressor(RegressorMixin, RERModel):
    """A posterior over linear regressions. The subclasses document the parameters."""

    scale_: float
    _noise: Noise
    #: The closed form's sums of squares, from which it is found again at another λ.
    _summary: LinearRisk | None
    _law: Normal | None

    def __init__(
        self,
        lam: float | str = "auto",
        *,
        reference: Any = "auto",
        loss: str | Callable[[Array], Array] = "bisquare",
        scale: float | str = "auto",
        fit_intercept: bool = True,
        solver: str = "auto",
        n_models: int | str = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.lam = lam
        self.reference = reference
        self.loss = loss
        self.scale = scale
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.n_models = n_models
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, path: LamPath, settings: Settings
    ) -> list[Attributes]:
        loss = resolve_residual_loss(self.loss)
        scale = (
            None if is_auto(self.scale) else check_number('scale, unless "auto",', self.scale, 0)
        )
        given = read_rows(self, X, y, sample_weight, y_numeric=True)
        given = given._replace(targets=_as_targets(given.targets))
        given.check_limits(self, 1)
        rows = given.distinct()
        shrinks = is_gibbs(self.get_divergence())
        pilot = fit_pilot(rows, self.fit_intercept, shrinks=shrinks)
        self.scale_ = scale or pilot.scale

        units, start = pilot.units, pilot.model
        if not is_auto(self.reference):
            units, start = Units.own(rows.X.shape[1], self.fit_intercept), units.coefficients(start)
        is_aside = pilot.is_bad_leverage & (loss.is_bounded and is_auto(self.reference))
        kept = rows.take(~is_aside) if is_aside.any() else rows
        loss = replace(loss, scale=self.scale_ / units.target_scale)
        self._auto_lam = loss.temperature / kept.n_effective
        if not (loss.is_quadratic or shrinks):
            # Type-II leaves a share of about λ to Q, whose errors must not swamp a small noise.
            reach = max(pilot.spread, pilot.units.target_scale * rows.X.shape[1] ** 0.5)
            self._auto_lam *= min(CUT * self.scale_ / reach, 1) ** 2
        design, targets = units.design(kept.X), units.targets(kept.targets)
        if loss.is_convex:
            _check_magnitudes(design, targets)
        risk = LinearRisk(design, targets, near_one(kept.counts), 1, loss, start)
        problem = self._problem(risk, self._auto_lam, settings)
        check_solvable(problem)
        if problem.has_closed_form:
            problem.risk = summarised(risk)
        fits = self._posteriors(problem, units, path.lams or [self._auto_lam])
        self._keep(problem, fits[0]["solver_"])

        self._rows_aside = np.flatnonzero(is_among(given[:2], rows.take(is_aside)[:2]))
        is_used = given.counts > 0
        is_used[self._rows_aside] = False
        design, targets = units.design(given.X), units.targets(given.targets)
        misfits = LinearRisk(design, targets, given.counts, 1, Bisquare(loss.scale))
        for fit in fits:
            models, weights = fit["models_"], weights_of(fit["posterior_"])
            fit["inlier_mask_"] = is_used & (models.members.losses(weights, misfits) < _TRUSTED)
            fit["_noise"] = _noise(models, weights, rows, pilot, self.scale_)
        return fits

    def _keep(self, problem: Problem, solver: str) -> None:
        self._law = problem.law if solver in ("conjugate", "variational") else None
        self._summary = problem.risk if solver == "conjugate" else None
        is_kept = solver == "variational" and problem.risk.design.matrix.size <= _MAX_KEPT_CELLS
        self._training = problem.risk if is_kept else None

    @cached_property
    def _training(self) -> LinearRisk | None:
        """The rows of a variational fit. As a cache, they never enter a pickle."""
        return None

    def _copy_with(self, **attributes: Any) -> Self:
        return super()._copy_with(_training=self._training, **attributes)

    def _risk_on(self, X: Any, y: Any) -> LinearRisk:
        X, y = read_features(self, X), _as_targets(column_or_1d(y))
        check_consistent_length(X, y)
        units, start = self.models_.units, self.models_.members.mean(self._weights)
        loss = replace(resolve_residual_loss(self.loss), scale=self.scale_ / units.target_scale)
        return LinearRisk(units.design(X), units.targets(y), np.ones(len(y)), 1, loss, start)

    def _left_out(self, problem: Problem) -> dict[str, Array]:
        problem.risk.weights[self._rows_aside] = 0
        units, members = self.models_.units, self.models_.members
        (scores,), losses = left_out_means(problem, self.posterior_, members, [np.positive])
        predictions = units.target_centre + units.target_scale * scores[0]
        return {"predictions": predictions, "losses": losses}

    def with_lam(self, lam: float | str) -> Self:
        """Return a fitted copy at another λ, with the same `scale_` and `inlier_mask_`.

        The closed form serves every λ. So does a variational fit to at most a million entries of
        X, which solves again from rows that it keeps in memory, but never in a pickle.

        Parameters
        ----------
        lam : float or "auto"
            The regularization factor. A sampled Gibbs posterior covers only the fitted λ and
            larger ones; a smaller one raises a ValueError. So does a variational fit that is
            larger or was loaded: see `fit_path`.

        Returns
        -------
        estimator : object
            A new estimator.
        """
        check_is_fitted(self)
        risk = self._summary or self._training
        if risk is None:
            return super().with_lam(lam)
        value = self._auto_lam if is_auto(lam) else check_lam(lam)
        solver = "auto" if self.solver_ == "conjugate" else self.solver_
        settings = check_settings(solver, "auto", self.n_jobs)
        problem = Problem(risk, self._law, self.get_divergence(), self._auto_lam, settings, True)
        return self._copy_with(lam=lam, **self._posteriors(problem, self.models_.units, [value])[0])

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Return the posterior mean of the models' predictions.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        return_std : bool, default=False
            Whether to return the deviation of a new target too.

        Returns
        -------
        mean : ndarray of shape (n_samples,)
            The predictions.
        std : ndarray of shape (n_samples,)
            Only with `return_std`. Its square is the posterior variance of the prediction plus the
            square of `scale_`.
        """
        X = read_features(self, X)
        mean = self.models_.scores(X, self._weights)
        if not return_std:
            return mean
        return mean, np.hypot(self.models_.deviations(X, self._weights), self.scale_)

    def predict_interval(self, X: ArrayLike, confidence_level: float = 0.9) -> Array:
        """Return an interval for each row's target, which leaves out equal tails.

        Its ends are quantiles of the training rows' leave-one-out errors, so it follows skewed and
        heavy-tailed noise. It widens with the posterior's doubt about the row. The level holds on
        average over rows like the uncorrupted training rows, and not for each one.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        confidence_level : float, default=0.9
            The share of new targets to cover.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The lower and the upper ends.
        """
        score = special.ndtri((1 - check_number("confidence_level", confidence_level, 0, 1)) / 2)
        mean, std = self.predict(X, return_std=True)
        return mean[:, None] + np.outer(std, [self._noise.quantile(z) for z in (score, -score)])

    @property
    def coef_(self) -> Array:
        """The posterior mean of the slopes, of shape (n_features,)."""
        check_is_fitted(self)
        return self.models_.mean(self._weights)[0, : self.n_features_in_]

    @property
    def intercept_(self) -> float:
        """The posterior mean of the intercept, or zero if there is none."""
        check_is_fitted(self)
        return float(self.models_.mean(self._weights)[0, self.n_features_in_ :].sum())


def _as_targets(y: Array) -> Array:
    return check_array(y, ensure_2d=False, dtype=float, input_name="y")


def _check_magnitudes(design: Design, targets: Array) -> None:
    check_magnitude(max(design.matrix.max(), -design.matrix.min()))
    if np.abs(targets).max() > _MAX_TARGET:
        raise ValueError(
            f"y has values beyond {_MAX_TARGET:g} on the scale of the reference, too large for an "
            "unbounded loss. Remove those rows, or use the default loss."
        )


def _noise(
    models: LinearModels, weights: Array, rows: TrainingRows, pilot: Pilot, scale: float
) -> Noise:
    """Return the law of a left-out row's error, over the deviation that `predict` would give it."""
    some = np.s_[:: -(-len(pilot.rows) // _ROWS_FOR_NOISE)]
    counts = with_total(rows.counts, rows.n_effective)
    X, targets, counts = rows._replace(counts=counts).take(pilot.rows[some])
    # Leaving a row out moves the posterior about as far as it moves the pilot.
    errors = targets - models.scores(X, weights) + pilot.optimism[some]
    variances = (models.deviations(X, weights) / scale) ** 2
    errors /= scale * np.sqrt(1 + variances / (1 - np.minimum(variances, pilot.leverages[some])))
    return Noise.of(errors, counts, pilot.residuals[some])
