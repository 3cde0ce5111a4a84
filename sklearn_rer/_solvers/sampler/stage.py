"""One temperature: chains that go on until they have mixed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._support.typing import Array
from .moves import Chains, Moves

#: Chains have mixed when each is worth this many independent draws.
MIXED = 3.0


@dataclass
class Stage:
    beta: float
    chains: Chains
    #: For each chain, the chain of the stage before from which it started.
    parents: Array
    n_steps: int
    #: The number of independent draws that each chain is worth.
    worth: float

    @property
    def effective_size(self) -> float:
        return self.worth * len(self.parents)


def run_until_worth(
    moves: Moves,
    starts: Array,
    beta: float,
    rng: np.random.Generator,
    *,
    wanted: float,
    judge: Callable[[Chains], float],
    n_records: int,
    first_steps: float,
    max_steps: float,
) -> tuple[Chains, int, float]:
    """Return the chains, their length and their worth. They hold under 2·n_records records."""
    n_records = int(np.clip(max_steps // 2, 1, n_records // 2)) * 2
    thin = max(1, min(round(first_steps / n_records), int(max_steps / n_records)))
    chains = moves.run(starts, beta, n_records, thin, rng)
    while True:
        length = chains.risks.shape[1]
        worth = judge(chains)
        if worth >= wanted or (length + n_records // 2) * thin > max_steps:
            return chains, length * thin, worth
        more = moves.run(chains.points[:, -1], beta, n_records // 2, thin, rng)
        chains = Chains(*(np.concatenate(pair, axis=1) for pair in zip(chains, more, strict=True)))
        if chains.risks.shape[1] == 2 * n_records:
            chains, thin = Chains(*(part[:, 1::2].copy() for part in chains)), 2 * thin


def worth_for_risks(chains: Chains) -> float:
    """Compare the variance of the chains' mean risks with that of single records."""
    return 1 / max(_between_share(chains.risks), 1 / chains.risks.shape[1])


def worth_for_models(chains: Chains) -> float:
    """Chains may agree on the risk and still sit in different modes."""
    return 1 / max(_between_share(chains.points), 1 / worth_for_risks(chains))


def _between_share(values: Array) -> float:
    values = values.reshape(*values.shape[:2], -1)
    values = values - values[0, 0]
    means = values.mean(axis=1)
    total = np.einsum("ijk,ijk->k", values, values) / values[..., 0].size - means.mean(axis=0) ** 2
    varies = total > 0
    return (
        float(np.mean(means.var(axis=0, ddof=1)[varies] / total[varies])) if varies.any() else 0.0
    )
