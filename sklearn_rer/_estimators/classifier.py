"""Classification: labels in, votes and probabilities out."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from .._models.link import Predictor
from .._models.losses import resolve_loss
from .._models.risk import LinearRisk
from .._models.votes import (
    as_probabilities,
    count_blocks,
    predicted_classes,
    softmax_shares,
    vote_shares,
)
from .._solvers.left_out import guarded, left_out_means
from .._solvers.normal import admits_normal
from .._solvers.problem import Problem
from .._solvers.solution import Settings
from .._support.checks import check_choice
from .._support.typing import Array, Seed
from .._support.workers import Workers, workers
from .base import Attributes, LamPath, RERModel, read_features
from .calibration import Calibration
from .labels import apply_class_weight, auto_lam, label_indices, read_labelled_rows
from .limits import check_solvable, check_table

_LEAST_SHARE, _LEAST_DOUBT = np.finfo(float).tiny, np.finfo(float).epsneg


class RERClassifier(ClassifierMixin, RERModel):
    """A posterior over linear classifiers. The subclasses document the parameters."""

    _predictor: Predictor | None

    def __init__(
        self,
        lam: float | str = "auto",
        *,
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
        self.lam = lam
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

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, path: LamPath, settings: Settings
    ) -> list[Attributes]:
        loss = resolve_loss(self.loss)
        kind = check_choice("probabilities", self.probabilities, ("auto", "calibrated", "votes"))
        self.classes_, rows = read_labelled_rows(self, X, y, sample_weight)
        rows = rows.distinct()
        self._auto_lam = auto_lam(rows, len(self.classes_), loss)
        self._votes_softly = self.loss == "log_loss"
        observations = rows.observations()
        weights = apply_class_weight(self.class_weight, self.classes_, rows.targets, rows.counts)
        units = rows.units(self.reference, self.fit_intercept)
        n_blocks = count_blocks(len(self.classes_))
        risk = LinearRisk(units.design(rows.X), rows.targets, weights, n_blocks, loss)
        del rows  # it holds a copy of X
        problem = self._problem(risk, self._auto_lam, settings)
        check_solvable(problem)

        is_default = not problem.is_stated and not self._votes_softly
        calibrates = kind == "calibrated" or (kind == "auto" and is_default)
        searches = path.lams is None and is_default and loss.is_scale_free
        lams = path.lams or [self._auto_lam]
        if calibrates or searches:
            with workers(settings.n_jobs) as threads:
                calibration = Calibration(problem, observations, self.fit_intercept, threads)
                lams, found = calibration.at_best_lam() if searches else calibration.along(lams)
                del calibration
        if searches:
            problem.cooling, self._auto_lam = max(1, self._auto_lam / lams[0]), lams[0]
        fits: list[Attributes] = [{"lam_": lam} for lam in lams]
        if not (calibrates and path.predict_only):
            fits = self._posteriors(problem, units, lams)
        for index, fit in enumerate(fits):
            fit["_predictor"] = found[index].predictor(units) if calibrates else None
        return fits

    def _risk_on(self, X: Any, y: Any) -> LinearRisk:
        X, labels = read_features(self, X), label_indices(self.classes_, y)
        check_consistent_length(X, labels)
        design, n_blocks = self.models_.units.design(X), count_blocks(len(self.classes_))
        return LinearRisk(design, labels, np.ones(len(labels)), n_blocks, resolve_loss(self.loss))

    def _left_out(self, problem: Problem) -> dict[str, Array]:
        risk, n = problem.risk, len(problem.risk.targets)
        risk.weights = apply_class_weight(
            self.class_weight, self.classes_, risk.targets, np.ones(n)
        )
        shares = [vote_shares, softmax_shares] if self._votes_softly else [vote_shares]
        means, losses = left_out_means(problem, self.posterior_, self.models_.members, shares)
        votes, proba = as_probabilities(means[0]), as_probabilities(means[-1])
        table = {"votes": votes, "proba": proba, "losses": losses}
        if not self.is_calibrated_:
            return table
        if not (problem.is_gibbs and admits_normal(risk, problem.law)):
            return table | {"proba": np.full_like(proba, np.nan)}
        for name, each in ("proba", risk), ("guarded_proba", guarded(risk)):
            calibration = Calibration(
                replace(problem, risk=each), np.ones(n), self.fit_intercept, Workers()
            )
            table[name] = calibration.left_out(self.lam_).clip(_LEAST_SHARE, 1 - _LEAST_DOUBT)
        return table

    @wraps(RERModel.with_lam)
    def with_lam(self, lam: float | str) -> Self:
        return super().with_lam(lam)._copy_with(probabilities="votes", _predictor=None)

    @property
    def is_calibrated_(self) -> bool:
        """Whether the probabilities come from a link, and not from the posterior's votes."""
        check_is_fitted(self)
        return self._predictor is not None

    def predict_votes(self, X: ArrayLike) -> Array:
        """Return the posterior mass of the models that vote for each class.

        A tied model splits its vote.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The shares, in the order of `classes_`.
        """
        X = read_features(self, X)
        return self.models_.votes(X, self._weights)

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the probability of each class, calibrated or by vote as `probabilities` says.

        With ``loss="log_loss"``, votes are replaced by the posterior predictive.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`.
        """
        X = read_features(self, X)
        if self._predictor is None:
            return self.models_.votes(X, self._weights, soft=self._votes_softly)
        shares = np.exp(self._predictor.log_probabilities(X))
        return shares.clip(_LEAST_SHARE, 1 - _LEAST_DOUBT, out=shares)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the logarithm of `predict_proba`. A class with no vote has minus infinity.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The logarithms, in the order of `classes_`.
        """
        if self.is_calibrated_ and self._predictor:
            return self._predictor.log_probabilities(read_features(self, X))
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def decision_function(self, X: ArrayLike) -> Array:
        """Return the log-odds if the probabilities are calibrated, or else the vote's margin.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For each class, its calibrated log-probability or its share of the vote. With two
            classes, the second one's minus the first one's.
        """
        values = self.predict_log_proba(X) if self.is_calibrated_ else self.predict_proba(X)
        return values[:, 1] - values[:, 0] if len(self.classes_) == 2 else values

    def predict(self, X: ArrayLike) -> Array:
        """Return the most probable class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def model_predictions(self, X: ArrayLike) -> tuple[Array, Array]:
        """Return the posterior as a finite set of labellings of the rows.

        The set is exact for a `Finite` reference and for the two-coefficient 0-1 solver. Otherwise
        it is that of the stored models.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        labels : ndarray of shape (n_models, n_samples)
            Each model's prediction, as an index into `classes_`, or -1 for a tie.
        weights : ndarray of shape (n_models,)
            The posterior probability of each model.
        """
        X = read_features(self, X)
        design = self.models_.units.design(X)
        models, weights = self.models_.members.voters(self._weights, design)
        check_table(len(models), len(design))
        return predicted_classes(models, design), weights

    @property
    def coef_(self) -> Array:
        """The slopes of the calibrated predictor, or else their posterior mean."""
        return self._mean_model()[:, : self.n_features_in_]

    @property
    def intercept_(self) -> Array:
        """The intercept that goes with `coef_`, or zero if there is none."""
        return self._mean_model()[:, self.n_features_in_ :].sum(axis=1)

    def _mean_model(self) -> Array:
        if self.is_calibrated_ and self._predictor:
            return self._predictor.coefficients
        return self.models_.mean(self._weights)
