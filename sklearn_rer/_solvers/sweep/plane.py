"""The plane of models, cut into wedges of constant risk.

A row x changes its vote only on the line θ·x = 0, whose slope θ₁/θ₀ is -x₀/x₁. The sorted slopes
cut the half-plane θ₀ > 0 into wedges, and the same cuts serve its mirror image. Slopes, unlike
angles, keep their relative precision whatever the scales of the two columns.

Arrays over the wedges run anticlockwise from straight down: first θ₀ > 0, then the mirror image.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ..._models.design import Design
from ..._models.laws import Box, LinearLaw, Normal
from ..._models.risk import LinearRisk, tie_minimisers
from ..._models.sets import ModelSet, Reweighted, fingerprint
from ..._models.votes import vote_shares
from ..._support.jit import kernel
from ..._support.pieces import slices
from ..._support.state import part
from ..._support.typing import Array
from ...measures import RiskProfile
from .box import BoxWedges
from .normal import NormalWedges
from .wedges import Wedges, directions

# Rows that are collinear but for rounding would leave a sliver with a risk that no model has.
_SAME_SLOPE = 8 * np.finfo(float).eps
_AXES = np.array([-np.inf, 0.0, np.inf])
_WEDGES_AT_A_TIME = 1 << 14


def sweep(risk: LinearRisk, law: LinearLaw) -> tuple[RiskProfile, WedgeSet]:
    """Return the exact profile of a binary 0-1 risk with one or two coefficients."""
    wedges, rows = _geometry(law), risk.design.dense()
    slopes, upward, is_zero = _boundaries(rows)
    cuts, order, passed = _cut(slopes, rows, wedges.cuts)

    # Where θ₀ > 0, each row is wrong on one side of its cut; in the mirror image, on the other.
    wrong_below = upward == (risk.targets == 1)
    errors = _count_errors(np.where(is_zero, 0.0, risk.weights), wrong_below, order, passed)
    risks = (errors.ravel() + risk.weights[is_zero].sum() / 2) / risk.weights.sum()

    rays = directions(cuts)
    halves = [_in_parts(wedges.log_mass, half[:, :-1], half[:, 1:]) for half in (rays, -rays)]
    log_mass = np.concatenate(halves)
    if log_mass.max() == -np.inf:
        raise ValueError(
            "The reference is so narrow that its models all point the same way, to rounding "
            "error. Widen it, or use a Finite reference."
        )
    models = WedgeSet(law, cuts)
    return RiskProfile(
        tie_minimisers(np.minimum(risks, 1)), log_mass, models_id=models.name
    ), models


@part("wedges")
@dataclass
class WedgeSet(ModelSet):
    """The plane under a law, as a set whose entries are wedges."""

    law: LinearLaw
    cuts: Array

    @property
    def name(self) -> str:
        return type(self.law).__name__ + fingerprint(self.cuts, self.law.mean, self.law.factor)

    @cached_property
    def _wedges(self) -> Wedges:
        return _geometry(self.law)

    def average(self, weights: Array, design: Design, share: Callable[[Array], Array]) -> Array:
        """Only the sign of a score is constant on a wedge, so `share` must see no more."""
        slopes, upward, is_zero = _boundaries(design.dense())
        # A row's score is positive on the arc from its line to that line's mirror image.
        arc = np.diff(self._mass_before(weights, slopes), axis=1)[:, 0]
        below, tied, above = share(np.array([[[-1.0, 0.0, 1.0]]])).ravel()
        positive = np.where(upward, arc, 1 - arc)
        return np.where(is_zero, tied, below + (above - below) * positive)[None]

    def mean(self, weights: Array) -> Array:
        some = np.flatnonzero(weights)
        means = _in_parts(lambda few: self._wedges.mean(*self._edges(few)), some)
        return (means @ weights[some])[None, : self.law.size]

    def draw(self, weights: Array, n: int, rng: np.random.Generator) -> Array:
        chosen = rng.choice(len(weights), n, p=weights)
        models = _in_parts(lambda few: self._wedges.draw(*self._edges(few), rng), chosen)
        return models.T[:, None, : self.law.size]

    def voters(self, weights: Array, design: Design) -> tuple[Array, Array]:
        rows = design.dense()
        slopes = _cut(_boundaries(rows)[0], rows, np.empty(0))[0]
        masses = np.diff(self._mass_before(weights[None], slopes)).ravel()
        rays = directions(slopes)
        middles = rays[:, :-1] + rays[:, 1:]
        models = np.hstack([middles, -middles]).T[:, None, : self.law.size]
        return models[masses > 0], masses[masses > 0]

    def losses(self, weights: Array, risk: LinearRisk) -> Array:
        return np.abs(self.average(weights[None], risk.design, vote_shares)[0, 0] - risk.targets)

    def reweighted(
        self,
        log_weights: Array,
        risk: LinearRisk,
        costs: Array,
        functions: Sequence[Callable[[Array], Array]],
    ) -> Reweighted:
        """Each row's line is a cut, so its two arcs are sums of wedges, precise however small."""
        slopes, upward, is_zero = _boundaries(risk.design.dense())
        cut = self.cuts[1:-1].searchsorted(slopes, side="right")
        with np.errstate(invalid="ignore"):  # a row may have moved up onto a cut
            low, high = self.cuts[cut], self.cuts[cut + 1]
            cut += (slopes == high) | (high - slopes < slopes - low)
        halves = np.pad(log_weights.reshape(2, -1), [(0, 0), (1, 1)], constant_values=-np.inf)
        before = np.logaddexp.accumulate(halves, axis=1)[:, cut]
        after = np.logaddexp.accumulate(halves[:, ::-1], axis=1)[:, ::-1][:, cut + 1]
        log_odds = np.subtract(*np.logaddexp(after, before[::-1])) * np.where(upward, 1, -1)
        log_odds += costs * (1 - 2 * risk.targets)
        positive = np.where(is_zero, 0.5, special.expit(log_odds))
        ends = [function(np.array([[[-1.0, 1.0]]])).ravel() for function in functions]
        means = [(below + (above - below) * positive)[None] for below, above in ends]
        return means, np.abs(positive - risk.targets), np.full(len(costs), np.inf)

    def log_density(self, weights: Array, models: Array) -> Array:
        """Within a wedge, the measure is the law times a constant."""
        first = models[:, 0, 0] + 0.0  # never -0.0
        second = models[:, 0, 1] if self.law.size == 2 else np.zeros(len(first))
        with np.errstate(all="ignore"):
            index = self.cuts[1:-1].searchsorted(second / first, side="right")
            wedges, of_model = np.unique(
                index + (first < 0) * (len(self.cuts) - 1), return_inverse=True
            )
            log_mass = _in_parts(self._wedges.log_mass, *self._edges(wedges))
            factors = np.where(weights[wedges] > 0, np.log(weights[wedges]) - log_mass, -np.inf)
        return factors[of_model] + self.law.log_density_of_models(models)

    def _edges(self, wedges: Array) -> tuple[Array, Array]:
        """Return the first and the last direction of the wedges, each of shape (2, n)."""
        half, index = np.divmod(wedges, len(self.cuts) - 1)
        sign = 1 - 2 * half
        return sign * directions(self.cuts[index]), sign * directions(self.cuts[index + 1])

    def _mass_before(self, weights: Array, slopes: Array) -> Array:
        """Return the mass up to both halves of each line, of shape (n_weights, 2, n_slopes)."""
        index = np.searchsorted(self.cuts[1:-1], slopes, side="right")
        rays = directions(np.stack([self.cuts[index], self.cuts[index + 1], slopes]))
        rays = np.concatenate([rays, -rays], axis=2).swapaxes(0, 1)
        share = _in_parts(self._wedges.share_before, *rays).reshape(2, -1)
        wedge = np.stack([index, index + len(self.cuts) - 1])
        totals = np.zeros((len(weights), weights.shape[1] + 1))
        weights.cumsum(axis=1, out=totals[:, 1:])
        return totals.take(wedge, 1) + weights.take(wedge, 1) * share


