"""Reference measures of a known size, in the form that the solvers need.

Solvers move through *points*: coordinates in which the law is well scaled. Arrays of points or of
models have shape (n, n_blocks, size), and the law applies to each block. A multiclass model has a
block for each class; any other model has one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, special

from .._support.state import part
from .._support.typing import Array
from .quantiles import REACH


class Law(ABC):
    """A continuous law. Unless a subclass says otherwise, its points are standard normal."""

    size: int
    #: How far from `centre` a point can lie, in each coordinate.
    reach: float = np.inf

    @property
    def centre(self) -> Array:
        return np.zeros(self.size)

    def draw(self, n: int, n_blocks: int, rng: np.random.Generator) -> Array:
        return self.centre + rng.standard_normal((n, n_blocks, self.size))

    def log_density(self, points: Array) -> Array:
        offsets = (points - self.centre).reshape(len(points), -1)
        return -0.5 * (np.vecdot(offsets, offsets) + offsets.shape[1] * np.log(2 * np.pi))

    @abstractmethod
    def to_models(self, points: Array) -> Array: ...


class LinearLaw(Law):
    """A law whose models are `factor @ point`, so that linear scores stay linear in the point."""

    def __init__(self, mean: Array, factor: Array) -> None:
        self.size = len(mean)
        self.mean = mean
        self.factor = factor  # a lower triangle, or a vector for a diagonal matrix

    @property
    def centre(self) -> Array:
        return self.to_points(self.mean)

    def to_models(self, points: Array) -> Array:
        return points * self.factor if self.factor.ndim == 1 else points @ self.factor.T

    def to_points(self, models: Array) -> Array:
        if self.factor.ndim == 1:
            return models / self.factor
        rows = models.reshape(-1, self.size)
        return linalg.solve_triangular(self.factor, rows.T, lower=True).T.reshape(models.shape)

    def log_density_of_models(self, models: Array) -> Array:
        spreads = self.factor if self.factor.ndim == 1 else self.factor.diagonal()
        return self.log_density(self.to_points(models)) - models.shape[1] * np.log(spreads).sum()

    def act_on_points(self, rows: Array) -> Array:
        """Return the rows that give points the scores that `rows` give their models."""
        return rows * self.factor if self.factor.ndim == 1 else rows @ self.factor


@part("normal")
class Normal(LinearLaw):
    """The normal law with covariance `factor @ factor.T`."""


@part("box")
class Box(LinearLaw):
    """The uniform law between two corners. Its points fill a cube of side 2."""

    reach = 1.0

    def __init__(self, low: Array, high: Array) -> None:
        super().__init__(low / 2 + high / 2, high / 2 - low / 2)
        self.low, self.high = low, high

    def draw(self, n: int, n_blocks: int, rng: np.random.Generator) -> Array:
        return self.centre + rng.uniform(-1, 1, (n, n_blocks, self.size))

    def log_density(self, points: Array) -> Array:
        inside = (np.abs(points - self.centre) <= 1).all(axis=(1, 2))
        return np.where(inside, -points[0].size * np.log(2), -np.inf)

    def to_models(self, points: Array) -> Array:
        return super().to_models(points).clip(self.low, self.high)  # rounding must not leave it

    def as_marginals(self) -> Marginals:
        def from_scores(scores: Array) -> Array:
            inwards = special.ndtr(-np.minimum(np.abs(scores), REACH)) * (self.high - self.low)
            return np.where(scores < 0, self.low + inwards, self.high - inwards)

        return Marginals(self.size, from_scores)


@dataclass
class Marginals(Law):
    """Independent coordinates with given quantile functions; a point holds their normal scores."""

    size: int
    from_scores: Callable[[Array], Array]
    name: str = ""
    #: The least and the greatest coefficient, where the law goes on but cannot be computed.
    limits: Array | tuple[float, float] = (-np.inf, np.inf)
    reach = REACH

    def to_models(self, points: Array) -> Array:
        return self.from_scores(np.asarray(points, float))

    def is_at_limit(self, models: Array) -> Array:
        return np.any((models <= self.limits[0]) | (models >= self.limits[1]), axis=(1, 2))


@dataclass
class Joint(Law):
    """A multivariate scipy distribution. Its points are the models themselves."""

    size: int
    distribution: Any

    def draw(self, n: int, n_blocks: int, rng: np.random.Generator) -> Array:
        with np.errstate(divide="ignore", over="ignore"):
            draws = self.distribution.rvs(size=n * n_blocks, random_state=rng)
        if not np.isfinite(draws).all():
            raise ValueError("The reference's tails are so heavy that its draws overflow.")
        return draws.reshape(n, n_blocks, -1)

    def log_density(self, points: Array) -> Array:
        logs = self.distribution.logpdf(points.reshape(-1, self.size))
        return np.reshape(logs, points.shape[:2]).sum(axis=1)

    def to_models(self, points: Array) -> Array:
        return points


@dataclass
class Atoms:
    """A finite law: whole models of shape (n, n_blocks, size), and their log masses."""

    models: Array
    log_mass: Array
