"""Risks, and what they offer to solvers. A solver asks for an offer, and never for a type."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._support.state import part
from .._support.typing import Array
from .design import Design
from .losses import Loss, Smooth

_MAX_ENTRY = 1e15

#: From one model, (n_blocks, size), to a value and its gradient.
type Objective = Callable[[Array], tuple[float, Array]]


class Risk(ABC):
    """A function from models of shape (n, n_blocks, size) to their risks."""

    n_blocks: int

    @abstractmethod
    def __call__(self, models: Array) -> Array: ...

    @property
    def on_rows(self) -> LinearRisk | None:
        """The same risk as a mean loss of linear scores, if it is one."""
        return None

    @property
    def cost(self) -> float:
        """The work of one risk, in visits of a row by the fastest kernel; 0 if it is not known."""
        return 0.0

    @property
    def cold_beta(self) -> float:
        """The 1/λ beyond which nothing of use changes."""
        return np.inf

    @property
    def is_convex(self) -> bool:
        """Whether the risk is known to have a single well, to which its relaxations lead."""
        return False


@dataclass
class FunctionRisk(Risk):
    """A risk that offers nothing but its values."""

    function: Callable[[Array], Array]
    n_blocks: int = 1
    work: float = 0.0

    @property
    def cost(self) -> float:
        return self.work

    def __call__(self, models: Array) -> Array:
        return self.function(models)


@part("linear_risk")
@dataclass
class LinearRisk(Risk):
    """The weighted mean loss of linear models on rows."""

    design: Design
    targets: Array
    weights: Array
    n_blocks: int
    loss: Loss
    #: A model near the least risk, if one is known. The loss then offers `curvatures`.
    start: Array | None = None

    def __call__(self, models: Array) -> Array:
        totals = np.zeros(len(models))
        for some, rows, scores in self.design.score_tiles(models):
            totals[some] += self.loss(self.targets[rows], scores) @ self.weights[rows]
        return totals / self.weights.sum()

    def __getitem__(self, rows: slice | Array) -> LinearRisk:
        return replace(
            self, design=self.design[rows], targets=self.targets[rows], weights=self.weights[rows]
        )

    @property
    def on_rows(self) -> LinearRisk:
        return self

    @property
    def cost(self) -> float:
        return len(self.design) * self.n_blocks * (100 + self.design.shape[1])

    @property
    def cold_beta(self) -> float:
        return self.loss.cold_cost * len(self.design)

    @property
    def is_convex(self) -> bool:
        return self.loss.is_convex

    def relaxations(self) -> Sequence[Objective]:
        """Return smooth, convex risks that lead to good models when minimised in turn."""
        shares = self.weights / self.weights.sum()

        def objective(loss: Smooth, model: Array) -> tuple[float, Array]:
            losses, slopes = loss(self.targets, self.design.scores(model))
            return float(losses @ shares), self.design.weighted_sums(slopes * shares)

        return [partial(objective, loss) for loss in self.loss.relaxations()]


def check_magnitude(size: float) -> None:
    """Refuse an entry of the design whose square single precision cannot hold."""
    if size > _MAX_ENTRY:
        raise ValueError(
            f"X has values of {size:.3g} on the scale of the reference, too large for an unbounded "
            "loss. Remove those rows, rescale X, or use the default loss."
        )


def tie_minimisers(risks: Array) -> Array:
    """Undo the rounding that parts equal sums of weights: as λ → 0 it would pick the winner."""
    least = risks.min()
    return np.where(risks - least <= 1e-14 * abs(least), least, risks)
