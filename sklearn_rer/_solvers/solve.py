"""Choose the solver for a problem, and run it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._models.laws import Atoms, Joint, Law, LinearLaw
from .._models.linear import LinearRisk, mean_shares
from .._models.losses import ZeroOne
from .._support.typing import Array
from .._support.workers import Workers, workers
from .cloud import Cloud, ModelProfile
from .minimisers import convex_minimisers, polish
from .quadrature import adaptive_rule
from .sampler.effort import Effort
from .sampler.jumps import Jumps
from .sampler.moves import Chains, Moves
from .sampler.tempering import Goal, temper
from .sampler.walk import COMPILED_LOSSES, AxisWalk
from .sweep import Fan

__all__ = ["Goal", "Settings", "Solution", "solve"]

Risk = Callable[[Array], Array]

_NODES_PER_MODEL = 200
_MAX_QUADRATURE_ERROR = 0.05
_MAX_DISAGREEMENT = 0.03
_MAX_POLISHED = 200
_REMEDY = "Raise n_models or lam, or use fewer coefficients."


@dataclass
class Settings:
    solver: str
    n_models: int | None
    n_jobs: int | None
    rng: np.random.Generator
    verbose: bool


class Solution(NamedTuple):
    profile: ModelProfile
    solver: str
    #: Why the result may be off, if the solver stopped at its effort limit.
    shortfall: str | None = None


def solve(risk: Risk, law: Law | Atoms, goal: Goal, settings: Settings) -> Solution:
    """Integrate a LinearRisk, or any function of models of shape (n, 1, size)."""
    if isinstance(law, Atoms):
        if settings.solver == "sampling":
            raise ValueError('A Finite reference is enumerated, not sampled. Use solver="auto".')
        return Solution(Cloud(law.models, risk(law.models), law.log_mass), "quadrature")

    linear = risk if isinstance(risk, LinearRisk) else None
    size = law.size * (linear.n_blocks if linear else 1)
    has_rule = size <= 2 and not isinstance(law, Joint)
    if settings.solver == "quadrature" and not has_rule:
        raise ValueError(
            'solver="quadrature" serves one or two coefficients, under any reference but a '
            f'non-normal multivariate one; this problem has {size}. Use solver="sampling".'
        )
    if has_rule and settings.solver != "sampling":
        if linear and isinstance(linear.loss, ZeroOne) and isinstance(law, LinearLaw):
            return Solution(Fan(linear, law), "quadrature")
        # Every node visits every row, so a classifier's rule is made only on request.
        if not linear or settings.solver == "quadrature":
            return _by_quadrature(risk, law, goal, settings)
    with workers(settings.n_jobs) as threads:
        return _by_sampling(risk, law, goal, settings, threads)


def _by_quadrature(risk: Risk, law: Law, goal: Goal, settings: Settings) -> Solution:
    max_nodes = _NODES_PER_MODEL * (settings.n_models or 1000)
    rule = adaptive_rule(risk, law, 0.0 if goal.lowest_risk else goal.min_lam, max_nodes)
    models = law.to_models(rule.points)
    finalists = models[:0]
    if goal.lowest_risk:
        finalists = law.to_models(polish(risk, law, rule.points[rule.risks.argmin()])[None])
    depth = 1 / rule.errors[0, -1]
    cloud = _cloud(risk, models, rule.risks, rule.log_mass, finalists, rule.errors, depth, goal)
    error = rule.errors[1].max()
    shortfall = f"The quadrature reached its limit with an error of {error:.2g}. {_REMEDY}"
    return Solution(cloud, "quadrature", shortfall if error > _MAX_QUADRATURE_ERROR else None)


def _by_sampling(
    risk: Risk, law: Law, goal: Goal, settings: Settings, threads: Workers
) -> Solution:
    linear = risk if isinstance(risk, LinearRisk) else None
    moves = _moves(risk, law, threads)
    effort = Effort.plan(settings.n_models, moves.cost, moves.max_chains)
    is_compiled = isinstance(moves, AxisWalk)
    is_convex = is_compiled and linear is not None and not isinstance(linear.loss, ZeroOne)
    sample = temper(
        moves,
        goal,
        effort,
        settings.rng,
        beta_scale=10.0 * len(linear.labels) if linear and goal.lowest_risk else 1e300,
        stops_early=is_convex and goal.lowest_risk,
        verbose=settings.verbose,
    )
    models, risks = law.to_models(sample.points), sample.risks
    if is_compiled:
        _confirm_least(risk, models, risks)
    finalists = sample.points[:0]
    if goal.lowest_risk and is_compiled:
        assert linear
        assert isinstance(law, LinearLaw)
        finalists = convex_minimisers(linear, law)
        if not is_convex:
            finalists = _spread_over_level(moves, finalists, risks.min(), effort, settings.rng)
    elif goal.lowest_risk and models[0].size <= _MAX_POLISHED and not isinstance(law, Joint):
        finalists = polish(risk, law, sample.points[risks.argmin()])[None]
    finalists = law.to_models(finalists)
    cloud = _cloud(
        risk, models, risks, sample.log_mass, finalists, sample.errors, sample.min_lam, goal
    )
    is_done = sample.has_mixed or (
        linear and effort.is_large and _disagreement(linear, law, sample.last) < _MAX_DISAGREEMENT
    )
    shortfall = f"The sampler reached its effort limit before its chains had mixed. {_REMEDY}"
    return Solution(cloud, "sampling", None if is_done else shortfall)


def _moves(risk: Risk, law: Law, threads: Workers) -> Moves:
    def in_parts(models: Array) -> Array:
        # The parts do not depend on the number of threads, so neither does the rounding.
        return np.concatenate(threads.run(risk, np.array_split(models, -(-len(models) // 128))))

    if not isinstance(risk, LinearRisk):
        return Jumps(in_parts, law, 1, cost=0)
    if type(risk.loss) in COMPILED_LOSSES and isinstance(law, LinearLaw):
        return AxisWalk(risk, law, threads)
    return Jumps(in_parts, law, risk.n_blocks, len(risk.labels) * risk.n_blocks * (100 + law.size))


def _confirm_least(risk: Risk, models: Array, risks: Array) -> None:
    """Replace the lowest single-precision risks by exact ones, so that min_risk is a model's."""
    is_open = np.ones(len(risks), bool)
    while (lowest := is_open & (risks <= risks.min() * (1 + 1e-6))).any():
        risks[lowest] = risk(models[lowest])
        is_open &= ~lowest


