"""Wedges under a uniform law.

Cut at the corners, a wedge enters the box through one side and leaves through one. Its part of the
box is then the difference of two triangles with a vertex at the origin.
"""

import numpy as np

from ..._models.laws import Box
from ..._support.typing import Array
from .wedges import Wedges, cross


class BoxWedges(Wedges):
    def __init__(self, law: Box) -> None:
        self.unit = law.factor.max()  # keeps the squares of extreme corners in range
        self.low, self.high = law.low[:, None] / self.unit, law.high[:, None] / self.unit
        x, y = np.hstack([self.low, self.high])
        self.cuts = (y[:, None] / x[x != 0]).ravel()

    def log_mass(self, start: Array, end: Array) -> Array:
        near, far = self._crossings(start, end)
        area = (far[0] * far[1] - near[0] * near[1]).clip(0) * cross(start, end).clip(0)
        with np.errstate(divide="ignore"):
            return np.log(area / (2 * (self.high - self.low).prod()))

    def mean(self, start: Array, end: Array) -> Array:
        near, far = self._crossings(start, end)
        inner, outer = near[0] * near[1], far[0] * far[1]
        moment = outer * (far[0] * start + far[1] * end) - inner * (near[0] * start + near[1] * end)
        return self.unit * moment / (3 * (outer - inner))

    def draw_on_rays(self, rays: Array, rng: np.random.Generator) -> Array:
        near, far = self._crossings(rays, rays)
        lengths = np.sqrt(near[0] ** 2 + rng.random(rays.shape[1]) * (far[0] ** 2 - near[0] ** 2))
        return self.unit * (lengths * rays).clip(self.low, self.high)

    def _crossings(self, start: Array, end: Array) -> tuple[Array, Array]:
        """Return the multiples of both edges at which they enter the box, and leave it."""
        # The middle ray names the sides: an edge may run through a corner or along a side.
        middle = start + end
        forward = middle > 0
        entry, exit_ = (
            np.where(forward, self.low, self.high),
            np.where(forward, self.high, self.low),
        )
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            enters, leaves = entry / middle, exit_ / middle
            last_in, first_out = enters[0] > enters[1], leaves[0] < leaves[1]
            near, far = np.maximum(*enters), np.minimum(*leaves)
            hits = far > near.clip(0)

            def multiples(sides: Array, is_vertical: Array, exists: Array) -> Array:
                along = np.where(is_vertical, [start[0], end[0]], [start[1], end[1]])
                return np.where(exists, np.where(is_vertical, *sides) / along, 0.0)

            return multiples(entry, last_in, hits & (near > 0)), multiples(exit_, first_out, hits)
