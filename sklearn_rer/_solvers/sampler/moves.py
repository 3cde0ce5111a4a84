"""What sequential Monte Carlo needs from a Markov chain, and what it keeps of one."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..._models.laws import Law
from ..._support.typing import Array


class Chains(NamedTuple):
    points: Array  # (n_chains, n_records, n_blocks, size)
    risks: Array  # (n_chains, n_records)

    @property
    def flat_points(self) -> Array:
        return self.points.reshape(-1, *self.points.shape[2:])


class Stage(NamedTuple):
    beta: float
    chains: Chains
    #: For each chain, the chain of the stage before from which it started.
    parents: Array
    n_steps: int
    #: The effective sample size of each chain.
    ess: float

    @property
    def total_ess(self) -> float:
        return self.ess * len(self.parents)

    def __str__(self) -> str:
        return (
            f"lam={1 / self.beta:.3g}, risk={self.chains.risks.mean():.5g}, {len(self.parents)} "
            f"chains of {self.n_steps} steps, effective sample size {self.total_ess:.0f}"
        )


class Moves(ABC):
    """Steps that leave Q·exp(-β·risk) unchanged."""

    law: Law
    n_blocks: int
    #: How many chains make good use of a step.
    max_chains: int
    #: How many draws a search for wells takes, for each model.
    search_draws: float

    @property
    @abstractmethod
    def cost(self) -> float:
        """The work of one step of one chain, in visits of a row by the fastest kernel."""

    @abstractmethod
    def risks(self, points: Array) -> Array: ...

    @abstractmethod
    def adapt(self, points: Array, weights: Array) -> None:
        """Shape the proposals after a weighted sample of the next target."""

    def catch_up(self) -> bool:
        """Reshape proposals that lag far behind the sample last given. Tell whether they did."""
        return False

    def focus(self, points: Array) -> None:  # noqa: B027
        """Save work, if possible, on chains that stay among these points. `adapt` undoes this."""

    @abstractmethod
    def run(
        self, starts: Array, n_records: int, thin: int, *, beta: float, rng: np.random.Generator
    ) -> Chains:
        """Run a chain from each start, and record every `thin`-th step."""


def mean_and_covariance(points: Array, weights: Array) -> tuple[Array, Array]:
    """Return the moments of the rows, under weights that sum to 1."""
    mean = weights @ points
    scaled = (points - mean) * np.sqrt(weights)[:, None]
    return mean, scaled.T @ scaled
