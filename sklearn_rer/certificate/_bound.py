"""Catoni's inequality, averaged over its parameter.

Take m independent rows, a model with true risk p and mean loss q on them, and any c > 0. For a loss
in [0, 1], exp(-m log(1 - p + p exp(-c)) - m c q) has expectation at most 1. So has its mean over a
fixed set of c, whose logarithm Δ(q, p) is convex. Markov's inequality, a change of measure and
Jensen's inequality then give, with probability 1 - δ and for all posteriors P at once,

    Δ(empirical risk of P, true risk of P) <= D(P‖Q) + log(1/δ).

The mean costs about one nat more than the best c, where the usual kl bound pays log(2√m).
"""

import math

import numpy as np
from scipy import optimize, special

_TOLERANCE = 1e-13


def risk_bound(
    empirical_risk: float, divergence: float, n_rows: int, confidence_level: float
) -> float:
    """Return the largest true risk that the inequality allows."""
    # The best c for a risk of 1/2 comes first. Above 3, c matters only to a risk near 0.
    c = np.r_[np.geomspace(5 / math.sqrt(n_rows), 3.0, 30), 5.0, 10.0]
    budget = divergence - math.log1p(-confidence_level)

    def excess(risk: float) -> float:
        exponents = -n_rows * (np.log1p(risk * np.expm1(-c)) + c * empirical_risk)
        return special.logsumexp(exponents, b=1 / len(c)) - budget

    if excess(1.0) <= 0:
        return 1.0
    return min(optimize.brentq(excess, 0.0, 1.0, xtol=_TOLERANCE) + 2 * _TOLERANCE, 1.0)
