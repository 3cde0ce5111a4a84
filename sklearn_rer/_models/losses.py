"""Losses of (target, score), and those of classifiers, whose targets are indices of classes.

Scores have shape (n_blocks, n_models, n_rows). A loss states what it offers, and solvers ask for
that: a loss that offers nothing is still sampled, and its minimum is still polished.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._support.typing import Array
from .normal_scores import Expectation, expected_votes, nodes, precise_mean, vote_for_labels
from .votes import vote_shares

#: From targets and one model's scores, (n_blocks, n_rows), to the losses and their slopes.
type Smooth = Callable[[Array, Array], tuple[Array, Array]]


class Loss(ABC):
    #: The name under which the solvers have compiled this loss, if they have.
    kernel: str | None = None
    #: Whether the last of the relaxations has the loss's own minimiser.
    is_convex = False
    #: Whether every positive multiple of a model has the same losses.
    is_scale_free = False
    #: Whether `under_normal` works, through `with_slopes` or on its own.
    has_slopes = False
    #: Whether it is a parabola in the residual, so that a normal reference is conjugate.
    is_quadratic = False
    #: The nats for a unit of one row's loss, beyond which nothing of use changes.
    cold_cost = 10.0  # one more error is then as good as forbidden

    @abstractmethod
    def __call__(self, targets: Array, scores: Array) -> Array:
        """Return each model's loss on each row. The scores may be overwritten."""

    def relaxations(self) -> Sequence[Smooth]:
        """Return smooth, convex losses that lead to good models when minimised in turn."""
        return ()

    def with_slopes(self, targets: Array, scores: Array) -> tuple[Array, Array]:
        """Return the losses, and their slopes by the scores, which may be overwritten."""
        raise NotImplementedError

    def curvatures(self, targets: Array, scores: Array) -> Array:
        """Return the second derivative of a parabola that stands for each row's loss."""
        raise NotImplementedError

    def under_normal(self, targets: Array, means: Array, deviations: Array) -> Expectation:
        """Return the expected losses of normal scores, as well as a search needs them."""
        values, by_deviations = np.zeros((2, *deviations.shape))
        by_means = np.zeros_like(means)
        for point, weight in zip(*nodes(len(means), precise=False), strict=True):
            losses, slopes = self.with_slopes(targets, means + point[:, None, None] * deviations)
            values += weight * losses
            by_means += weight * slopes
            by_deviations += np.tensordot(weight * point, slopes, 1)
        return Expectation(values, by_means, by_deviations)

    def expected(self, targets: Array, means: Array, deviations: Array) -> Array:
        """Return the same precisely, for one law: the means have shape (n_blocks, 1, n_rows)."""
        return precise_mean(partial(self, targets), means, deviations)

    def softened(self, n_blocks: int) -> Loss:
        """Return a loss with fewer traps, which gives up on a row less readily."""
        return self


class MarginLoss(Loss):
    """A function of the margin: the true class's score minus its best rival's."""

    def of_margins(self, margins: Array) -> Array:
        raise NotImplementedError

    def __call__(self, targets: Array, scores: Array) -> Array:
        if len(scores) == 1:
            scores *= 2.0 * targets - 1
            return self.of_margins(scores[0])
        true = (targets, slice(None), np.arange(len(targets)))
        own = scores[true].T
        scores[true] = -np.inf
        return self.of_margins(own - self.pool_rivals(scores))

    def pool_rivals(self, scores: Array) -> Array:
        return scores.max(axis=0)

    def relaxations(self) -> Sequence[Smooth]:
        return [_softmax_loss]


class ZeroOne(MarginLoss):
    """The part of a model's vote that misses the true class."""

    kernel, is_scale_free, has_slopes = "zero_one", True, True

    def __call__(self, targets: Array, scores: Array) -> Array:
        return _missed(targets, vote_shares(scores))

    def under_normal(self, targets: Array, means: Array, deviations: Array) -> Expectation:
        shares, by_means, by_deviations = vote_for_labels(targets, means, deviations)
        return Expectation(1 - shares, -by_means, -by_deviations)

    def expected(self, targets: Array, means: Array, deviations: Array) -> Array:
        return _missed(targets, expected_votes(means, deviations))[0]

    def softened(self, n_blocks: int) -> Loss:
        # Among many classes a good model may give a row's own class little, and must still care.
        return SoftenedZeroOne(0.6 if n_blocks == 1 else 0.3)


