"""The plane of models, cut into wedges of constant risk.

A row x changes its vote only on the line θ·x = 0, whose slope θ₁/θ₀ is -x₀/x₁. The sorted slopes
cut the half-plane θ₀ > 0 into wedges, and the same cuts serve its mirror image. Slopes, unlike
angles, keep their relative precision whatever the scales of the two columns.

Arrays over the wedges run anticlockwise from straight down: first θ₀ > 0, then the mirror image.
"""

import numpy as np

from ..._models.laws import Box, LinearLaw, Normal
from ..._models.linear import LinearRisk, as_probabilities
from ..._models.losses import Loss
from ..._support.typing import Array
from ..cloud import ModelProfile, tie_minimisers
from .box import BoxWedges
from .normal import NormalWedges
from .wedges import Wedges, bisect

# Rows that are collinear but for rounding would leave a sliver with a risk that no model has.
_SAME_SLOPE = 8 * np.finfo(float).eps


class Fan(ModelProfile):
    """The exact profile of a binary 0-1 risk with one or two coefficients; an entry is a wedge."""

    def __init__(self, risk: LinearRisk, law: LinearLaw) -> None:
        self.law = law
        slopes, upward, is_zero = _boundaries(risk.design)
        every_slope = np.r_[slopes, -np.inf, 0.0, np.inf, self._wedges.cuts]
        order = every_slope.argsort()
        ordered = every_slope[order]
        is_new = np.r_[True, ordered[1:] * (1 - _SAME_SLOPE * np.sign(ordered[1:])) > ordered[:-1]]
        self.cuts = ordered[is_new]

        # Where θ₀ > 0, each row is wrong on one side of its cut; in the mirror image, on the other.
        weights = np.where(is_zero, 0.0, risk.weights)
        wrong_below = upward == (risk.labels == 1)
        padding = np.zeros(len(every_slope) - len(slopes))
        ends = np.flatnonzero(is_new)[1:] - 1
        errors = np.full((2, len(ends)), risk.weights[is_zero].sum() / 2, dtype=np.longdouble)
        for side, wrong in enumerate((wrong_below, ~wrong_below)):
            # Extended precision, so that equal sums of different weights round to equal risks.
            passed = np.r_[weights * wrong, padding][order].cumsum(dtype=np.longdouble)
            errors[side] += passed[-1] - passed[ends]
            errors[1 - side] += passed[ends]
        risks = errors.astype(float).ravel() / risk.weights.sum()
        super().__init__(tie_minimisers(risks), self._wedges.log_mass(*self._edges()))

    @property
    def _wedges(self) -> Wedges:
        law = self.law
        if law.size == 1:  # a second coefficient that no row sees
            if isinstance(law, Box):
                law = Box(np.r_[law.low, -law.factor], np.r_[law.high, law.factor])
            else:
                law = Normal(np.r_[law.mean, 0.0], law.factor.ravel().repeat(2))
        return BoxWedges(law) if isinstance(law, Box) else NormalWedges(law)

    def _edges(self) -> tuple[Array, Array]:
        """Return the first and the last direction of each wedge, each of shape (2, n_wedges)."""
        rays = _directions(self.cuts)
        return np.hstack([rays[:, :-1], -rays[:, :-1]]), np.hstack([rays[:, 1:], -rays[:, 1:]])

    def _locate(self, slopes: Array) -> tuple[Array, Array]:
        """Return the two wedges that each line crosses, and the share of each that lies before it."""
        n = len(self.cuts) - 1
        index = np.searchsorted(self.cuts[1:-1], slopes, side="right")
        start, end, line = map(_directions, (self.cuts[index], self.cuts[index + 1], slopes))
        before = self._wedges.share_before(*(np.hstack([a, -a]) for a in (start, end, line)))
        return np.stack([index, index + n]), before.reshape(2, -1)

    def probabilities(self, weights: Array, design: Array, loss: Loss) -> Array:
        slopes, upward, is_zero = _boundaries(design)
        wedge, before = self._locate(slopes)
        # A row votes for the second class on the arc from its line to that line's mirror image.
        passed = weights.cumsum(axis=1).take(wedge, 1) - weights.take(wedge, 1) * (1 - before)
        arc = passed[:, 1] - passed[:, 0]
        return as_probabilities(np.where(is_zero, 0.5, np.where(upward, arc, 1 - arc))[None])

    def mean_model(self, weights: Array) -> Array:
        some = weights > 0
        start, end = (edge[:, some] for edge in self._edges())
        return (self._wedges.mean(start, end) @ weights[some])[None, : self.law.size]

    def draw(self, weights: Array, n: int, rng: np.random.Generator) -> Array:
        chosen = rng.choice(len(weights), n, p=weights)
        start, end = (edge[:, chosen] for edge in self._edges())
        wedges = self._wedges

        def between(step: Array) -> Array:
            return start + step * (end - start)

        step = bisect(lambda step: wedges.share_before(start, end, between(step)), rng.random(n))
        return wedges.draw_on_rays(between(step), rng).T[:, None, : self.law.size]

    def voters(self, weights: Array, design: Array) -> tuple[Array, Array]:
        slopes = np.unique(np.r_[_boundaries(design)[0], -np.inf, 0.0, np.inf])
        wedge, before = self._locate(slopes)
        passed = weights.cumsum()[wedge] - weights[wedge] * (1 - before)
        rays = _directions(slopes)
        middles = rays[:, :-1] + rays[:, 1:]
        models = np.hstack([middles, -middles]).T[:, None, : self.law.size]
        return models, np.diff(passed).clip(0).ravel()


def _boundaries(design: Array) -> tuple[Array, Array, Array]:
    """Return each row's slope, whether its score is positive above it, and whether the row is 0."""
    x = design[:, 0]
    y = design[:, 1] + 0.0 if design.shape[1] == 2 else np.zeros(len(x))  # never -0.0
    is_zero = (x == 0) & (y == 0)
    with np.errstate(divide="ignore", over="ignore"):
        return -x / np.where(is_zero, 1.0, y), y >= 0, is_zero


def _directions(slopes: Array) -> Array:
    return np.stack([1 / np.maximum(np.abs(slopes), 1), slopes.clip(-1, 1)])
