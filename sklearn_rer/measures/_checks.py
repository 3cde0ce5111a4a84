"""Validation of the numbers and vectors that define a measure."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from .._support.typing import Array


def check_lam(lam: object) -> float:
    """Return the regularization factor λ as a float, or raise a ValueError.

    Parameters
    ----------
    lam : float
        The value to check. It must be a positive, finite number.

    Returns
    -------
    float
        The same value.

    Examples
    --------
    >>> from sklearn_rer.measures import check_lam
    >>> check_lam(2)
    2.0
    """
    return check_number("lam", lam, "a positive, finite number", low=0.0)


def check_number(
    name: str,
    value: object,
    expected: str = "a finite number",
    *,
    low: float = -math.inf,
    high: float = math.inf,
) -> float:
    """Return `value` as a float if it lies strictly between `low` and `high`."""
    if isinstance(value, Real) and not isinstance(value, bool) and low < float(value) < high:
        return float(value)
    raise ValueError(f"{name} must be {expected}, got {value!r}.")


def check_vector(name: str, values: ArrayLike, size: int | None = None) -> Array:
    """Return a float copy of a vector that has one number for each model."""
    try:
        vector = np.asarray(values)
        if vector.dtype.kind not in "biufO":
            raise TypeError(f"got dtype {vector.dtype}")
        vector = vector.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a vector of real numbers: {error}.") from error
    if vector.ndim != 1 or vector.size == 0 or size not in (None, vector.size):
        raise ValueError(
            f"{name} must have one entry for each of {size or 'one or more'} models, "
            f"got shape {vector.shape}."
        )
    return vector
