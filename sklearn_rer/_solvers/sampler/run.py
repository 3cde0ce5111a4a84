"""From a problem to a sampled cloud."""

import numpy as np

from ..._models.laws import Box, Law, LinearLaw
from ..._models.linear import LinearRisk, mean_shares
from ..._models.losses import Hinge, LogLoss
from ..._support.typing import Array
from ..._support.workers import Workers, workers
from ..cloud import Cloud
from ..problem import REMEDY, Goal, Risk, Settings, Solution
from .jumps import Jumps
from .mixture import mix
from .moves import Moves
from .search import finalists
from .tempering import Ladder
from .walk import COMPILED_LOSSES, AxisWalk

_COLD = 10.0  # β for each row, beyond which one more error is as good as forbidden
_MAX_DISAGREEMENT = 0.03
_MISSED_NATS = 50.0


def sample(risk: Risk, law: Law, goal: Goal, settings: Settings) -> Solution:
    if isinstance(law, Box) and not isinstance(risk, LinearRisk):
        law = law.as_marginals()  # in normal scores, a posterior in a corner is no longer a spike
    with workers(settings.n_jobs) as threads:
        moves = _moves(risk, law, threads)
        is_compiled = isinstance(moves, AxisWalk)
        is_convex = isinstance(risk, LinearRisk) and isinstance(risk.loss, Hinge | LogLoss)
        cold = _COLD * len(risk.labels) if isinstance(risk, LinearRisk) else np.inf
        ladder = Ladder(moves, goal, settings, pace=cold, stops_early=is_compiled and is_convex)
        ladder.descend()

        points, risks, log_mass, errors = mix(ladder.stages, ladder.anchors)
        last = ladder.stages[-1]
        models = law.to_models(points)
        if is_compiled:
            _confirm_least(risk, models, risks)
        cloud = Cloud(
            models,
            risks,
            log_mass,
            errors=errors,
            min_lam=1 / last.beta,
            reaches_min_risk=goal.lowest_risk,
        )
        if goal.lowest_risk or last.beta > cold:
            found = law.to_models(finalists(risk, ladder, points[risks.argmin()]))
            cloud = cloud._with_minimisers(found, risk(found))
        return Solution(cloud, "sampling", _shortfall(risk, ladder, risks.min() - cloud.min_risk))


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


def _shortfall(risk: Risk, ladder: Ladder, missed: float) -> str | None:
    """Say what went wrong, if anything. `missed` is how far an optimiser beat the sample."""
    if not ladder.goal.lowest_risk and missed > _MISSED_NATS * ladder.goal.min_lam:
        return (
            f"At so small a lam the sampler froze {missed:.3g} above the lowest known risk. "
            "Raise lam (lam='auto' shrinks with large sample weights), or use ReverseKLClassifier."
        )
    if ladder.has_mixed or (ladder.effort.is_large and _predictions_have_settled(risk, ladder)):
        return None
    return f"The sampler reached its effort limit before its chains had mixed. {REMEDY}"


def _predictions_have_settled(risk: Risk, ladder: Ladder) -> bool:
    """Tell whether the two halves of the last chains predict alike."""
    assert isinstance(risk, LinearRisk)
    rows = risk.design[:2000]  # in the order of their hashes, so a fair sample
    votes = []
    for half in np.split(ladder.stages[-1].chains.flat_points, 2):
        models, weights = ladder.moves.law.to_models(half), np.full((1, len(half)), 1 / len(half))
        votes.append(mean_shares(models, weights, rows, risk.loss).argmax(axis=2))
    return bool(np.mean(votes[0] != votes[1]) < _MAX_DISAGREEMENT)
