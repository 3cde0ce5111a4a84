"""Sums of masses that stay accurate when the terms, or the result, are tiny."""

import math

import numpy as np

from .._support.typing import Array

# The Taylor series of (exp(-d) - 1 + d) / d², highest power first, and where it is good to 1e-16.
_SERIES = [(-1) ** power / math.factorial(power + 2) for power in range(7, -1, -1)]
_SERIES_RADIUS = 0.05


def _split_at_peak(logs: Array) -> tuple[float, float]:
    """Return the largest entry, and what the others add to it in the log of the sum."""
    top = logs.argmax()
    others = np.exp(logs - logs[top])
    others[top] = 0.0
    return float(logs[top]), math.log1p(others.sum())


def log_sum(logs: Array) -> float:
    """Return log Σ exp(logs), which is -inf for an empty sum."""
    if logs.max(initial=-np.inf) == -np.inf:
        return -math.inf
    return sum(_split_at_peak(logs))


def log_normalize(logs: Array) -> Array:
    """Shift log masses to a total of 1, with relative accuracy in a logarithm near 0."""
    peak, others = _split_at_peak(logs)
    return (logs - peak) - others


def log_mean_exp(exponents: Array, log_mass: Array, mass: Array) -> float:
    """Return log E exp(exponents) for exponents <= 0, with relative accuracy near 0."""
    shortfall = float(mass @ np.expm1(exponents))
    return math.log1p(shortfall) if shortfall > -0.5 else log_sum(log_mass + exponents)


def difference(p: Array, q: Array, log_ratio: Array) -> Array:
    """Return p - q, given log(p/q), with relative accuracy where the two are close."""
    close = np.abs(log_ratio) < 1
    return np.where(close, q * np.expm1(np.where(close, log_ratio, 0.0)), p - q)


def relative_entropy(p: Array, q: Array, log_ratio: Array) -> float:
    """Return D(p‖q), given log(p/q), which may be NaN where both vanish.

    Each term is p log(p/q) - p + q, which is never negative, so nothing cancels in the sum.
    """
    if (log_ratio == np.inf).any():
        return math.inf
    terms = p * np.where(p > 0, log_ratio, 0.0) - p + q
    close = np.abs(log_ratio) < _SERIES_RADIUS
    small = log_ratio[close]
    terms[close] = p[close] * small**2 * np.polyval(_SERIES, small)
    return float(terms.sum())
