"""How linear classifiers turn scores into classes.

Scores have shape (n_blocks, n_models, n_rows). With two classes there is one block, and a positive
score votes for the second class.
"""

import numpy as np
from scipy import special

from .._support.typing import Array
from .design import Design


def count_blocks(n_classes: int) -> int:
    """Return the number of rows of coefficients in a model."""
    return 1 if n_classes == 2 else n_classes


def vote_shares(scores: Array) -> Array:
    """Return what each model gives to each block's class: its vote, split on a tie."""
    if len(scores) == 1:
        return 0.5 * ((scores > 0).view(np.int8) + (scores >= 0).view(np.int8))
    winners = scores == scores.max(axis=0)
    return winners / winners.sum(axis=0)


def softmax_shares(scores: Array) -> Array:
    """Return each model's own probability of each block's class, as the log loss reads scores."""
    return 0.5 + 0.5 * np.tanh(0.5 * scores) if len(scores) == 1 else special.softmax(scores, 0)


def as_probabilities(shares: Array) -> Array:
    """Move the blocks to the last axis; with two classes, add the first class's share."""
    shares = shares.clip(0, 1)
    return np.stack([1 - shares[0], shares[0]] if len(shares) == 1 else [*shares], axis=-1)


def winners(scores: Array) -> Array:
    """Return the index of the class that each model gives each row, or -1 for a tie."""
    if len(scores) == 1:
        return (scores[0] > 0).view(np.int8) - (scores[0] == 0).view(np.int8)
    is_best = scores == scores.max(axis=0)
    return np.where(is_best.sum(axis=0) == 1, is_best.argmax(axis=0), -1)


def predicted_classes(models: Array, design: Design) -> Array:
    classes = np.empty((len(models), len(design)), np.int16)
    for some, rows, scores in design.score_tiles(models):
        classes[some, rows] = winners(scores)
    return classes