@dataclass
class SoftenedZeroOne(ZeroOne):
    """Under a normal law, (1 - p^q) / q of the share p that votes for the true class.

    A power q of 1 is the expected 0-1 loss, and as q falls it nears the log loss of the vote. It
    is bounded, so a corrupt row has little pull, yet it tells a near miss from a far one.
    """

    power: float

    def under_normal(self, targets: Array, means: Array, deviations: Array) -> Expectation:
        shares, by_means, by_deviations = vote_for_labels(targets, means, deviations)
        shares = np.maximum(shares, 1e-200)
        powers = shares**self.power
        slopes = -powers / shares
        return Expectation((1 - powers) / self.power, slopes * by_means, slopes * by_deviations)


def _missed(labels: Array, shares: Array) -> Array:
    if len(shares) == 1:
        return np.abs(shares[0] - labels)
    return 1 - shares[labels, :, np.arange(len(labels))].T


class Hinge(MarginLoss):
    kernel, is_convex, has_slopes = "hinge", True, True

    def of_margins(self, margins: Array) -> Array:
        return np.maximum(1 - margins, 0)

    def with_slopes(self, targets: Array, scores: Array) -> tuple[Array, Array]:
        return _softmax_loss(targets, scores, margin=1, temperature=0.02)

    def relaxations(self) -> Sequence[Smooth]:
        return [partial(_softmax_loss, margin=1, temperature=t) for t in np.logspace(0, -7, 8)]


class LogLoss(MarginLoss):
    """The logistic loss; against the rivals' log-sum-exp it is the softmax loss."""

    kernel, is_convex, has_slopes = "log_loss", True, True

    def of_margins(self, margins: Array) -> Array:
        return np.maximum(-margins, 0) + np.log1p(np.exp(-np.abs(margins)))

    def with_slopes(self, targets: Array, scores: Array) -> tuple[Array, Array]:
        return _softmax_loss(targets, scores)

    def pool_rivals(self, scores: Array) -> Array:
        best = scores.max(axis=0)
        return best + np.log(np.exp(scores - best).sum(axis=0))


@dataclass
class UserLoss(MarginLoss):
    function: Callable[[Array], Array]

    def of_margins(self, margins: Array) -> Array:
        return call_user_loss(self.function, margins, "margin")


def call_user_loss(function: Callable[[Array], Array], values: Array, noun: str) -> Array:
    """Apply a user's function of a vector, and check what it returns."""
    losses = np.asarray(function(values.ravel()), dtype=float)
    if losses.shape != (values.size,):
        raise ValueError(
            f"The loss function must return one value for each {noun}: given shape "
            f"({values.size},), it returned shape {losses.shape}."
        )
    if not 0 <= losses.min() <= losses.max() < np.inf:
        bad = np.flatnonzero(~(np.isfinite(losses) & (losses >= 0)))[0]
        raise ValueError(
            "The loss function must return finite, non-negative values, but it returned "
            f"{losses[bad]} for the {noun} {values.flat[bad]:.6g}."
        )
    return losses.reshape(values.shape)


def _softmax_loss(
    labels: Array, scores: Array, margin: float = 0.0, temperature: float = 1.0
) -> tuple[Array, Array]:
    """Cooled, and with a margin of 1, the softmax loss becomes the hinge."""
    true = labels, ..., np.arange(len(labels))
    every = np.zeros((max(len(scores), 2), *scores.shape[1:]))
    every[-len(scores) :] = scores
    every[true] -= margin
    every -= every.max(axis=0)
    slopes = np.exp(every / temperature)
    totals = slopes.sum(axis=0)
    slopes /= totals
    slopes[true] -= 1
    return temperature * np.log(totals) - every[true].T, slopes[-len(scores) :]


_BY_NAME = {"zero_one": ZeroOne, "log_loss": LogLoss, "hinge": Hinge}


def resolve_loss(loss: object) -> Loss:
    if callable(loss):
        return UserLoss(loss)
    if isinstance(loss, str) and loss in _BY_NAME:
        return _BY_NAME[loss]()
    raise ValueError(
        f"loss must be one of {[*_BY_NAME]} or a function of the margin, got {loss!r}."
    )
