"""The calibrated predictor: a linear model's scores, and a link fitted on rows left out of it.

Where the best 0-1 rule is "always the common class", the posterior holds no ranking. So the scores
come from a risk in which no class drowns the next, and the link restores the true rates.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._models.link import Link, Predictor
from .._models.risk import LinearRisk
from .._models.sets import ModelSet
from .._models.units import Units
from .._solvers.left_out import deal_folds, laws_by_fold
from .._solvers.normal import Annealing, admits_normal
from .._solvers.problem import Problem
from .._support.typing import Array
from .._support.weights import with_total
from .._support.workers import Workers

_MAX_RATIO = 2.0  # of the weights of two classes in the risk that ranks
_MAX_BOOST = 3.0  # of a rare row's weight
_FOLDS = 5
_ENOUGH_ROWS, _ENOUGH_RARE_ROWS = 2000, 400  # left out, beyond which a link gains little
_FOLD_SCORES = 2_000_000  # rows × classes × folds
_FAR = 2.0  # times the median squared length, beyond which a row counts less in the link
_MANY_CLASSES = 12  # beyond which the anchor may already be too cold
_COLDEST_RUNG = 4
_SIGNIFICANT = 2.0  # standard errors by which a smaller λ must lower the held-out loss
_MATERIAL = 0.003  # and by this share of it
_DRAWS = 1000


class Calibrated(NamedTuple):
    #: In the units of the design matrix.
    model: Array
    link: Link
    #: The log loss of each row that was left out.
    losses: Array

    def predictor(self, units: Units) -> Predictor:
        return Predictor.of(self.model, units, self.link)


class Calibration:
    """Each of the risk's rows stands for some `observations`, of which a fold leaves out one."""

    def __init__(
        self,
        problem: Problem,
        observations: Array,
        has_intercept: bool,
        threads: Workers,
    ) -> None:
        risk = problem.risk
        self.anchor = problem.anchor
        self.counts = with_total(risk.weights, observations.sum())
        factors = _class_factors(risk.targets, risk.weights, max(risk.n_blocks, 2))
        if not has_intercept:  # the link would have no offsets with which to undo them
            factors = np.ones_like(factors)
        self.offsets = -np.log(factors) if has_intercept else None
        ranking = replace(risk, weights=risk.weights * factors[risk.targets])
        # The factors change what a row costs, and so must not be normalised away.
        self.mass = ranking.weights.sum() / risk.weights.sum()
        # With its own stream, it neither depends on the seed nor changes the posterior's draws.
        settings = replace(problem.settings, rng=np.random.default_rng(0))
        self.problem = replace(
            problem, risk=ranking, anchor=self.anchor / self.mass, settings=settings
        )
        squares = risk.design.squared_lengths()
        self.nearness = np.minimum(1, _FAR * np.median(squares) / squares)
        self.annealing = None
        if admits_normal(risk, problem.law):
            self.folds = _folds(ranking, squares)
            is_out = self.folds == np.arange(-1, self.folds.max() + 1)[:, None]
            is_out[0] = False
            # A class of one row is scored by a model that saw it, having no other.
            is_out &= np.bincount(risk.targets)[risk.targets] > 1
            self.annealing = Annealing(
                ranking,
                problem.law,
                self.problem.anchor,
                threads,
                weights=ranking.weights * (1 - is_out / observations),
                reverse=problem.condenses,
            )

    def along(self, lams: list[float]) -> tuple[list[float], list[Calibrated]]:
        """Fit at each λ. They come in decreasing order."""
        if self.annealing:
            return lams, [self._by_folds(self.annealing, lam / self.mass) for lam in lams]
        fits = self.problem.fits([lam / self.mass for lam in lams])
        return lams, [self._by_reweighting(fit.posterior, fit.models) for fit in fits]

    def at_best_lam(self) -> tuple[list[float], list[Calibrated]]:
        """Lower λ from the anchor for as long as the rows left out clearly gain."""
        assert self.annealing
        shares = with_total(self.counts[self.folds >= 0], 1)
        # The anchor suits long tables well. On wide ones it is a mere guess.
        n_rows, size = self.problem.risk.design.shape
        doubt = _SIGNIFICANT * max(0, 1 - size / n_rows)
        excess = max(1, self.problem.risk.n_blocks / _MANY_CLASSES)
        chosen = -int(np.ceil(np.log(excess) / np.log(Annealing.RATIO)))
        best = self._by_folds(self.annealing, self.annealing.rung(chosen))
        for index in range(chosen + 1, _COLDEST_RUNG + 1):
            colder = self._by_folds(self.annealing, self.annealing.rung(index))
            gains = best.losses - colder.losses
            gain = shares @ gains
            error = np.linalg.norm(shares * (gains - gain))
            if gain > max(doubt * error, _MATERIAL * shares @ best.losses):
                best, chosen = colder, index
            elif gain < (doubt - 1) * error or index > chosen + 1:
                break
        return [self.anchor / Annealing.RATIO**chosen], [best]

    def left_out(self, lam: float) -> Array:
        """Return each row's probabilities under a model that did not see it."""
        risk = self.problem.risk
        scores = np.empty((risk.n_blocks, len(risk.targets)))
        for rows, law in laws_by_fold(self.problem, lam / self.mass, softened=True):
            scores[:, rows] = risk.design[rows].scores(law.means)
        link = self._linked(law.means, scores, np.arange(len(risk.targets))).link
        return np.exp(link.log_probabilities(scores)).T

    def _by_folds(self, annealing: Annealing, lam: float) -> Calibrated:
        whole, *others = annealing.laws(lam)
        rows = np.flatnonzero(self.folds >= 0)
        scores = np.empty((len(whole.means), len(rows)))
        for fold, law in enumerate(others):
            is_out = self.folds[rows] == fold
            scores[:, is_out] = self.problem.risk.design[rows[is_out]].scores(law.means)
        return self._linked(whole.means, scores, rows)

    def _by_reweighting(self, posterior: Any, models: ModelSet) -> Calibrated:
        """Without a row, a model's Gibbs weight grows by exp(its share of the risk / λ)."""
        risk, rng = self.problem.risk, self.problem.settings.rng
        rows = np.arange(0, len(risk.targets), -(-len(risk.targets) // (10 * _ENOUGH_ROWS)))
        draws, some = models.draw(posterior.weights, _DRAWS, rng), risk[rows]
        costs = some.weights / risk.weights.sum() / posterior.lam
        totals = np.zeros((risk.n_blocks + 1, len(rows)))
        for _, part, scores in some.design.score_tiles(draws):
            nats = costs[part] * risk.loss(some.targets[part], scores.copy())
            factors = np.exp(np.minimum(nats, np.log(_DRAWS)))  # no draw may outweigh all others
            totals[:, part] += np.vstack([(scores * factors).sum(axis=1), factors.sum(axis=0)])
        return self._linked(models.mean(posterior.weights), totals[:-1] / totals[-1], rows)

    def _linked(self, model: Array, scores: Array, rows: Array) -> Calibrated:
        labels, counts = self.problem.risk.targets[rows], (self.counts * self.nearness)[rows]
        link = Link.fit(scores, labels, counts, self.offsets)
        losses = -link.log_probabilities(scores)[labels, np.arange(len(rows))]
        return Calibrated(model, link, losses)


def _class_factors(labels: Array, weights: Array, n_classes: int) -> Array:
    """Boost the rare classes a little, and cut the commonest down to size."""
    totals = np.bincount(labels, weights, n_classes)
    second, first = np.sort(totals)[-2:]
    if not second:
        return np.ones(n_classes)
    boost = np.clip(np.sqrt(first / second / _MAX_RATIO), 1, _MAX_BOOST)
    return np.where(totals == first, min(1, _MAX_RATIO * boost * second / first), boost)


def _folds(risk: LinearRisk, squares: Array) -> Array:
    """Return each row's fold, or -1. Long data needs only some of the folds."""
    n_rows, folds = len(risk.targets), deal_folds(risk.targets, _FOLDS, squares)
    n_rare = max(n_rows - int(np.bincount(risk.targets).max()), 1)
    wanted = np.ceil(_FOLDS * max(_ENOUGH_ROWS / n_rows, _ENOUGH_RARE_ROWS / n_rare))
    affordable = _FOLD_SCORES // (risk.n_blocks * max(risk.design.shape))
    return np.where(folds < max(1, min(wanted, affordable)), folds, -1)
