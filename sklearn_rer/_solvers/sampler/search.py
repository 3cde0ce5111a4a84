"""The end of the search for the lowest risk, which tempering alone can miss."""

import numpy as np

from ..._models.laws import Joint, LinearLaw
from ..._models.linear import LinearRisk
from ..._models.losses import UserLoss, ZeroOne
from ..._support.typing import Array
from ..minimisers import convex_minimisers, polish
from ..problem import Risk
from .tempering import Ladder

_MAX_POLISHED = 200
_ROUNDS = 12


def finalists(risk: Risk, ladder: Ladder, best: Array) -> Array:
    """Return points that may beat the best one sampled."""
    law, starts = ladder.moves.law, best[None]
    if isinstance(risk, LinearRisk) and isinstance(law, LinearLaw):
        seeds = convex_minimisers(risk, law)
        if isinstance(risk.loss, ZeroOne):
            return np.concatenate([seeds, _descend_and_spread(ladder, seeds)])
        if not isinstance(risk.loss, UserLoss):
            return seeds
        starts = np.concatenate([starts, seeds])
    if best.size > _MAX_POLISHED or isinstance(law, Joint):
        return starts
    return np.stack([polish(risk, law, start) for start in starts])


def _descend_and_spread(ladder: Ladder, seeds: Array) -> Array:
    """Walk from the best seed without ever climbing, so that many minimisers share the vote."""
    moves, effort = ladder.moves, ladder.effort
    lowest = seeds[[moves.risks(seeds).argmin()]]
    chains = ladder.stages[-1].chains
    for _ in range(_ROUNDS):  # each run shapes the proposals of the next
        moves.adapt(chains.flat_points, np.full(chains.risks.size, 1 / chains.risks.size))
        n_records = int(np.clip(effort.steps_left(moves.cost) / (2 * _ROUNDS), 1, 16))
        starts = ladder.rng.choice(lowest, effort.n_chains)
        chains = moves.run(starts, 1e30, n_records, 1, ladder.rng)
        lowest = chains.flat_points[chains.risks.ravel() == chains.risks.min()]
    return lowest
