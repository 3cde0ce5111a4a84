"""Fit an estimator on one training set, and score its hypotheses on old and on new rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._estimators import RERModel
from ..._support.pieces import slices
from ..._support.pipelines import features_of, unwrapped
from ..._support.typing import Array
from ...reference import Finite
from .posterior import Hypotheses, drawn, posterior_hypotheses
from .regions import Regions
from .task import Task

_LOSSES_AT_A_TIME = 1 << 18


class Scores(NamedTuple):
    """What one training set teaches. A stack of them has one more leading axis."""

    loss: Array  # (n_test,), the mean over the learner's randomness
    variance: Array  # (n_regions,), that of a region's loss, free of the test rows' noise
    influence: Array  # (n_test,), of each row on that variance
    seed_share: Any  # of that variance, which is left in `loss` as it averages only some draws
    train_total: Array  # (n_regions,), the sum of the losses on the training rows
    train_count: Array  # (n_regions,), the number of those rows


class Fit(NamedTuple):
    scores: Scores
    uses_posterior: bool
    weights: Array | None = None  # of a Finite reference's models


def refit(seeded: Callable[[int], Any], task: Task, train: Array, seeds: Array) -> Fit:
    """Take the learner's randomness from its posterior, or else from one fit for each seed."""
    rows = np.concatenate([task.regions.test, train])
    fitted = task.fit(seeded(seeds[0]), train)
    transformers, model = unwrapped(fitted)
    is_ours = isinstance(model, RERModel)
    if is_ours and not task.loss.takes_probabilities:
        X = features_of(transformers, task.X, rows)
        hypotheses = posterior_hypotheses(model, X, task.y[rows], task.loss, int(seeds[1]))
        # With a class missing, the reference's models are other classifiers.
        complete = not task.classifier or len(model.classes_) == task.n_classes
        shared = complete and isinstance(model.reference, Finite)
        weights = model.posterior_.weights if shared else None
        return Fit(_score(hypotheses, task.regions, train), is_ours, weights)
    others = (task.losses(task.fit(seeded(seed), train), rows) for seed in seeds[1:])
    losses = np.array([task.losses(fitted, rows), *others])
    if (losses == losses[0]).all():
        return Fit(_scores_of_mean(losses[0], task.regions, train), is_ours)
    return Fit(_score(drawn(losses.__getitem__, len(seeds)), task.regions, train), is_ours)


def training_means(scores: Scores) -> Array:
    """Return each fit's part in each region's training loss, or NaN if no fit saw the region.

    A set may hold few rows of a region or none, so the loss is a ratio of sums over all sets. The
    parts are its linear terms: they have its mean and its variance.
    """
    totals, counts = scores.train_total, scores.train_count
    usual = np.where(counts.any(axis=0), counts.mean(axis=0), np.nan)
    ratio = totals.mean(axis=0) / usual
    return ratio + (totals - ratio * counts) / usual


def _scores_of_mean(loss: Array, regions: Regions, train: Array) -> Scores:
    held_out, seen = np.split(loss, [len(regions.test)])
    zeros = np.zeros(len(regions.names)), np.zeros(len(held_out))
    return Scores(held_out, *zeros, 0.0, regions.totals(train, seen), regions.totals(train))


def _score(hypotheses: Hypotheses, regions: Regions, train: Array) -> Scores:
    losses, weights, are_draws = hypotheses
    n_test = len(regions.test)
    batches = [*slices(len(weights), _LOSSES_AT_A_TIME // (n_test + len(train)))]
    mean = np.sum([weights[some] @ losses(some) for some in batches], axis=0)
    scores = _scores_of_mean(mean, regions, train)
    share = 1 / len(weights) if are_draws else 0.0
    for some in batches:
        deviations = losses(some)[:, :n_test] - scores.loss
        shifts, unbiased = regions.mean(deviations), weights[some] / (1 - share)
        scores.variance[:] += unbiased @ (shifts**2 - regions.noise(deviations, deviations))
        scores.influence[:] += 2 * unbiased @ (regions.spread(shifts) * deviations)
    return scores._replace(seed_share=share)
