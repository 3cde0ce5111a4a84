"""What the sweep needs from a law on the plane."""

from abc import ABC, abstractmethod

import numpy as np

from ..._support.typing import Array


class Wedges(ABC):
    """A law's geometry. Edges have shape (2, n); a wedge turns anticlockwise within a quadrant."""

    #: Slopes that no wedge may straddle.
    cuts: Array

    @abstractmethod
    def log_mass(self, start: Array, end: Array) -> Array: ...

    @abstractmethod
    def mean(self, start: Array, end: Array) -> Array:
        """Return the mean model of each wedge, which must have positive mass."""

    @abstractmethod
    def draw(self, start: Array, end: Array, rng: np.random.Generator) -> Array:
        """Draw a model from each wedge, which must have positive mass."""

    def share_before(self, start: Array, end: Array, ray: Array) -> Array:
        """Return the share of each wedge's mass that lies between its start and the ray."""
        before, after = self.log_mass(start, ray), self.log_mass(ray, end)
        with np.errstate(invalid="ignore", over="ignore"):
            return np.where(before > -np.inf, 1 / (1 + np.exp(after - before)), 0.0)


def directions(slopes: Array) -> Array:
    """Return rays into θ₀ >= 0. A power of two scales each, so thin wedges keep exact widths."""
    heights, exponents = np.frexp(slopes)
    widths = np.ldexp(np.isfinite(slopes), -np.maximum(exponents, 0), dtype=float)
    return np.stack([widths, np.where(exponents < 0, slopes, np.clip(heights, -1, 1))])


def cross(u: Array, v: Array) -> Array:
    return u[0] * v[1] - u[1] * v[0]
