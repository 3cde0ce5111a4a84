"""How much work a run may do. `n_models` scales all of it."""

from dataclasses import dataclass

import numpy as np

from .stage import MIXED

DEFAULT_MODELS = 1200
_WORK_PER_MODEL = 6e7  # by default, several seconds of one core in all
_MIXING_MODELS = 300  # mixing takes some work, however few models are wanted
_CHEAP_STEP = 40_000  # no step counts as less, so that a small problem gives up soon
_LARGE = 300_000


def is_large_problem(n_rows: int, n_coefficients: int) -> bool:
    """Tell whether the default effort only settles the predictions."""
    return n_rows * n_coefficients > _LARGE


@dataclass
class Effort:
    #: The number of independent draws that the last stage should be worth.
    n_models: int
    n_chains: int
    #: What is left of each chain's work.
    work: float
    #: Whether settled predictions, rather than mixed chains, are enough.
    is_large: bool

    @classmethod
    def plan(
        cls, n_models: int | None, step_cost: float, max_chains: int, is_large: bool
    ) -> "Effort":
        is_large = is_large and n_models is None
        n_models = n_models or DEFAULT_MODELS
        # Where steps are cheap, a call for few models is no reason to give up on mixing sooner.
        least = DEFAULT_MODELS if step_cost < _CHEAP_STEP else _MIXING_MODELS
        work = _WORK_PER_MODEL * max(n_models, least)
        # Few long chains lag less behind the temperature than many short ones.
        affordable = work / max(step_cost, _CHEAP_STEP) / 2000
        most = max(max_chains, n_models / 50)
        n_chains = 2 * int(np.clip(min(affordable, n_models / 8), 8, most) / 2)
        return cls(n_models, n_chains, work / n_chains, is_large)

    def steps_left(self, step_cost: float) -> float:
        return self.work / max(step_cost, _CHEAP_STEP)

    def spend(self, n_steps: int, step_cost: float) -> None:
        self.work = max(self.work - n_steps * max(step_cost, _CHEAP_STEP), 0.0)

    @property
    def search_steps(self) -> float:
        """The length of a stage that only searches, and need not mix."""
        return 8 * self.n_models / self.n_chains

    def worth(self, is_last: bool) -> float:
        """Return what each chain of a stage should be worth."""
        share = 1 if is_last else 0 if self.is_large else 0.1
        return max(share * self.n_models / self.n_chains, MIXED + 1)

    def n_records(self, is_last: bool) -> int:
        """Return how many records each chain of a stage should make."""
        if self.is_large:  # a record visits every row, which most sweeps need not
            return 80 if is_last else 8
        return max(round(2 * self.worth(is_last)), 64 if is_last else 16)