def _spread_over_level(
    moves: Moves, seeds: Array, least: float, effort: Effort, rng: np.random.Generator
) -> Array:
    """Walk from the best seed without ever climbing, so that many minimisers share the vote."""
    seed = seeds[moves.risks(seeds).argmin()]
    points = np.repeat(seed[None], effort.n_chains, axis=0)
    n_records = int(np.clip(effort.n_steps / 200, 1, 16))
    for _ in range(12):  # each run tunes the steps for the next
        chains = moves.run(points, 1e30, n_records, 1, rng)
        lowest = chains.flat_points[chains.risks.ravel() == chains.risks.min()]
        points = rng.choice(lowest, effort.n_chains)
    return np.concatenate([seeds, lowest]) if chains.risks.min() < least else seeds


def _cloud(
    risk: Risk,
    models: Array,
    risks: Array,
    log_mass: Array,
    finalists: Array,
    errors: Array,
    min_lam: float,
    goal: Goal,
) -> Cloud:
    """Add the finalists that beat every other model, as points of the support with no mass."""
    if len(finalists):
        final_risks = risk(finalists)
        wins = final_risks < risks.min() - 1e-13 * abs(risks.min())
        models, risks = np.concatenate([models, finalists[wins]]), np.r_[risks, final_risks[wins]]
        log_mass = np.r_[log_mass, np.full(wins.sum(), -np.inf)]
        min_lam = min_lam or wins.any() / errors[0, -1]
    return Cloud(
        models,
        risks,
        log_mass,
        in_support=np.ones(len(risks), bool),
        errors=errors,
        min_lam=float(min_lam),
        reaches_min_risk=goal.lowest_risk,
    )


def _disagreement(risk: LinearRisk, law: Law, chains: Chains) -> float:
    """Return the share of rows on which the two halves of the chains predict differently."""
    rows = risk.design[:2000]  # in the order of their hashes, so a fair sample
    votes = []
    for half in np.split(chains.points, 2):
        models = law.to_models(half.reshape(-1, *half.shape[2:]))
        weights = np.full((1, len(models)), 1 / len(models))
        votes.append(mean_shares(models, weights, rows, risk.loss).argmax(axis=2))
    return float(np.mean(votes[0] != votes[1]))
