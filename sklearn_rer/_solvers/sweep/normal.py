"""Wedges under a normal law.

Whitened, the law has its mean at a distance ρ from the origin. With s = ρ cos ψ, the angle ψ from
the mean has the density exp(-ρ² sin²ψ / 2) J₁(s) / 2π, where Jₖ(s) = ∫₀^∞ rᵏ exp(-(r - s)²/2) dr.
Owen's T integrates that, but cancels on thin wedges and underflows in the tails. Gauss-Legendre
panels that double in width away from a wedge's denser edge reach rounding error on both.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from ..._models.laws import LinearLaw
from ..._support.typing import Array
from .wedges import Wedges, cross, directions

_RULES = special.roots_sh_legendre(3), special.roots_sh_legendre(14)
_THIN = 0.02  # in units of the density's own scale: below it the short rule is as good
_FAR = 12.0  # below -_FAR the closed forms of J cancel, and their series take over
_MAX_DISTANCE = 1e150  # its square is finite


class NormalWedges(Wedges):
    def __init__(self, law: LinearLaw) -> None:
        self.law = law
        self.spreads = law.factor if law.factor.ndim == 1 else law.factor.diagonal()
        with np.errstate(over="ignore"):
            self.rho = float(np.hypot(*law.centre))
            # On each side of the mean's line the density is monotone.
            self.cuts = law.mean[1:] / law.mean[0] if law.mean[0] else np.empty(0)
        if self.rho > _MAX_DISTANCE:
            raise ValueError(
                f"The reference's mean is over {_MAX_DISTANCE:g} standard deviations from zero. "
                "Use a larger cov, or a Finite reference."
            )
        # The cut itself stands for the mean's direction, so that its angle is exactly 0.
        self.axis = np.array([[0.0], [np.copysign(1, law.mean[1])]])
        if law.mean[0]:
            self.axis = np.sign(law.mean[0]) * directions(self.cuts)

    def log_mass(self, start: Array, end: Array) -> Array:
        with np.errstate(divide="ignore"):
            if not self.rho:
                return np.log(np.arctan2(*self._sin_cos(start, end)) / (2 * np.pi))
            psi, width, _ = self._angles(start, end)
            mass = self._integrate(psi, width, lambda wedge, turn: self._height(psi[wedge], turn))
            return np.log(mass / (2 * np.pi)) - self._drop(np.zeros(1), psi)

    def mean(self, start: Array, end: Array) -> Array:
        psi, width, backward = self._angles(start, end)

        def moments(wedge: Array, turn: Array) -> Array:
            factors = np.sin([width[wedge] - turn, turn]) * self._height(psi[wedge], turn, 2)
            return np.stack([self._height(psi[wedge], turn), *factors])

        mass, *factors = self._integrate(psi, width, moments)
        return self._combine(start, end, backward, factors / mass)

    def draw(self, start: Array, end: Array, rng: np.random.Generator) -> Array:
        psi, width, backward = self._angles(start, end)
        turn = self._draw_turns(psi, width, rng)
        length = _draw_lengths(self.rho * np.cos(psi + turn), rng)
        return self._combine(start, end, backward, length * np.sin([width - turn, turn]))

    def _whiten(self, rays: Array) -> tuple[Array, Array]:
        """Return the whitened rays as unit vectors, and their lengths."""
        points = self.law.to_points(rays.T).T
        lengths = np.hypot(*points)
        return points / lengths, lengths

    def _sin_cos(self, first: Array, second: Array) -> tuple[Array, Array]:
        """Return the sine and the cosine of the whitened, unsigned angle between rays."""
        (u, u_length), (v, v_length) = self._whiten(first), self._whiten(second)
        # The cross product is taken before the whitening, which would blur a thin wedge.
        sin = np.abs(cross(first, second)) / (self.spreads[0] * u_length)
        return sin / (self.spreads[1] * v_length), u[0] * v[0] + u[1] * v[1]

    def _angles(self, start: Array, end: Array) -> tuple[Array, Array, Array]:
        """Return ψ at each wedge's denser edge, its width, and whether that edge is its end."""
        backward = cross(self.axis, start) + cross(self.axis, end) < 0
        psi = np.arctan2(*self._sin_cos(self.axis, np.where(backward, end, start)))
        return psi, np.arctan2(*self._sin_cos(start, end)), backward

    def _combine(self, start: Array, end: Array, backward: Array, factors: Array) -> Array:
        """Build models from the denser edge and the other: unlike a rotation, that stays inside."""
        first, second = np.where(backward, factors[::-1], factors) / self._sin_cos(start, end)[0]
        return first * (start / self._whiten(start)[1]) + second * (end / self._whiten(end)[1])

    def _drop(self, psi: Array, turn: Array) -> Array:
        """Return how far the density's exponent falls from ψ to ψ + turn, with no cancellation."""
        turn = np.minimum(turn, np.maximum(np.pi / 2 - psi, 0))
        return self.rho**2 / 2 * np.sin(turn) * np.sin(2 * psi + turn)

    def _height(self, psi: Array, turn: Array, power: int = 1) -> Array:
        """Return the density at ψ + turn, but for its exponential factor at ψ."""
        return _scaled_j(power, self.rho * np.cos(psi + turn)) * np.exp(-self._drop(psi, turn))

    def _panels(self, psi: Array, width: Array) -> tuple[Array, Array, Array]:
        """Return each wedge's number of panels, the width of its first, and whether it is thin."""
        along, across = self.rho * np.cos(psi), self.rho * np.sin(psi)
        rate = 1 + np.maximum(along, 0) * (1 + across) + across / (1 + np.abs(along))
        enough = np.minimum(width, 127 / rate)
        width = np.where(self._drop(psi, enough) > 60, enough, width)
        counts = np.log2(1 + width * rate).astype(int) + 1
        return counts, width / (2.0**counts - 1), width * rate < _THIN

    def _integrate(
        self, psi: Array, width: Array, function: Callable[[Array, Array], Array]
    ) -> Array:
        """Integrate a function of a wedge's index and of the turn from its denser edge."""
        counts, first_width, is_thin = self._panels(psi, width)
        total = None
        for some, (nodes, weights) in zip((is_thin, ~is_thin), _RULES, strict=True):
            for panel in range(counts[some].max(initial=1)):
                wedge = np.flatnonzero(some & (counts > panel))
                span = first_width[wedge] * 2.0**panel
                turn = span * (1 - 0.5**panel + nodes[:, None])
                part = span * (weights @ function(wedge, turn))
                total = np.zeros((*part.shape[:-1], len(psi))) if total is None else total
                total[..., wedge] += part
        return np.asarray(total)

    def _draw_turns(self, psi: Array, width: Array, rng: np.random.Generator) -> Array:
        """Draw by rejection, under the steps that the density has at the start of each panel."""
        counts, first_width, _ = self._panels(psi, width)
        panels = np.arange(counts.max())[:, None]
        spans = first_width * 2.0**panels
        starts = spans - first_width
        tops = self._height(psi, starts) * (panels < counts)
        below = (tops * 2.0**panels).cumsum(axis=0)

        def propose(wedge: Array) -> tuple[Array, Array]:
            panel = (below[:, wedge] < rng.random(len(wedge)) * below[-1, wedge]).sum(axis=0)
            turn = starts[panel, wedge] + rng.random(len(wedge)) * spans[panel, wedge]
            return turn, self._height(psi[wedge], turn) / tops[panel, wedge]

        return _by_rejection(propose, len(psi), rng)


