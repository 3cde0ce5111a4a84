"""Losses of linear classifiers, and the class probabilities that go with each.

Scores have shape (n_blocks, n_models, n_rows). With two classes there is one block, and a positive
score votes for the second class.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.typing import Array


class Loss:
    """A function of the margin: the true class's score minus its best rival's."""

    def of_margins(self, margins: Array) -> Array:
        raise NotImplementedError

    def of_scores(self, scores: Array, labels: Array) -> Array:
        """Return each model's loss on each row. The scores are overwritten."""
        if len(scores) == 1:
            scores *= 2.0 * labels - 1
            return self.of_margins(scores[0])
        true = (labels, slice(None), np.arange(len(labels)))
        own = scores[true].T
        scores[true] = -np.inf
        return self.of_margins(own - self.pool_rivals(scores))

    def pool_rivals(self, scores: Array) -> Array:
        return scores.max(axis=0)

    def shares(self, scores: Array) -> Array:
        """Return what each model gives to each block's class: its vote, split on a tie."""
        if len(scores) == 1:
            return 0.5 * ((scores > 0).view(np.int8) + (scores >= 0).view(np.int8))
        winners = scores == scores.max(axis=0)
        return winners / winners.sum(axis=0)


class ZeroOne(Loss):
    """The part of a model's vote that misses the true class."""

    def of_scores(self, scores: Array, labels: Array) -> Array:
        shares = self.shares(scores)
        if len(scores) == 1:
            return np.abs(shares[0] - labels)
        return 1 - shares[labels, :, np.arange(len(labels))].T


class Hinge(Loss):
    def of_margins(self, margins: Array) -> Array:
        return np.maximum(1 - margins, 0)


class LogLoss(Loss):
    """The logistic loss; against the rivals' log-sum-exp it is the softmax loss."""

    def of_margins(self, margins: Array) -> Array:
        return np.maximum(-margins, 0) + np.log1p(np.exp(-np.abs(margins)))

    def pool_rivals(self, scores: Array) -> Array:
        best = scores.max(axis=0)
        return best + np.log(np.exp(scores - best).sum(axis=0))

    def shares(self, scores: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(0.5 * scores) if len(scores) == 1 else special.softmax(scores, 0)


@dataclass
class UserLoss(Loss):
    function: Callable[[Array], Array]

    def of_margins(self, margins: Array) -> Array:
        losses = np.asarray(self.function(margins.ravel()), dtype=float)
        if losses.shape != (margins.size,):
            raise ValueError(
                "The loss function must return one value for each margin: given shape "
                f"({margins.size},), it returned shape {losses.shape}."
            )
        if not 0 <= losses.min() <= losses.max() < np.inf:
            bad = np.flatnonzero(~(np.isfinite(losses) & (losses >= 0)))[0]
            raise ValueError(
                "The loss function must return finite, non-negative values, but it returned "
                f"{losses[bad]} for the margin {margins.flat[bad]:.6g}."
            )
        return losses.reshape(margins.shape)


_BY_NAME = {"zero_one": ZeroOne, "log_loss": LogLoss, "hinge": Hinge}


def resolve_loss(loss: object) -> Loss:
    if callable(loss):
        return UserLoss(loss)
    if isinstance(loss, str) and loss in _BY_NAME:
        return _BY_NAME[loss]()
    raise ValueError(
        f"loss must be one of {[*_BY_NAME]} or a function of the margin, got {loss!r}."
    )
