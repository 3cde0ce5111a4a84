"""Linear classifiers on rows of data, many models at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._support.typing import Array
from .losses import Loss

_TILE = 1 << 16  # scores at a time: they stay in the cache, and memory stays bounded


def count_blocks(n_classes: int) -> int:
    """Return the number of rows of coefficients in a model."""
    return 1 if n_classes == 2 else n_classes


def score_tiles(models: Array, design: Array) -> Iterator[tuple[slice, slice, Array]]:
    """Yield a slice of the models, a slice of the rows, and their scores, block by block."""
    n_models, n_blocks, size = models.shape
    n_rows = min(len(design), max(256, _TILE // (n_models * n_blocks)))
    step = max(1, _TILE // (n_rows * n_blocks))
    for first_model in range(0, n_models, step):
        some = slice(first_model, first_model + step)
        stacked = models[some].transpose(1, 0, 2).reshape(-1, size)
        for first_row in range(0, len(design), n_rows):
            rows = slice(first_row, first_row + n_rows)
            scores = stacked @ design[rows].T
            yield some, rows, scores.reshape(n_blocks, -1, scores.shape[1])


def mean_shares(models: Array, weights: Array, design: Array, loss: Loss) -> Array:
    """Return the class probabilities under each row of weights: (n_weights, n_rows, n_classes)."""
    shares = np.zeros((models.shape[1], len(weights), len(design)))
    for some, rows, scores in score_tiles(models, design):
        shares[:, :, rows] += weights[:, some] @ loss.shares(scores)
    return as_probabilities(shares)


def predicted_classes(models: Array, design: Array) -> Array:
    """Return the index of the class that each model gives each row, or -1 for a tie."""
    classes = np.empty((len(models), len(design)), np.int16)
    for some, rows, scores in score_tiles(models, design):
        if len(scores) == 1:
            scores = np.concatenate([-scores, scores])
        winners = scores == scores.max(axis=0)
        classes[some, rows] = np.where(winners.sum(axis=0) == 1, winners.argmax(axis=0), -1)
    return classes


def as_probabilities(shares: Array) -> Array:
    """Move the blocks to the last axis; with two classes, add the first class's share."""
    shares = shares.clip(0, 1)
    return np.stack([1 - shares[0], shares[0]] if len(shares) == 1 else [*shares], axis=-1)


@dataclass
class LinearRisk:
    """The weighted mean loss on labelled rows, as a function of the models."""

    design: Array
    labels: Array
    weights: Array
    n_blocks: int
    loss: Loss

    def __call__(self, models: Array) -> Array:
        totals = np.zeros(len(models))
        for some, rows, scores in score_tiles(models, self.design):
            totals[some] += self.loss.of_scores(scores, self.labels[rows]) @ self.weights[rows]
        return totals / self.weights.sum()
