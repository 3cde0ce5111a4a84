"""Immutable objects that compute on demand."""

from functools import cached_property
from typing import Any

import numpy as np

from .._support.typing import Array


def read_only(array: Array) -> Array:
    """Lock an array that we own, so that a caller cannot invalidate what was derived from it."""
    array.flags.writeable = False
    return array


class Lazy:
    """Base of objects whose pickles hold the defining state and no cached property."""

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            # A view, because a shallow copy shares its arrays with the original.
            vars(self)[name] = read_only(value.view()) if isinstance(value, np.ndarray) else value
