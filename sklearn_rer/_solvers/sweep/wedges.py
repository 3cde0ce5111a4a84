"""What the sweep needs from a law on the plane."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from ..._support.typing import Array


class Wedges(ABC):
    """A law's geometry. Directions have shape (2, n), and a wedge turns anticlockwise."""

    #: Slopes that no wedge may straddle.
    cuts: Array

    @abstractmethod
    def log_mass(self, start: Array, end: Array) -> Array: ...

    @abstractmethod
    def mean(self, start: Array, end: Array) -> Array:
        """Return the mean model of each wedge, which must have positive mass."""

    @abstractmethod
    def draw_on_rays(self, rays: Array, rng: np.random.Generator) -> Array:
        """Draw a model given its direction."""

    def share_before(self, start: Array, end: Array, ray: Array) -> Array:
        """Return the share of each wedge's mass that lies between its start and the ray."""
        whole = self.log_mass(start, end)
        with np.errstate(invalid="ignore"):
            return np.where(whole > -np.inf, np.exp(self.log_mass(start, ray) - whole), 0.0)


def cross(u: Array, v: Array) -> Array:
    return u[0] * v[1] - u[1] * v[0]


def bisect(increasing: Callable[[Array], Array], values: Array) -> Array:
    """Return where in (0, 1) an increasing function takes the values."""
    middle = np.full(len(values), 0.5)
    for halving in range(2, 32):
        middle += np.where(increasing(middle) < values, 1, -1) * 0.5**halving
    return middle
