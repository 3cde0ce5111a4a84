"""What a posterior would say of each training row, had it not seen that row.

A row costs a model w·ℓ/λ nats, where w is the row's share of the weight. So the Gibbs measure
without the row is the fitted one times exp(w·ℓ/λ), and needs no second fit. A variational law has
no such identity: it is fitted again without each fold of the rows, several folds at once.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from .._models.risk import LinearRisk
from .._models.sets import ModelSet, NormalModels
from .._support.typing import Array
from .._support.workers import workers
from ..measures import GibbsPosterior, NormalPosterior
from .normal import Annealing
from .problem import Problem

N_FOLDS = 10
_LEAST_EFFECTIVE_SIZE = 25  # of a reweighted sample, whose votes are then off by 0.1 at most
_MOST_EXACT_NATS = 1e5  # beyond which the rounding of a log weight nears 1e-10
_MOST_LEVERAGE = 1 - 1e-6  # the same, for one minus it
_NEAR, _LEAST_SAY = 1.8, 1e-6  # times the median squared length; of a row's weight
_SCORES_AT_A_TIME = 2_000_000  # rows × classes × folds

#: For each function of the scores, its means of shape (n_blocks, n_rows); then the mean losses.
type Means = tuple[list[Array], Array]


def deal_folds(targets: Array, n_folds: int, squared_lengths: Array | None = None) -> Array:
    """Deal rows in order of target and length, so that folds are alike and owe nothing to order."""
    lengths = [] if squared_lengths is None else [np.log(squared_lengths).round(6)]
    return np.lexsort([*lengths, targets]).argsort() % n_folds


def guarded(risk: LinearRisk) -> LinearRisk:
    """Take the weight off far rows. Many of them, with one label, would vouch for each other."""
    squares = risk.design.squared_lengths()
    nearness = _NEAR * np.median(squares) / np.maximum(squares, _NEAR * np.median(squares))
    return replace(risk, weights=risk.weights * np.maximum(nearness**3, _LEAST_SAY))


def left_out_means(
    problem: Problem,
    posterior: GibbsPosterior | NormalPosterior,
    models: ModelSet,
    functions: Sequence[Callable[[Array], Array]],
) -> Means:
    """Average over the Type-I posterior without each row. A row that needs a refit gets NaN."""
    risk = problem.risk
    if not problem.is_gibbs:  # each row would have its own normaliser, and its own best model
        unknown = np.full((len(functions), risk.n_blocks, len(risk.targets)), np.nan)
        return [*unknown], unknown[0, 0].copy()
    costs = risk.weights / risk.weights.sum() / posterior.lam
    if isinstance(posterior, NormalPosterior) and isinstance(models, NormalModels):
        if posterior.is_exact:
            return _in_closed_form(risk, models, costs)
        return _by_folds(problem, posterior.lam, functions)
    assert isinstance(posterior, GibbsPosterior)
    means, losses, sizes = models.reweighted(posterior.log_weights, risk, costs, functions)
    if posterior.profile.min_lam == 0:  # the models are all that there are
        is_reliable = costs <= _MOST_EXACT_NATS
    else:
        # A sample of m models misses masses below 1/m, and a unit of loss multiplies them too.
        size = 1 / np.sum(models.voters(posterior.weights, risk.design)[1] ** 2)
        is_reliable = np.minimum(sizes, size * np.exp(-costs)) >= _LEAST_EFFECTIVE_SIZE
    blank = np.where(is_reliable, 0, np.nan)
    return [mean + blank for mean in means], losses + blank


def laws_by_fold(
    problem: Problem, lam: float, *, softened: bool
) -> Iterator[tuple[Array, NormalModels]]:
    """Yield each fold's rows, and the best normal law of the others at the same cost of a row."""
    risk = problem.risk
    folds = deal_folds(risk.targets, N_FOLDS, risk.design.squared_lengths())
    is_out = folds == np.unique(folds)[:, None]
    step = max(1, _SCORES_AT_A_TIME // (risk.n_blocks * max(risk.design.shape)))
    for some in np.split(is_out, range(step, len(is_out), step)):
        with workers(problem.settings.n_jobs) as threads:
            annealing = Annealing(
                risk, problem.law, problem.anchor, threads, weights=risk.weights * ~some
            )
            laws = annealing.laws(lam) if softened else annealing.sharpened(lam)
        yield from zip(map(np.flatnonzero, some), laws, strict=True)


def _in_closed_form(risk: LinearRisk, models: NormalModels, costs: Array) -> Means:
    """Under a quadratic loss a reweighted normal score stays normal. Regression needs its mean."""
    means, deviations = models.score_laws(risk.design)
    leverages = costs * risk.loss.curvatures(risk.targets, means[:, 0]) * deviations**2
    rests = np.where(leverages < _MOST_LEVERAGE, 1 - leverages, np.nan)
    means = risk.targets - (risk.targets - means) / rests
    return [means[:, 0]], risk.loss.expected(risk.targets, means, deviations / np.sqrt(rests))


def _by_folds(problem: Problem, lam: float, functions: Sequence[Callable[[Array], Array]]) -> Means:
    risk, whole = problem.risk, np.ones((1, 1))
    means = np.empty((len(functions), risk.n_blocks, len(risk.targets)))
    losses = np.empty(len(risk.targets))
    for rows, law in laws_by_fold(problem, lam, softened=False):
        losses[rows] = law.losses(whole[0], risk[rows])
        for mean, function in zip(means, functions, strict=True):
            mean[:, rows] = law.average(whole, risk.design[rows], function)[:, 0]
    return [*means], losses
