"""The stopping rule of sequential Monte Carlo: a stage runs until it has mixed, within a budget.

The chains of a stage are independent given their starts. So the variance of single records, over
that of the chains' means, is the effective sample size (ESS) of each chain.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._support.typing import Array
from .moves import Chains, Moves
from .tuning import (
    CHEAP_STEP,
    DEFAULT_MODELS,
    EARLIER_SHARE,
    MAX_EARLIER_ESS,
    MAX_POPULATION,
    MIXED,
    WORK_PER_MODEL,
)


@dataclass
class Budget:
    """The size of a run, and the work that it may still do. `n_models` scales both."""

    n_models: int
    n_chains: int
    work: float

    @classmethod
    def plan(cls, n_models: int | None, moves: Moves) -> Budget:
        n_models = n_models or DEFAULT_MODELS
        size = moves.n_blocks * moves.law.size
        work = WORK_PER_MODEL * max(n_models, DEFAULT_MODELS / 4)  # mixing takes work of its own
        if moves.cost < CHEAP_STEP:  # then afford the steps that many coefficients need
            work = WORK_PER_MODEL * max(n_models, DEFAULT_MODELS * max(1, size / 50))
        # Few long chains lag less behind the temperature than many short ones.
        affordable = work / max(moves.cost, CHEAP_STEP) / 2000
        useful = min(max(moves.max_chains, n_models / 50), n_models / 8)
        n_chains = max(min(useful, affordable, MAX_POPULATION / size), 8)
        return cls(n_models, 2 * int(n_chains / 2), work)

    def steps_left(self, moves: Moves) -> float:
        return self.work / self.n_chains / max(moves.cost, CHEAP_STEP)

    def spend(self, n_steps: int, moves: Moves) -> None:
        self.work = max(self.work - n_steps * self.n_chains * max(moves.cost, CHEAP_STEP), 0.0)

    def n_searched(self, moves: Moves) -> int:
        """Return the number of draws from which to search for wells: a small part of the work."""
        wanted = moves.search_draws * min(self.n_models, 4 * DEFAULT_MODELS)
        return int(max(min(wanted, self.work / 20 / max(moves.cost, CHEAP_STEP)), 100))

    def wanted_ess(self, is_last: bool) -> float:
        ess = self.n_models / self.n_chains
        return max(ess if is_last else min(EARLIER_SHARE * ess, MAX_EARLIER_ESS), MIXED + 1)

    def n_records(self, is_last: bool) -> int:
        return max(round(2 * self.wanted_ess(is_last)), 64 if is_last else 16)


def run_until_mixed(
    run: Callable[[Array, int, int], Chains],
    starts: Array,
    measure_ess: Callable[[Chains], float],
    *,
    wanted: float,
    n_records: int,
    first_steps: float,
    max_steps: float,
) -> tuple[Chains, int, float]:
    """Return the chains, their length and the ESS of each. They hold under 2·n_records records.

    `run` takes the starts, a number of records, and the steps between two records.
    """
    n_records = int(np.clip(max_steps // 2, 1, n_records // 2)) * 2
    thin = max(1, min(round(first_steps / n_records), int(max_steps / n_records)))
    chains = run(starts, n_records, thin)
    while True:
        length, ess = chains.risks.shape[1], measure_ess(chains)
        if ess >= wanted or (length + n_records // 2) * thin > max_steps:
            return chains, length * thin, ess
        more = run(chains.points[:, -1], n_records // 2, thin)
        chains = Chains(*(np.concatenate(pair, axis=1) for pair in zip(chains, more, strict=True)))
        if chains.risks.shape[1] == 2 * n_records:
            chains, thin = Chains(*(part[:, 1::2].copy() for part in chains)), 2 * thin


def ess_of_risks(chains: Chains) -> float:
    """Judge by ranks, so that one chain at a huge risk does not speak for all."""
    ranks = np.sort(chains.risks, axis=None).searchsorted(chains.risks).astype(float)
    return 1 / max(_share_between_chains(ranks), 1 / ranks.shape[1])


def ess_of_models(chains: Chains) -> float:
    """Chains may agree on the risk and still sit in different modes."""
    return 1 / max(_share_between_chains(chains.points), 1 / ess_of_risks(chains))


def _share_between_chains(values: Array) -> float:
    values = values.reshape(*values.shape[:2], -1)
    values = values - values[0, 0]
    means = values.mean(axis=1)
    total = np.einsum("ijk,ijk->k", values, values) / values[..., 0].size - means.mean(axis=0) ** 2
    shares = means.var(axis=0, ddof=1)[total > 0] / total[total > 0]
    return float(shares.mean()) if len(shares) else 0.0