def _geometry(law: LinearLaw) -> Wedges:
    if law.size == 1:  # a second coefficient that no row sees
        if isinstance(law, Box):
            law = Box(np.r_[law.low, -law.factor], np.r_[law.high, law.factor])
        else:
            law = Normal(np.r_[law.mean, 0.0], law.factor.ravel().repeat(2))
    return BoxWedges(law) if isinstance(law, Box) else NormalWedges(law)


def _boundaries(design: Array) -> tuple[Array, Array, Array]:
    """Return each row's slope, whether its score is positive above it, and whether the row is 0."""
    x = design[:, 0]
    y = design[:, 1] + 0.0 if design.shape[1] == 2 else np.zeros(len(x))  # never -0.0
    is_zero = (x == 0) & (y == 0)
    with np.errstate(divide="ignore", over="ignore"):
        return -x / np.where(is_zero, 1.0, y), y >= 0, is_zero


def _cut(slopes: Array, design: Array, law_cuts: Array) -> tuple[Array, Array, Array]:
    """Return the distinct cuts, the order of the rows, and how many come before each wedge."""
    # Beside a constant column distinct rows are never collinear, however close, as timestamps are.
    is_affine = any((column == column[0]).all() for column in design.T)
    fixed = np.concatenate([_AXES, law_cuts])
    every_slope = np.concatenate([slopes, fixed])
    order = every_slope.argsort()
    ordered = every_slope[order]
    lowered = ordered * (1 - np.copysign(0 if is_affine else _SAME_SLOPE, ordered))
    firsts = np.flatnonzero(lowered[1:] > ordered[:-1]) + 1
    cuts = np.concatenate([ordered[:1], ordered[firsts]])
    # The law's cuts stay where they are, and a row that is close to one moves onto it.
    cuts[cuts.searchsorted(fixed, side="right") - 1] = fixed
    is_row = order < len(slopes)
    return cuts, order[is_row], firsts - np.flatnonzero(~is_row).searchsorted(firsts)


@kernel
def _count_errors(weights: Array, wrong_below: Array, order: Array, passed: Array) -> Array:
    """Return the weight of the misclassified rows in each wedge, for both half-planes.

    Nothing is subtracted and the sums are compensated, so that equal sums give equal risks.
    """
    n = len(order)
    errors, sums = np.zeros((2, len(passed))), np.zeros(n + 1)
    for half in range(2):
        for forward in (True, False):
            total = lost = 0.0
            for k in range(n):
                row = order[k if forward else n - 1 - k]
                term = weights[row] * ((wrong_below[row] != forward) != half)
                new = total + term
                lost += min(total, term) - (new - max(total, term))
                total = new
                sums[k + 1] = total + lost
            for wedge, count in enumerate(passed):
                errors[half, wedge] += sums[count if forward else n - count]
    return errors


def _in_parts(function: Callable[..., Array], *arrays: Array) -> Array:
    """Apply a function along the last axis, in bounded memory."""
    parts = [
        function(*(np.ascontiguousarray(array[..., some]) for array in arrays))
        for some in slices(arrays[0].shape[-1], _WEDGES_AT_A_TIME)
    ]
    return np.concatenate(parts, axis=-1)
