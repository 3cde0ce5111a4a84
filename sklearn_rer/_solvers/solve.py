"""Choose the solver for a problem, and run it."""

from typing import cast

from .._models.laws import Atoms, Joint, Law, LinearLaw, Marginals
from .._models.risk import LinearRisk, Risk
from .._models.sets import Cloud
from ..measures._divergences import Depth
from .quadrature import by_quadrature
from .sampler import sample
from .solution import Settings, Solution, finite_profile
from .sweep import sweep

_MAX_MASS_AT_LIMIT = 1e-4


def is_exact(risk: LinearRisk, law: object) -> bool:
    """Tell whether the sweep serves."""
    return isinstance(law, LinearLaw) and risk.loss.is_scale_free and law.size * risk.n_blocks <= 2


def solve(risk: Risk, law: Law | Atoms, goal: Depth, settings: Settings) -> Solution:
    if isinstance(law, Atoms):
        if settings.solver == "sampling":
            raise ValueError('A Finite reference is enumerated, not sampled. Use solver="auto".')
        return Solution(*finite_profile(law.models, risk(law.models), law.log_mass), "quadrature")

    linear, size = risk.on_rows, law.size * risk.n_blocks
    has_rule = size <= 2 and not isinstance(law, Joint)
    if settings.solver == "quadrature" and not has_rule:
        raise ValueError(
            'solver="quadrature" serves one or two coefficients, under any reference but a '
            f'non-normal multivariate one; this problem has {size}. Use solver="sampling".'
        )
    if has_rule and settings.solver != "sampling":
        if linear and is_exact(linear, law):
            return Solution(*sweep(linear, cast(LinearLaw, law)), "quadrature")
        # Every node visits every row, so a rule over rows is made only on request.
        if not linear or settings.solver == "quadrature":
            return _check_limits(by_quadrature(risk, law, goal, settings), law)
    return _check_limits(sample(risk, law, goal, settings), law)


def _check_limits(solution: Solution, law: Law) -> Solution:
    """A posterior that piles up where the law's quantiles end lies beyond them."""
    profile, cloud = solution.profile, solution.models
    if not isinstance(law, Marginals) or not isinstance(cloud, Cloud):
        return solution
    is_cut, lam = law.is_at_limit(cloud.models), max(profile.min_lam, 1 / profile.errors[0, -1])
    if not is_cut.any() or profile.gibbs(lam).weights @ is_cut < _MAX_MASS_AT_LIMIT:
        return solution
    return solution._replace(
        shortfall=f"The models of low risk lie further into the tail of the reference {law.name} "
        "than that law can be computed, so the answer at a small lam is off. Widen the reference."
    )
