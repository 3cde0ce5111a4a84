"""What a solver returns: a risk profile that knows its models."""

from abc import abstractmethod
from typing import Any

import numpy as np

from .._models.linear import mean_shares
from .._models.losses import Loss
from .._support.typing import Array
from ..measures import RiskProfile, check_lam

_NEGLIGIBLE_WEIGHT = 1e-18


class ModelProfile(RiskProfile):
    """A profile whose entries stand for linear models. `weights` are a posterior's."""

    @abstractmethod
    def probabilities(self, weights: Array, design: Array, loss: Loss) -> Array:
        """Return class probabilities for each row of weights: (n_weights, n_rows, n_classes)."""

    @abstractmethod
    def mean_model(self, weights: Array) -> Array:
        """Return the mean model, of shape (n_blocks, size)."""

    @abstractmethod
    def draw(self, weights: Array, n: int, rng: np.random.Generator) -> Array:
        """Draw n models, in an array of shape (n, n_blocks, size)."""

    @abstractmethod
    def voters(self, weights: Array, design: Array) -> tuple[Array, Array]:
        """Return finitely many models and weights that vote on these rows as the posterior does."""


class Cloud(ModelProfile):
    """A finite set of models: enumerated, the nodes of a quadrature, or a weighted sample.

    Parameters
    ----------
    models : ndarray of shape (n_kept, ...)
        The coefficients.
    risks : ndarray of shape (n_models,)
        The risk of each model.
    log_mass : ndarray of shape (n_models,)
        The logarithm of each model's share of the reference.
    in_support : ndarray of shape (n_models,), default=None
        As for :class:`~sklearn_rer.RiskProfile`.
    delegates : ndarray of shape (n_models,), default=None
        For each entry, the index of an entry of nearly the same risk that votes in its place.
        `models` holds the entries that are their own delegates. None means that it holds all,
        as it does after :func:`~sklearn_rer.integrate`.
    errors : ndarray of shape (2, n), default=None
        Increasing values of 1/λ, and the estimated error of the log partition function at each.
        None means that there is no error.
    min_lam : float, default=0.0
        The least λ whose Gibbs posterior the models cover.
    reaches_min_risk : bool, default=True
        Whether the search went on to the lowest risk, as Type-II needs.

    Examples
    --------
    >>> from sklearn_rer import integrate
    >>> from sklearn_rer.reference import Finite
    >>> cloud = integrate(lambda models: models[:, 0] ** 2, Finite([[0.0], [2.0]]))
    >>> cloud.models.ravel(), cloud.risks
    (array([0., 2.]), array([0., 4.]))
    """

    def __init__(
        self,
        models: Array,
        risks: Array,
        log_mass: Array,
        *,
        in_support: Array | None = None,
        delegates: Array | None = None,
        errors: Array | None = None,
        min_lam: float = 0.0,
        reaches_min_risk: bool = True,
    ) -> None:
        super().__init__(tie_minimisers(risks), log_mass, in_support=in_support)
        self.models = models
        self.delegates = delegates
        self.errors = np.zeros((2, 1)) if errors is None else errors
        self.min_lam = min_lam
        self.reaches_min_risk = reaches_min_risk

    def log_partition_error(self, lam: float) -> float:
        """Return the estimated error of the log partition function.

        Parameters
        ----------
        lam : float
            The regularization factor λ.

        Returns
        -------
        float
            A standard error for a sample, and a pessimistic estimate for a quadrature.
        """
        self._check_covers(check_lam(lam))
        return float(np.interp(1 / lam, *self.errors))

    def _with_minimisers(self, models: Array, risks: Array) -> "Cloud":
        """Add those of an optimiser's models that beat all others, as points of no mass."""
        wins = risks < self.min_risk - 1e-13 * abs(self.min_risk)
        return self._replace(
            models=np.concatenate([self.models, models[wins]]),
            risks=np.r_[self.risks, risks[wins]],
            log_mass=np.r_[self.log_mass, np.full(wins.sum(), -np.inf)],
            in_support=np.r_[self.in_support, wins[wins]],
        )

    def _replace(self, **changes: Any) -> "Cloud":
        return Cloud(**(self.__getstate__() | changes))

    def probabilities(self, weights: Array, design: Array, loss: Loss) -> Array:
        weights = self._kept_weights(weights)
        matters = (weights > _NEGLIGIBLE_WEIGHT).any(axis=0)
        return mean_shares(self.models[matters], weights[:, matters], design, loss)

    def mean_model(self, weights: Array) -> Array:
        return np.tensordot(self._kept_weights(weights), self.models, 1)

    def draw(self, weights: Array, n: int, rng: np.random.Generator) -> Array:
        return rng.choice(self.models, n, p=self._kept_weights(weights))

    def voters(self, weights: Array, design: Array) -> tuple[Array, Array]:
        return self.models, self._kept_weights(weights)

    def _kept_weights(self, weights: Array) -> Array:
        if self.delegates is None:
            return weights
        n = len(self.delegates)
        is_kept = self.delegates == np.arange(n)
        totals = [np.bincount(self.delegates, row, n)[is_kept] for row in weights.reshape(-1, n)]
        return np.reshape(totals, (*weights.shape[:-1], -1))


def tie_minimisers(risks: Array) -> Array:
    """Undo the rounding that parts equal sums of weights: as λ → 0 it would pick the winner."""
    least = risks.min()
    return np.where(risks - least <= 1e-14 * abs(least), least, risks)
