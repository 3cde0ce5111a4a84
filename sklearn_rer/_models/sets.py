"""Sets of models that predict. `weights` have one entry for each of the set's entries."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from .._support.pieces import slices
from .._support.state import part
from .._support.typing import Array
from ..measures._normal import NoProfileError
from .design import Design
from .normal_scores import expected_votes, precise_mean
from .risk import LinearRisk
from .votes import vote_shares

_NEGLIGIBLE_WEIGHT = 1e-18
_SCORES_AT_A_TIME = 1 << 18
_MEANS_AT_A_TIME = 1 << 15

#: The means of some functions of the scores, each (n_blocks, n_rows); the mean losses; and the
#: effective numbers of models. Each row has its own measure.
type Reweighted = tuple[list[Array], Array, Array]


class ModelSet(ABC):
    @abstractmethod
    def average(self, weights: Array, design: Design, share: Callable[[Array], Array]) -> Array:
        """Average a function of the scores under each row of weights.

        The result has shape (n_blocks, n_weights, n_rows).
        """

    @abstractmethod
    def mean(self, weights: Array) -> Array:
        """Return the mean model, of shape (n_blocks, size)."""

    @abstractmethod
    def draw(self, weights: Array, n: int, rng: np.random.Generator) -> Array:
        """Draw n models, in an array of shape (n, n_blocks, size)."""

    @abstractmethod
    def voters(self, weights: Array, design: Design) -> tuple[Array, Array]:
        """Return finitely many models and weights that vote on these rows as the whole set does."""

    def losses(self, weights: Array, risk: LinearRisk) -> Array:
        """Return each row's expected loss."""
        models, weights = self.voters(weights, risk.design)
        losses = np.zeros(len(risk.targets))
        for some, rows, scores in risk.design.score_tiles(models):
            losses[rows] += weights[some] @ risk.loss(risk.targets[rows], scores)
        return losses

    def reweighted(
        self,
        log_weights: Array,
        risk: LinearRisk,
        costs: Array,
        functions: Sequence[Callable[[Array], Array]],
    ) -> Reweighted:
        """Average for each of the fit's own rows, under the weights times exp(cost × loss)."""
        raise NoProfileError("Reweighting")

    def deviations(self, weights: Array, design: Design) -> Array:
        """Return the standard deviation of each row's score. Models have one block."""
        models, weights = self.voters(weights, design)
        centred = Cloud(models - np.tensordot(weights, models, 1))
        return np.sqrt(centred.average(weights[None], design, np.square)[0, 0])

    def delegates_of(self, entries: Array) -> Array:
        """Return, for each entry, the entry whose models stand for it."""
        return entries

    def log_density(self, weights: Array, models: Array) -> Array | None:
        """Return the log density at models of shape (n, n_blocks, size), or None if unknown."""
        return None


