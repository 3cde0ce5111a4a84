"""Choose the solver for a problem, and run it."""

import numpy as np

from .._models.laws import Atoms, Joint, Law, LinearLaw
from .._models.linear import LinearRisk
from .._models.losses import ZeroOne
from .cloud import Cloud
from .minimisers import polish
from .problem import REMEDY, Goal, Risk, Settings, Solution
from .quadrature import adaptive_rule
from .sampler import sample
from .sweep import Fan

_DEFAULT_NODES = 200_000
_NODES_PER_MODEL = 200
_MAX_QUADRATURE_ERROR = 0.05


def solve(risk: Risk, law: Law | Atoms, goal: Goal, settings: Settings) -> Solution:
    if isinstance(law, Atoms):
        if settings.solver == "sampling":
            raise ValueError('A Finite reference is enumerated, not sampled. Use solver="auto".')
        return Solution(Cloud(law.models, risk(law.models), law.log_mass), "quadrature")

    linear = risk if isinstance(risk, LinearRisk) else None
    size = law.size * (linear.n_blocks if linear else 1)
    has_rule = size <= 2 and not isinstance(law, Joint)
    if settings.solver == "quadrature" and not has_rule:
        raise ValueError(
            'solver="quadrature" serves one or two coefficients, under any reference but a '
            f'non-normal multivariate one; this problem has {size}. Use solver="sampling".'
        )
    if has_rule and settings.solver != "sampling":
        if linear and isinstance(linear.loss, ZeroOne) and isinstance(law, LinearLaw):
            return Solution(Fan(linear, law), "quadrature")
        # Every node visits every row, so a classifier's rule is made only on request.
        if not linear or settings.solver == "quadrature":
            return _by_quadrature(risk, law, goal, settings)
    return sample(risk, law, goal, settings)


def _by_quadrature(risk: Risk, law: Law, goal: Goal, settings: Settings) -> Solution:
    max_nodes = _NODES_PER_MODEL * settings.n_models if settings.n_models else _DEFAULT_NODES
    rule = adaptive_rule(risk, law, 0.0 if goal.lowest_risk else goal.min_lam, max_nodes)
    cloud = Cloud(
        law.to_models(rule.points),
        rule.risks,
        rule.log_mass,
        in_support=np.ones(len(rule.risks), bool),
        errors=rule.errors,
        min_lam=float(1 / rule.errors[0, -1]),
        reaches_min_risk=goal.lowest_risk,
    )
    if goal.lowest_risk:
        found = law.to_models(polish(risk, law, rule.points[rule.risks.argmin()])[None])
        cloud = cloud._with_minimisers(found, risk(found))
    error = rule.errors[1].max()
    shortfall = f"The quadrature reached its limit with an error of {error:.2g}. {REMEDY}"
    return Solution(cloud, "quadrature", shortfall if error > _MAX_QUADRATURE_ERROR else None)
