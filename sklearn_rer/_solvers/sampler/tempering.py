"""The loop of sequential Monte Carlo: reweight, resample, move.

The chains of a stage start from records of the stage before, drawn by their weights at the new β.
Every record is kept, and not only a chain's last: the scheme is *waste-free*.

Chains that froze at one β will not move at a larger one. A run in which they do gives up: it goes
down to the last β in a few steps a stage, so that it still has models there.
"""

import sys
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._models.risk import Risk
from ..._support.typing import Array
from ...measures._divergences import Depth
from ..solution import Settings
from .evidence import Measurement, anchor, link
from .moves import Chains, Moves, Stage
from .schedule import Schedule
from .stopping import Budget, ess_of_models, ess_of_risks, run_until_mixed
from .tuning import FROZEN, MAX_ANCHOR_DRAWS, MIXED


class Run(NamedTuple):
    stages: list[Stage]
    #: The links between neighbouring stages, in order, and then the anchors of the last.
    measurements: list[Measurement]
    has_mixed: bool

    @property
    def last(self) -> Stage:
        return self.stages[-1]


def temper(risk: Risk, moves: Moves, goal: Depth, settings: Settings) -> Run:
    rng, budget = settings.rng, Budget.plan(settings.n_models, moves)
    schedule = Schedule(goal, risk.cold_beta, stops_early=risk.is_convex and not goal.serves_gibbs)
    stages, is_last, has_frozen = [_draw_from_reference(moves, budget, rng)], False, False
    while not is_last:
        before = stages[-1]
        beta, is_last = schedule.advance(before.beta, before.chains.risks, hurry=has_frozen)
        points, risks = before.chains.flat_points, before.chains.risks
        weights = special.softmax((before.beta - beta) * (risks.ravel() - risks.min()))
        moves.adapt(points, weights)
        moves.focus(points)
        if has_frozen and not goal.lowest_risk:  # resampled, they would all end as one voter
            chosen = np.arange(1, budget.n_chains + 1) * risks.shape[1] - 1
        else:
            chosen = systematic_resample(weights, budget.n_chains, rng)

        max_steps = budget.steps_left(moves) / (2 if is_last else schedule.stages_left(beta) + 6)
        if has_frozen or not schedule.has_mass:  # such a stage only searches for low risks
            max_steps = min(max_steps, 8 * budget.n_models / budget.n_chains)
        wanted = budget.wanted_ess(is_last and schedule.has_mass)
        run_stage = partial(
            run_until_mixed,
            partial(moves.run, beta=beta, rng=rng),
            points[chosen],
            ess_of_models if goal.serves_gibbs else ess_of_risks,
            wanted=wanted,
            n_records=budget.n_records(is_last),
            first_steps=wanted * max(before.n_steps / before.ess, 3),
            max_steps=max(max_steps, 32 if is_last else 4),
        )
        chains, n_steps, ess = run_stage()
        if goal.serves_gibbs and not has_frozen and ess < MIXED and moves.catch_up():
            moves.focus(points)
            chains, n_steps, ess = run_stage()
        stages.append(Stage(beta, chains, chosen // risks.shape[1], n_steps, ess))
        budget.spend(n_steps, moves)
        has_frozen |= schedule.has_mass and ess < FROZEN
        if settings.verbose:
            print(f"stage {len(stages) - 1}: {stages[-1]}", file=sys.stderr)

    measurements = [link(stages, k) for k in range(1, len(stages))]
    if schedule.has_mass and ess >= MIXED:
        # A draw costs a step or more, and the anchor gains as much from either.
        n_draws = min(n_steps * budget.n_chains // 4 + 2 * budget.n_models, MAX_ANCHOR_DRAWS)
        measurements += anchor(stages, moves, n_draws, rng)
    return Run(stages, measurements, not has_frozen and (ess >= MIXED or not goal.serves_gibbs))


def systematic_resample(weights: Array, n: int, rng: np.random.Generator) -> Array:
    """Draw n indices in order, each as nearly in proportion to its weight as is possible."""
    totals = weights.cumsum()
    return np.searchsorted(totals[:-1], (rng.random() + np.arange(n)) / n * totals[-1], "right")


def settle(
    moves: Moves, cloud: Array, start: Array, beta: float, n_chains: int, rng: np.random.Generator
) -> Chains:
    """Spread out from one point at a fixed β. `cloud` only shapes the first proposals."""
    starts = start[None]
    for _ in range(20):  # each run shapes the proposals of the next
        moves.adapt(cloud, np.full(len(cloud), 1 / len(cloud)))
        n_records = int(np.clip(2e8 / n_chains / (moves.cost + 1), 2, 16))
        chains = moves.run(rng.choice(starts, n_chains), n_records, 1, beta=beta, rng=rng)
        cloud = chains.flat_points
        starts = cloud[chains.risks.ravel() - chains.risks.min() <= 2 * start.size / beta]
    return chains


def _draw_from_reference(moves: Moves, budget: Budget, rng: np.random.Generator) -> Stage:
    n_records = int(np.clip(budget.steps_left(moves) / 50, 4, budget.n_records(is_last=True)))
    points = moves.law.draw(budget.n_chains * n_records, moves.n_blocks, rng)
    risks = moves.risks(points).reshape(budget.n_chains, n_records)
    chains = Chains(points.reshape(*risks.shape, *points.shape[1:]), risks)
    return Stage(0.0, chains, np.arange(budget.n_chains), n_records, n_records)