@part("cloud")
@dataclass
class Cloud(ModelSet):
    """A finite set: enumerated, the nodes of a quadrature, or a sample."""

    #: The entries that are their own delegates, of shape (n_kept, n_blocks, size).
    models: Array
    #: For each entry, an entry of nearly the same risk that votes in its place. None is itself.
    delegates: Array | None = None

    def average(self, weights: Array, design: Design, share: Callable[[Array], Array]) -> Array:
        weights = self.kept_weights(weights)
        matters = (weights > _NEGLIGIBLE_WEIGHT).any(axis=0)
        weights = weights[:, matters]
        means = np.zeros((self.models.shape[1], len(weights), len(design)))
        for some, rows, scores in design.score_tiles(self.models[matters]):
            means[:, :, rows] += weights[:, some] @ share(scores)
        return means

    def mean(self, weights: Array) -> Array:
        return np.tensordot(self.kept_weights(weights), self.models, 1)

    def draw(self, weights: Array, n: int, rng: np.random.Generator) -> Array:
        return rng.choice(self.models, n, p=self.kept_weights(weights))

    def voters(self, weights: Array, design: Design) -> tuple[Array, Array]:
        return self.models, self.kept_weights(weights)

    def reweighted(
        self,
        log_weights: Array,
        risk: LinearRisk,
        costs: Array,
        functions: Sequence[Callable[[Array], Array]],
    ) -> Reweighted:
        if self.delegates is not None:
            with np.errstate(divide="ignore"):
                log_weights = np.log(self.kept_weights(np.exp(log_weights)))
        models, n_rows = self.models.swapaxes(0, 1).copy(), len(costs)
        means = np.empty((len(functions), len(models), n_rows))
        losses, sizes = np.empty((2, n_rows))
        for rows in slices(n_rows, _SCORES_AT_A_TIME // models[..., 0].size):
            scores = risk.design[rows].scores(models)
            each = risk.loss(risk.targets[rows], scores.copy())
            weights = special.softmax(log_weights[:, None] + costs[rows] * each, axis=0)
            losses[rows], sizes[rows] = (weights * each).sum(axis=0), 1 / (weights**2).sum(axis=0)
            means[..., rows] = [(weights * function(scores)).sum(axis=1) for function in functions]
        return [*means], losses, sizes

    def delegates_of(self, entries: Array) -> Array:
        return entries if self.delegates is None else self.delegates[entries]

    def kept_weights(self, weights: Array) -> Array:
        if self.delegates is None:
            return weights
        n = len(self.delegates)
        is_kept = self.delegates == np.arange(n)
        totals = [np.bincount(self.delegates, row, n)[is_kept] for row in weights.reshape(-1, n)]
        return np.reshape(totals, (*weights.shape[:-1], -1))


@part("normal_models")
@dataclass
class NormalModels(ModelSet):
    """One entry: a normal law, whose blocks are independent and share a covariance."""

    means: Array
    #: The covariance is ``factor @ factor.T``. A vector stands for a diagonal matrix.
    factor: Array

    def score_laws(self, design: Design) -> tuple[Array, Array]:
        """Return the scores' means, (n_blocks, 1, n_rows), and deviations, (1, n_rows)."""
        variances = [piece.times(self.factor).squared_lengths() for piece in design.pieces()]
        return design.scores(self.means[:, None]), np.sqrt(np.concatenate(variances))[None]

    def average(self, weights: Array, design: Design, share: Callable[[Array], Array]) -> Array:
        means, deviations = self.score_laws(design)
        mean_of = expected_votes if share is vote_shares else partial(precise_mean, share)
        shares = [
            mean_of(means[..., rows], deviations[:, rows]).reshape(len(means), 1, -1)
            for rows in slices(len(design), _MEANS_AT_A_TIME // len(means))
        ]
        return np.concatenate(shares, axis=2)

    def losses(self, weights: Array, risk: LinearRisk) -> Array:
        means, deviations = self.score_laws(risk.design)
        losses = [
            risk.loss.expected(risk.targets[rows], means[..., rows], deviations[:, rows])
            for rows in slices(len(risk.design), _MEANS_AT_A_TIME // len(means))
        ]
        return np.concatenate(losses)

    def deviations(self, weights: Array, design: Design) -> Array:
        return self.score_laws(design)[1][0]

    def expected_risk(self, risk: LinearRisk) -> float:
        return float(np.average(self.losses(np.ones(1), risk), weights=risk.weights))

    def mean(self, weights: Array) -> Array:
        return self.means

    def draw(self, weights: Array, n: int, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal((n, *self.means.shape))
        return self.means + (
            noise * self.factor if self.factor.ndim == 1 else noise @ self.factor.T
        )

    def voters(self, weights: Array, design: Design) -> tuple[Array, Array]:
        raise NoProfileError("A finite set of models")


def fingerprint(*arrays: Array) -> str:
    """Name a set of models by the numbers that define it, so that two sets can be told apart."""
    digest = hashlib.sha1(usedforsecurity=False)
    for array in arrays:
        digest.update(np.ascontiguousarray(array, dtype=float).data)
    return digest.hexdigest()
