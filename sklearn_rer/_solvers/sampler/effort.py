"""How much work a run may do. `n_models` scales all of it."""

from dataclasses import dataclass

import numpy as np

from .stage import MIXED

_USUAL_MODELS = 1000
_USUAL_BUDGET = 1e11  # row visits: several seconds of one core
_CHEAP_STEP = 40_000
_LARGE_STEP = 300_000


@dataclass
class Effort:
    #: The number of independent draws that the last stage should be worth.
    n_models: int
    n_chains: int
    #: The limit on the steps of each chain, summed over the stages.
    n_steps: float
    #: Whether settled predictions, rather than mixed chains, are enough.
    is_large: bool

    @classmethod
    def plan(cls, n_models: int | None, step_cost: float, max_chains: int) -> "Effort":
        """None is the default: more models where they are cheap."""
        is_large = n_models is None and step_cost > _LARGE_STEP
        total_steps = _USUAL_BUDGET / max(step_cost, _CHEAP_STEP)
        if n_models is None:
            n_models = int(_USUAL_MODELS * np.clip(_CHEAP_STEP * 2.5 / step_cost, 1, 2.5))
        else:
            total_steps *= n_models / _USUAL_MODELS
        # Few long chains lag less behind the temperature than many short ones.
        most = max(max_chains, n_models / 50)
        n_chains = 2 * int(np.clip(min(total_steps / 2000, n_models / 8), 8, most) / 2)
        return cls(n_models, n_chains, total_steps / n_chains, is_large)

    @property
    def search_steps(self) -> float:
        """Return the length of a stage that only searches, and need not mix."""
        return 8 * self.n_models / self.n_chains

    def worth(self, is_last: bool) -> float:
        """Return what each chain of a stage should be worth."""
        return max(self.n_models / self.n_chains / (1 if is_last else 10), MIXED + 1)
