"""What the two classifiers share, which is everything but the tilt."""

import copy
import warnings
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from .._models.linear import LinearRisk, predicted_classes
from .._models.losses import Loss, resolve_loss
from .._models.rows import merge_rows
from .._models.units import Units
from .._solvers.cloud import Cloud, ModelProfile
from .._solvers.problem import Goal
from .._solvers.solve import solve
from .._solvers.thinning import thin_for
from .._support.atomic import all_or_nothing
from .._support.typing import Array, Seed
from ..measures import Posterior, RiskProfile, check_lam
from ..reference import Gaussian, _resolve
from . import checks
from .training import TrainingRows, apply_class_weight, near_one, read_rows

_CELLS_AT_A_TIME = 1 << 20


class RERClassifier(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """A posterior over linear classifiers. The subclasses document the parameters."""

    def __init__(
        self,
        lam: float | str = "auto",
        *,
        reference: Any = "auto",
        loss: str | Callable[[Array], Array] = "zero_one",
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
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.n_models = n_models
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @staticmethod
    @abstractmethod
    def _tilt(profile: RiskProfile, lam: float) -> Posterior: ...

    @staticmethod
    @abstractmethod
    def _goal(lam: float) -> Goal:
        """Return what the solver must cover for the tilt to be right."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Compute the posterior. A fit that fails leaves the estimator as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A weight of 2 is the same as a repeated row, and 0 as none.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        settings = checks.check_settings(
            self.solver, self.n_models, self.n_jobs, self.random_state, self.verbose
        )
        with all_or_nothing(self):
            self._loss = resolve_loss(self.loss)
            rows = read_rows(self, X, y, sample_weight)
            self.classes_, self._auto_lam = rows.classes, rows.auto_lam(self._loss)
            self.lam_ = self._resolve_lam(self.lam)
            risk = self._training_risk(rows)
            del rows  # it may hold a converted copy of X
            reference = Gaussian() if checks.is_auto(self.reference) else self.reference
            law = _resolve(reference, risk.design.shape[1], risk.n_blocks)
            profile, self.solver_, shortfall = solve(risk, law, self._goal(self.lam_), settings)
            if shortfall:
                warnings.warn(shortfall, ConvergenceWarning, stacklevel=2)
            if self.solver_ == "sampling" and isinstance(profile, Cloud):
                profile = thin_for(profile, self._tilt, self.lam_, settings.n_models, settings.rng)
            self._profile: ModelProfile = profile
            self.posterior_ = self._tilt(profile, self.lam_)
        return self

    def _training_risk(self, rows: TrainingRows) -> LinearRisk:
        """Record the units, and return the risk on the distinct rows of positive weight."""
        X, labels, counts = rows.X, rows.labels, rows.counts
        if not counts.all():
            X, labels, counts = (array[counts > 0] for array in (X, labels, counts))
        X, labels, counts = merge_rows(_dense(X), labels, counts)
        weights = apply_class_weight(self.class_weight, rows.classes, labels, counts)
        if checks.is_auto(self.reference):
            self._units = Units.robust(X, near_one(counts), self.fit_intercept)
        else:
            self._units = Units.own(X.shape[1], self.fit_intercept)
        return LinearRisk(self._units.design(X), labels, weights, rows.n_blocks, self._loss)

    def _resolve_lam(self, lam: object) -> float:
        return self._auto_lam if checks.is_auto(lam) else check_lam(lam)

    def with_lam(self, lam: float | str) -> Self:
        """Return a fitted copy at another λ, without integrating again.

        Parameters
        ----------
        lam : float or "auto"
            The regularization factor. A Gibbs posterior that was not solved exactly covers only
            the fitted λ and larger ones; a smaller one raises a ValueError.

        Returns
        -------
        estimator : object
            A new estimator, which shares this one's models.
        """
        check_is_fitted(self)
        tilted = copy.copy(self)
        tilted.reference = copy.copy(self.reference)  # nested parameters are set in place
        tilted.lam, tilted.lam_ = lam, self._resolve_lam(lam)
        tilted.posterior_ = self._tilt(self._profile, tilted.lam_)
        return tilted

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the posterior mass of the models that vote for each class.

        A tied model splits its vote. With ``loss="log_loss"`` this is the posterior predictive.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`.
        """
        check_is_fitted(self)
        return self._probabilities(X, self.posterior_.weights[None])[0]

    def decision_function(self, X: ArrayLike) -> Array:
        """Return the margin of the vote.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, the second one's probability minus the first one's. Otherwise the
            probabilities.
        """
        probabilities = self.predict_proba(X)
        return 2 * probabilities[:, 1] - 1 if len(self.classes_) == 2 else probabilities

    def predict(self, X: ArrayLike) -> Array:
        """Return the most probable class: the posterior's majority vote.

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
        check_is_fitted(self)
        design = np.vstack([*self._designs(X)])
        models, weights = self._profile.voters(self.posterior_.weights, design)
        checks.check_table(len(models), len(design))
        return predicted_classes(models, design), weights

    def sample_models(self, n: int, random_state: Seed = None) -> Array:
        """Draw models from the posterior.

        The exact solver draws new models. The others draw from those that they stored, with
        replacement.

        Parameters
        ----------
        n : int
            The number of models.
        random_state : int, RandomState, Generator or None, default=None
            The source of randomness.

        Returns
        -------
        ndarray of shape (n, n_coefficients) or (n, n_classes, n_coefficients)
            The coefficients in X's units, with the intercept last. The first shape is for two
            classes.
        """
        check_is_fitted(self)
        return self._draw(self.posterior_.weights, n, random_state)

    @property
    def coef_(self) -> Array:
        """The posterior mean of the slopes, which `predict` does not use."""
        return self._mean_model()[:, : self.n_features_in_]

    @property
    def intercept_(self) -> Array:
        """The posterior mean of the intercept, or zero if there is none."""
        return self._mean_model()[:, self.n_features_in_ :].sum(axis=1)

    def _mean_model(self) -> Array:
        check_is_fitted(self)
        return self._units.coefficients(self._profile.mean_model(self.posterior_.weights))

    def _draw(self, weights: Array, n: int, random_state: Seed) -> Array:
        """Draw coefficients from any weights on the profile's entries."""
        if not checks.is_count(n, 1):
            raise ValueError(f"The number of models must be a positive integer, got {n!r}.")
        models = self._profile.draw(weights, n, checks.generator(random_state))
        return self._units.coefficients(models[:, 0] if len(self.classes_) == 2 else models)

    def _probabilities(self, X: ArrayLike, weights: Array, loss: Loss | None = None) -> Array:
        """Predict under each row of weights at once: (n_weights, n_samples, n_classes)."""
        parts = (
            self._profile.probabilities(weights, d, loss or self._loss) for d in self._designs(X)
        )
        return np.concatenate([*parts], axis=1)

    def _designs(self, X: Any) -> Iterator[Array]:
        X = validate_data(self, X, accept_sparse="csr", dtype=[np.float64, np.float32], reset=False)
        for rows in gen_batches(X.shape[0], max(256, _CELLS_AT_A_TIME // (X.shape[1] + 16))):
            yield self._units.design(_dense(X[rows]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _dense(X: Any) -> Array:
    return X.toarray() if sparse.issparse(X) else X