def _draw_lengths(s: Array, rng: np.random.Generator) -> Array:
    """Draw r > 0 with a density ∝ r exp(-(r - s)²/2), under a normal law or else a gamma law."""
    mode = (np.abs(s) + np.hypot(s, 2)) / 2
    touch = 4 / (np.abs(s) + np.hypot(s, np.sqrt(8)))

    def propose(i: Array) -> tuple[Array, Array]:
        ahead = np.maximum(rng.normal(mode[i]), 0)
        behind = rng.gamma(2, touch[i] / 2)
        chances = ahead / mode[i] * np.exp(1 - ahead / mode[i])
        return (
            np.where(s[i] > 0, ahead, behind),
            np.where(s[i] > 0, chances, np.exp(-((behind - touch[i]) ** 2) / 2)),
        )

    return _by_rejection(propose, len(s), rng)


def _by_rejection(
    propose: Callable[[Array], tuple[Array, Array]], n: int, rng: np.random.Generator
) -> Array:
    values, pending = np.empty(n), np.arange(n)
    while len(pending):
        values[pending], chances = propose(pending)
        pending = pending[rng.random(len(pending)) > chances]
    return values


def _scaled_j(k: int, s: Array) -> Array:
    """Return Jₖ(s) for k = 1 or 2, without the factor exp(-s²/2) that it has for s < 0."""
    near = np.maximum(s, -_FAR)
    behind = np.sqrt(np.pi / 2) * special.erfcx(np.abs(near) / np.sqrt(2))
    bell = np.exp(-(np.maximum(near, 0) ** 2) / 2)
    j0 = np.where(s < 0, behind, np.sqrt(2 * np.pi) - bell * behind)
    j1 = bell + near * j0
    values = j1 if k == 1 else j0 + near * j1
    if (is_far := s < -_FAR).any():
        terms, inverse = np.arange(20), -1 / s[is_far]
        series = special.factorial(k + 2 * terms) / special.factorial(terms) * (-0.5) ** terms
        values[is_far] = np.polyval(series[::-1], inverse**2) * inverse ** (k + 1)
    return values
