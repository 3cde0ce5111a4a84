"""Wedges under a uniform law.

Cut at the corners, a wedge enters the box through one side and leaves through one. Its part of the
box is a quadrilateral, which a diagonal cuts into two triangles.
"""

import numpy as np

from ..._models.laws import Box
from ..._support.jit import kernel
from ..._support.typing import Array
from .wedges import Wedges, cross


class BoxWedges(Wedges):
    def __init__(self, law: Box) -> None:
        # A power of two keeps the squares of extreme corners in range, and rounds nothing.
        self.unit = np.ldexp(0.5, np.frexp(law.factor.max())[1])
        self.low, self.high = law.low / self.unit, law.high / self.unit
        x, y = np.array([self.low, self.high]).T
        with np.errstate(over="ignore"):
            self.cuts = (y[:, None] / x[x != 0]).ravel()

    def log_mass(self, start: Array, end: Array) -> Array:
        near, depth = _crossings(start, end, self.low, self.high)
        area = np.add(*_triangle_areas(near, depth)) * np.abs(cross(start, end))
        with np.errstate(divide="ignore"):
            return np.log(area / (2 * (self.high - self.low).prod()))

    def mean(self, start: Array, end: Array) -> Array:
        vertices, shares = self._triangles(start, end)
        return self.unit * (vertices.mean(axis=1) * shares[:, None]).sum(axis=0)

    def draw(self, start: Array, end: Array, rng: np.random.Generator) -> Array:
        vertices, shares = self._triangles(start, end)
        n = start.shape[1]
        chosen = np.where(rng.random(n) < shares[0], *vertices)
        models = (chosen * rng.dirichlet(np.ones(3), n).T[:, None]).sum(axis=0)
        return self.unit * models.clip(self.low[:, None], self.high[:, None])

    def _triangles(self, start: Array, end: Array) -> tuple[Array, Array]:
        """Return the vertices, of shape (2, 3, 2, n), and each triangle's share of its wedge."""
        near, depth = _crossings(start, end, self.low, self.high)
        edges = np.stack([start, end])
        inner, outer = near[:, None] * edges, (near + depth)[:, None] * edges
        vertices = np.array([[inner[0], outer[0], outer[1]], [inner[0], outer[1], inner[1]]])
        areas = np.stack(_triangle_areas(near, depth))
        return vertices, areas / areas.sum(axis=0)


def _triangle_areas(near: Array, depth: Array) -> tuple[Array, Array]:
    """Return both areas, in units of the triangle that the two edges span."""
    return depth[0] * (near[1] + depth[1]), near[0] * depth[1]


@kernel
def _crossings(start: Array, end: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """Return the multiple of each edge at which it enters the box, and the further one inside."""
    n = start.shape[1]
    near, depth = np.zeros((2, n)), np.zeros((2, n))
    for i in range(n):
        # The middle ray names the sides: an edge may run through a corner or along a side.
        x, y = start[0, i] + end[0, i], start[1, i] + end[1, i]
        entries = (low[0] if x > 0 else high[0], low[1] if y > 0 else high[1])
        exits = (high[0] if x > 0 else low[0], high[1] if y > 0 else low[1])
        way_in = int(entries[0] / x <= entries[1] / y)
        way_out = int(exits[0] / x >= exits[1] / y)
        enters, leaves = entries[way_in] / (x, y)[way_in], exits[way_out] / (x, y)[way_out]
        if x == 0 or y == 0 or leaves <= max(enters, 0.0):
            continue
        for k in range(2):
            edge = (end[0, i], end[1, i]) if k else (start[0, i], start[1, i])
            if enters > 0:
                near[k, i] = entries[way_in] / edge[way_in]
            if enters > 0 and way_in == way_out:  # far minus near would cancel in a thin box
                depth[k, i] = (exits[way_out] - entries[way_in]) / edge[way_in]
            else:
                depth[k, i] = max(exits[way_out] / edge[way_out] - near[k, i], 0.0)
    return near, depth
