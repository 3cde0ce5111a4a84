"""Wedges under a normal law.

Whitened, the law has its mean at a distance ρ from the origin. With s = ρ cos ψ, the angle ψ from
the mean has the density exp(-ρ² sin²ψ / 2) J₁(s) / 2π, where Jₖ(s) = ∫₀^∞ rᵏ exp(-(r - s)²/2) dr.
Owen's T integrates that, but cancels on thin wedges and underflows in the tails. Gauss-Legendre
panels that double in width away from a wedge's denser edge reach rounding error on both.
"""

import numpy as np
from scipy import special

from ..._models.laws import LinearLaw
from ..._support.typing import Array
from .wedges import Wedges, bisect, cross

_NODES, _WEIGHTS = special.roots_sh_legendre(12)
_FAR = 30.0  # below -_FAR the closed forms of J cancel, and their series take over


class NormalWedges(Wedges):
    def __init__(self, law: LinearLaw) -> None:
        self.law = law
        self.rho = float(np.hypot(*law.centre))
        self.determinant = (law.factor if law.factor.ndim == 1 else law.factor.diagonal()).prod()
        # On each side of the mean's line the density is monotone.
        self.cuts = law.mean[1:] / law.mean[0] if law.mean[0] else np.empty(0)

    def log_mass(self, start: Array, end: Array) -> Array:
        first, width = self._whiten(start, end)
        with np.errstate(divide="ignore"):
            if not self.rho:
                return np.log(width / (2 * np.pi))
            owner, _, peak, masses = self._nodes(first, width)
            return peak + np.log(np.bincount(owner, masses.sum(axis=1)))

    def mean(self, start: Array, end: Array) -> Array:
        first, width = self._whiten(start, end)
        owner, turns, _, masses = self._nodes(first, width)
        rays = _rotate(first[:, owner, None], turns)
        s = np.tensordot(self.law.centre, rays, 1)
        moments = (rays * masses * np.exp(_log_j(2, s) - _log_j(1, s))).sum(axis=2)
        totals = np.stack([np.bincount(owner, moment) for moment in moments])
        return self.law.to_models((totals / np.bincount(owner, masses.sum(axis=1))).T).T

    def draw_on_rays(self, rays: Array, rng: np.random.Generator) -> Array:
        units, _ = self._whiten(rays, rays)
        s = self.law.centre @ units
        low, span = (s - 10).clip(0), np.where(s < -4, -50 / s.clip(max=-4), 20.0)

        def share_below(step: Array) -> Array:
            r = low + step * span
            beyond = np.logaddexp(_log_j(1, s - r), np.log(r) + _log_j(0, s - r))
            return -np.expm1(beyond - _log_j(1, s))

        lengths = low + span * bisect(share_below, rng.random(len(s)))
        return self.law.to_models((lengths * units).T).T

    def _whiten(self, start: Array, end: Array) -> tuple[Array, Array]:
        """Return the first edge as a whitened unit vector, and the angle to the second."""
        u, v = self.law.to_points(start.T).T, self.law.to_points(end.T).T
        # The cross product is taken before the rotation, which would blur a thin wedge.
        width = np.arctan2(cross(start, end).clip(0) / self.determinant, (u * v).sum(axis=0))
        return u / np.hypot(*u), width

    def _log_density(self, rays: Array) -> Array:
        centre = self.law.centre
        along, across = np.tensordot(centre, rays, 1), cross(centre, rays)
        return _log_j(1, along) - across**2 / 2 - np.log(2 * np.pi)

    def _nodes(self, first: Array, width: Array) -> tuple[Array, Array, Array, Array]:
        """Return each panel's wedge and nodes, each wedge's log peak, and masses relative to it."""
        backward = cross(self.law.centre, _rotate(first, width / 2)) < 0
        densest = _rotate(first, width * backward)
        rate = (1 + self.rho) * (1 + np.abs(cross(self.law.centre, densest)))
        counts = np.log2(1 + width * rate).astype(int) + 1
        owner = np.repeat(np.arange(len(width)), counts)
        doubling = 2.0 ** (np.arange(len(owner)) - (counts.cumsum() - counts)[owner])[:, None]
        unit = (width / (2.0**counts - 1))[owner, None]
        offsets = unit * (doubling * (1 + _NODES) - 1)
        turns = np.where(backward[owner, None], width[owner, None] - offsets, offsets)
        peak = self._log_density(densest)
        heights = np.exp(
            self._log_density(_rotate(first[:, owner, None], turns)) - peak[owner, None]
        )
        return owner, turns, peak, heights * unit * doubling * _WEIGHTS


def _rotate(rays: Array, angles: Array) -> Array:
    cos, sin = np.cos(angles), np.sin(angles)
    return np.stack([cos * rays[0] - sin * rays[1], sin * rays[0] + cos * rays[1]])


def _log_j(k: int, s: Array) -> Array:
    """Return log Jₖ(s) for k up to 2. For s < 0 the factor exp(-s²/2) is kept apart."""
    near = s.clip(-_FAR)
    behind = np.sqrt(np.pi / 2) * special.erfcx(np.abs(near) / np.sqrt(2))
    bell = np.exp(-(near.clip(0) ** 2) / 2)
    j0 = np.where(s < 0, behind, np.sqrt(2 * np.pi) - bell * behind)
    j1 = bell + near * j0
    values = (j0, j1, j0 + near * j1)[k]
    far = -s[s < -_FAR]
    terms = np.arange(10)
    series = special.factorial(k + 2 * terms) / special.factorial(terms) * (-0.5) ** terms
    values[s < -_FAR] = np.polyval(series[::-1], far**-2) / far ** (k + 1)
    return np.log(values) - s.clip(max=0) ** 2 / 2
