"""From a linear risk to its posteriors: through a profile, or through a normal law."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._models.risk import LinearRisk
from .._models.sets import Cloud, ModelSet
from .._support.workers import workers
from ..measures import Divergence
from ..measures._divergences import is_gibbs
from .normal import Annealing, Conjugate, admits_normal, is_conjugate
from .solution import Settings, Solution, finite_profile
from .solve import is_exact, solve
from .thinning import thin_for

# The most rows × coefficients × blocks, and the most coefficients, that "auto" samples.
_SAMPLED_FOR_PREDICTIONS = 60_000, 64
_SAMPLED_FOR_EVIDENCE = 30_000_000, 500
_MODELS_FOR_PREDICTIONS = 200
_SEARCH_DRAWS, _SEARCH_CELLS = 256, 4_000_000


class Fit(NamedTuple):
    posterior: Any
    models: ModelSet
    solver: str
    shortfall: str | None = None


@dataclass
class Problem:
    risk: LinearRisk
    law: Any
    divergence: Divergence
    #: A λ of the natural size for this risk.
    anchor: float
    settings: Settings
    #: Whether the user chose the reference, and so may want log Z and not just predictions.
    is_stated: bool
    #: By how much a search has lowered λ from the anchor. The sampler's work grows alike.
    cooling: float = 1.0

    @property
    def is_gibbs(self) -> bool:
        return is_gibbs(self.divergence)

    @property
    def condenses(self) -> bool:
        return not self.divergence.depth(self.anchor).serves_gibbs

    @property
    def has_closed_form(self) -> bool:
        is_free = self.settings.solver == "auto"
        return is_free and self.is_gibbs and is_conjugate(self.risk, self.law)

    def skips_profile(self) -> bool:
        """Tell whether a normal law takes the place of sampling or quadrature."""
        solver, law = self.settings.solver, self.law
        if solver == "variational":
            if not (self.is_gibbs and admits_normal(self.risk, law)):
                raise ValueError(
                    'solver="variational" serves Type-I, with a normal reference and a built-in '
                    'loss. Use solver="sampling".'
                )
            return True
        if not self._may_skip_profile() or is_exact(self.risk, law):
            return False
        is_precise = self.is_stated or self.settings.n_models
        if self.has_closed_form or (self.risk.start is not None and not is_precise):
            return True
        return self._exceeds(*(_SAMPLED_FOR_EVIDENCE if is_precise else _SAMPLED_FOR_PREDICTIONS))

    def _exceeds(self, work: int, size: int) -> bool:
        n_blocks = self.risk.n_blocks
        n_coefficients = self.law.size * n_blocks
        cells = len(self.risk.targets) * n_coefficients * n_blocks
        return n_coefficients > size or cells * self.cooling > work

    def _gives_way(self) -> bool:
        """Tell whether a sample that fell short is replaced. A small stated problem just warns."""
        if not (self.is_gibbs and self._may_skip_profile()) or self.settings.n_models:
            return False
        return not self.is_stated or self._exceeds(*_SAMPLED_FOR_PREDICTIONS)

    def _may_skip_profile(self) -> bool:
        has_way = admits_normal(self.risk, self.law) and (self.is_gibbs or self.condenses)
        return has_way and self.settings.solver == "auto"

    def fits(self, lams: list[float]) -> list[Fit]:
        """Solve at each λ. They come in decreasing order."""
        settings, least = self.settings, lams[-1]
        if self.skips_profile():
            if self.is_gibbs:
                return self._normal_fits(lams)
            solution = self._search()
        else:
            is_default = self.is_gibbs and not (self.is_stated or settings.n_models)
            if is_default and settings.solver == "auto":
                settings = replace(settings, n_models=_MODELS_FOR_PREDICTIONS)
            solution = solve(self.risk, self.law, self.divergence.depth(least), settings)
            if solution.shortfall and self._gives_way():
                return self._normal_fits(lams)
            if solution.solver == "sampling" and isinstance(cloud := solution.models, Cloud):
                n_models, rng = self.settings.n_models, settings.rng
                cloud = thin_for(cloud, solution.profile, self.divergence, least, n_models, rng)
                solution = solution._replace(models=cloud)
        return [Fit(self.divergence.tilt(solution.profile, lam), *solution[1:]) for lam in lams]

    def _normal_fits(self, lams: list[float]) -> list[Fit]:
        if self.settings.solver == "auto" and is_conjugate(self.risk, self.law):
            conjugate = Conjugate(self.risk, self.law)
            return [Fit(*conjugate.posterior(lam), "conjugate") for lam in lams]
        with workers(self.settings.n_jobs) as threads:
            annealing = Annealing(self.risk, self.law, self.anchor, threads)
            return [Fit(*annealing.posterior(lam), "variational") for lam in lams]

    def _search(self) -> Solution:
        """With many coefficients, a posterior that condenses is the best model plus draws of Q.

        The best model is sought by cooling a normal law until it is nearly a point.
        """
        risk, law = self.risk, self.law
        (cold,) = self._normal_fits([min(self.anchor, 1 / risk.cold_beta)])
        best = cold.models.mean(np.ones(1))[None]
        n_draws = int(np.clip(_SEARCH_CELLS // best.size, 2, _SEARCH_DRAWS))
        draws = law.to_models(law.draw(n_draws, risk.n_blocks, self.settings.rng))
        found = finite_profile(
            draws, risk(draws), np.zeros(n_draws), (best, risk(best)), min_lam=np.inf
        )
        return Solution(*found, "sampling")
