"""Adaptive tempering from the reference down to a Gibbs posterior, or to the lowest risk.

Stage k samples Q·exp(-βₖ·risk), with β = 1/λ. The next β is as large as the stage's sample can
still represent; its chains start from records of this stage, drawn by their new weights. Every
record is kept (the scheme is *waste-free*), and all stages are reweighted as one mixture into a
sample of Q itself, dense at low risks. That sample serves every λ down to the last.
"""

import math
import sys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._support.typing import Array
from .effort import Effort
from .evidence import Measurement, anchor, log_partitions
from .moves import Chains, Moves
from .stage import MIXED, Stage, run_until_worth

_KEPT_SHARE = 0.35  # of the effective sample size, from one β to the next
_GROWTH = (1.12, 4.0)  # the least and the largest factor by which β grows
_CONDENSED = 1e-6  # of the risk's spread under Q
_NEGLIGIBLE = 10.0  # nats below Q: Type-II puts no mass there but on the minimisers


@dataclass(frozen=True)
class Goal:
    """What the models must cover."""

    #: The least λ for Type-I: 0 for all of them, infinity for none.
    min_lam: float
    #: Whether to search for the lowest risk, as Type-II needs.
    lowest_risk: bool


class Sample(NamedTuple):
    points: Array
    risks: Array
    log_mass: Array
    errors: Array  # β at each stage, and the standard error of log Z there
    min_lam: float
    has_mixed: bool
    last: Chains


def temper(
    moves: Moves,
    goal: Goal,
    effort: Effort,
    rng: np.random.Generator,
    *,
    beta_scale: float,
    stops_early: bool = False,
    verbose: bool = False,
) -> Sample:
    """Run the stages.

    `beta_scale` is a guess of the last β, by which a search for the lowest risk paces its effort.
    With `stops_early` that search ends where Type-II has no mass left, for an optimiser to finish.
    """
    stages = [_first_stage(moves, effort, rng)]
    anchors: list[Measurement] = []
    target = math.inf if goal.lowest_risk else 1 / goal.min_lam
    first_spread = _spread(stages[0])
    steps_left, distance, has_mixed, is_last = effort.n_steps, 0.0, True, False
    steps_per_draw = 3.0
    while not is_last:
        before = stages[-1]
        risks = before.chains.risks.ravel()
        beta = min(_next_beta(before), target)
        if _spread(before) <= _CONDENSED * first_spread * goal.lowest_risk and before.beta:
            beta, is_last = (beta if goal.lowest_risk else target), True
        is_last |= beta == target or (stops_early and distance > _NEGLIGIBLE)
        matters = beta * goal.min_lam <= 1 + 1e-9 or distance < _NEGLIGIBLE

        weights = special.softmax((before.beta - beta) * (risks - risks.min()))
        moves.adapt(before.chains.flat_points, weights)
        chosen = systematic_draw(weights, effort.n_chains, rng)
        stages_left = max(math.log(min(target, beta_scale) / beta) / math.log(1.25), 4)
        wanted = effort.worth(is_last and matters)
        max_steps = steps_left * (0.5 if is_last else 1 / (stages_left + 6))
        if not matters:
            max_steps = min(max_steps, effort.search_steps)
        chains, n_steps, worth = run_until_worth(
            moves,
            before.chains.flat_points[chosen],
            beta,
            rng,
            wanted=wanted,
            n_records=max(round(2 * effort.worth(is_last)), 64 if is_last else 16),
            first_steps=wanted * steps_per_draw,
            max_steps=max_steps,
        )
        stage = Stage(beta, chains, chosen // before.chains.risks.shape[1], n_steps, worth)
        stages.append(stage)
        steps_left, steps_per_draw = max(steps_left - n_steps, 0), n_steps / worth
        # D(P‖Q) grows by the mean β times the fall in risk.
        distance += (beta + before.beta) / 2 * (risks.mean() - chains.risks.mean())
        if matters:
            if is_last:
                n_draws = min(n_steps * effort.n_chains // 2, 20 * effort.n_models)
                anchors += anchor(len(stages) - 1, stage, moves, n_draws, rng)
            has_mixed &= worth >= MIXED
        if verbose:
            print(
                f"stage {len(stages) - 1}: lam={1 / beta:.3g}, risk={chains.risks.mean():.5g}, "
                f"{effort.n_chains} chains of {n_steps} steps, each worth {worth:.1f} draws",
                file=sys.stderr,
            )
    return _mixture(stages, anchors, has_mixed)


def systematic_draw(weights: Array, n: int, rng: np.random.Generator) -> Array:
    """Draw n indices in order, each as nearly in proportion to its weight as is possible."""
    totals = weights.cumsum()
    return np.searchsorted(totals[:-1], (rng.random() + np.arange(n)) / n * totals[-1], "right")


def _first_stage(moves: Moves, effort: Effort, rng: np.random.Generator) -> Stage:
    n_records = int(np.clip(effort.n_steps / 50, 4, 2 * effort.worth(is_last=True)))
    points = moves.law.draw(effort.n_chains * n_records, moves.n_blocks, rng)
    risks = moves.risks(points).reshape(effort.n_chains, n_records)
    chains = Chains(points.reshape(*risks.shape, *points.shape[1:]), risks)
    return Stage(0.0, chains, np.arange(effort.n_chains), n_records, n_records)


def _spread(stage: Stage) -> float:
    excess = stage.chains.risks - stage.chains.risks.min()
    return float(np.median(excess) or excess.mean())


def _next_beta(stage: Stage) -> float:
    excess = stage.chains.risks.ravel() - stage.chains.risks.min()
    if stage.beta:
        least, most = ((growth - 1) * stage.beta for growth in _GROWTH)
    else:
        spread = _spread(stage) or 1.0
        least, most = 0.1 / spread, 10 / spread
    for _ in range(8):
        step = math.sqrt(least) * math.sqrt(most)
        weights = np.exp(-step * excess)
        is_safe = weights.sum() ** 2 >= _KEPT_SHARE * len(weights) * (weights @ weights)
        least, most = (step, most) if is_safe else (least, step)
    return stage.beta + least


def _mixture(stages: list[Stage], anchors: list[Measurement], has_mixed: bool) -> Sample:
    """Give each record its mass under Q: its share of the mixture over the mixture's density."""
    floor = min(stage.chains.risks.min() for stage in stages)
    betas = np.array([stage.beta for stage in stages])
    log_z, variances = log_partitions(stages, anchors)
    risks = np.concatenate([stage.chains.risks.ravel() for stage in stages])
    levels, level_of = np.unique(risks, return_inverse=True)
    sizes = np.array([stage.effective_size for stage in stages])
    counts = np.array([stage.chains.risks.size for stage in stages])
    exponents = -betas[:, None] * levels - log_z[:, None]
    log_density = special.logsumexp(exponents + np.log(sizes)[:, None], axis=0)
    shares = np.repeat(sizes / counts, counts)
    log_mass = np.log(shares) - log_density[level_of]

    # The mixture smooths the ladder a little. What that changes counts as error too.
    level_log_mass = np.log(np.bincount(level_of, shares)) - log_density
    changes = special.logsumexp(exponents + level_log_mass, axis=1)
    errors = np.sqrt(variances + (changes - changes[0]) ** 2)
    last = stages[-1]
    is_condensed = last.chains.risks.max() == floor
    return Sample(
        np.concatenate([stage.chains.flat_points for stage in stages]),
        risks,
        log_mass,
        np.stack([betas, errors]),
        0.0 if is_condensed else 1 / last.beta,
        has_mixed,
        last.chains,
    )
