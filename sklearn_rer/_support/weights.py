"""The weights of rows."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from .typing import Array


def check_sample_weight(sample_weight: ArrayLike | None, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},), got {weights.shape}.")
    if weights.min() < 0:
        raise ValueError("Negative values in sample_weight: a weight must be zero or more.")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


def with_total(weights: Array, total: float) -> Array:
    weights = near_one(weights)
    return weights * (total / weights.sum())


def near_one(weights: Array) -> Array:
    """Scale by a power of two, which is exact, so that equal sums stay equal."""
    return np.ldexp(weights, -np.frexp(weights.max())[1])
