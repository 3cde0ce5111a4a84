"""The quantiles of a univariate scipy law, as a function of the normal score, far into its tails.

A posterior may lie where its reference has a mass of 1e-100. Many of scipy's quantile functions
work with 1 - p or search a bounded range, and beyond p = 1e-16 they return infinity or any number.
The densities stay right. So a continuous law's quantiles are used as far as its distribution
function confirms them, and its density is integrated from there on. A discrete law is enumerated.

Arrays have the law's coordinates on their last axis: one, unless its parameters are vectors.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from scipy import interpolate, special

from .._support.typing import Array

#: The largest normal score: a tail of 5e-198, whose density is still far from underflow.
REACH = 30.0
_PROBES = np.arange(1.0, REACH + 1)
_CONFIRMED = 1e-9  # the relative error of a tail's mass at which a quantile is no longer used
_JOINED = 1e-4  # and that at which the density is taken to disagree with the last good quantile
_HUGE = 1e100  # a risk can still square such a coefficient
_DEPTH = REACH**2 / 2 + 40  # in nats; what lies deeper adds nothing to the tail at REACH
_N_PANELS = 600
_NODES, _WEIGHTS = special.roots_sh_legendre(6)
_MAX_ATOMS = 1 << 21

type Function = Callable[[Array], Array]


@contextmanager
def _quietly() -> Iterator[None]:
    """scipy warns of lost digits far out, where each of its answers is checked or replaced."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


class ContinuousQuantiles:
    def __init__(self, law: Any) -> None:
        # scipy's frozen distributions and its random variables name their functions differently.
        names = ("ppf", "isf", "sf") if hasattr(law, "ppf") else ("icdf", "iccdf", "ccdf")
        from_below, from_above, mass_above = (getattr(law, name) for name in names)
        low, high = law.support()
        with _quietly():
            self._lower = _Tail(-1, from_below, law.cdf, law.logpdf, low)
            self._upper = _Tail(1, from_above, mass_above, law.logpdf, high)
        #: The least and the greatest value, where the law goes on but cannot be computed.
        self.limits = np.stack([self._lower.limit, self._upper.limit])

    def __call__(self, scores: Array) -> Array:
        with _quietly():
            below, above = self._lower(-scores), self._upper(scores)
        return np.where(scores < 0, below, above)


class _Tail:
    """One half of a continuous law: below its median if `side` is -1, and above it if 1."""

    def __init__(
        self, side: int, quantile: Function, mass: Function, log_density: Function, end: Array
    ) -> None:
        self.side, self.quantile, self.log_density = side, quantile, log_density
        median = np.atleast_1d(quantile(np.array([0.5])))
        self.end = np.broadcast_to(end, median.shape).astype(float)
        # Panels are laid out in u, the logarithm of the distance from the median or from a finite
        # end. With its sign, u grows outwards, and a power law's mass falls exponentially in it.
        self.sign = np.where(np.isinf(self.end), 1, -1)
        self.origin = np.where(np.isinf(self.end), median, self.end)
        self.trusted, self.last = self._confirm(mass, median)
        self.tables = self._continue() if (self.trusted < REACH).any() else {}
        furthest = self(np.full((1, len(median)), REACH - 1e-9))[0]  # a solver's REACH rounds
        self.limit = np.where(np.isinf(self.end), furthest, side * np.inf)

    def __call__(self, scores: Array) -> Array:
        is_far = scores > self.trusted
        # scipy skips NaN, and may need a millisecond for any other quantile.
        tails = np.where(is_far | (scores < 0), np.nan, special.ndtr(-scores))
        values = np.where(is_far, self.last, self.quantile(tails))
        if self.tables and is_far.any():
            shape = (-1, len(self.end))
            scores, u = scores.reshape(shape), np.full(scores.shape, np.nan).reshape(shape)
            for j, table in self.tables.items():
                if (rows := is_far.reshape(shape)[:, j]).any():
                    u[rows, j] = table(np.minimum(scores[rows, j], min(table.x[-1], REACH)))
            far = self._values(u).reshape(values.shape)
            values = np.where(np.isnan(far), values, far)
        # A risk such as -log θ may be infinite at the end itself, which has no mass.
        inside = np.nextafter(self.end, -self.side * np.inf)
        return np.minimum(values, inside) if self.side > 0 else np.maximum(values, inside)

    def _values(self, u: Array) -> Array:
        return self.origin + self.side * self.sign * np.exp(self.sign * u)

    def _confirm(self, mass: Function, median: Array) -> tuple[Array, Array]:
        """Return the score up to which every probed quantile is right, and the quantile there."""
        trusted, last, is_good = np.zeros(len(median)), median, np.ones(len(median), bool)
        with suppress(ArithmeticError, RuntimeError, TypeError, ValueError):  # scipy gave up
            for score in _PROBES:
                tail = special.ndtr(-np.where(is_good, score, 0))
                found = self.quantile(tail)
                rounding = 4 * self.side * np.spacing(np.abs(found))
                outer, inner = mass(np.stack([found + rounding, found - rounding])) / tail
                is_good &= (outer < 1 + _CONFIRMED) & (inner > 1 - _CONFIRMED)
                # Only at a finite end may the mass jump; elsewhere scipy has cut the tail off.
                is_good &= np.isfinite(self.end) | ((outer > 0.5) & (abs(found - median) < _HUGE))
                if not is_good.any():
                    break
                trusted, last = np.where(is_good, score, trusted), np.where(is_good, found, last)
        return trusted, last

    def _log_height(self, u: Array) -> Array:
        """Return the logarithm of the density of u."""
        return np.nan_to_num(self.log_density(self._values(u)) + self.sign * u, nan=-np.inf)

    def _panels(self) -> Array:
        """Return edges from the last good quantile outwards, about one nat of density apart."""
        start = self.sign * np.log(np.abs(self.last - self.origin))
        nearest = np.maximum(1e4 * np.spacing(np.abs(self.origin)), 1e-300)
        stop = self.sign * np.log(np.where(self.sign > 0, _HUGE, nearest))
        # One pass finds how far the tail runs, on any scale, and the next looks at it closely.
        for steps in (np.r_[0, np.geomspace(1e-9, 1, 100)], np.linspace(0, 1, _N_PANELS)):
            u = start + steps[:, None] * np.maximum(stop - start, 0)
            heights = self._log_height(u)
            is_in = np.logical_and.accumulate(heights > -_DEPTH)
            stop = np.where(is_in, stop, u).min(axis=0)
        lengths = np.where(is_in[1:], np.hypot(np.diff(heights, axis=0), np.diff(u, axis=0)), 0)
        # The root makes the panels finer at the start, where the quantiles bend the most.
        along = np.sqrt(np.r_[np.zeros((1, len(start))), lengths.cumsum(axis=0)])
        edges = [
            np.interp(np.linspace(0, each[-1], _N_PANELS), each[:n], column[:n])
            for each, column, n in zip(along.T, u.T, np.maximum(is_in.sum(axis=0), 1), strict=True)
        ]
        return np.transpose(edges)

    def _continue(self) -> dict[int, Any]:
        """Return u as a function of the score, for the coordinates whose density can be used."""
        edges = self._panels()
        widths, heights = np.diff(edges, axis=0), self._log_height(edges)
        inner = [self._log_height(edges[:-1] + widths * node) for node in _NODES]
        masses = special.logsumexp(inner, 0, _WEIGHTS[:, None, None]) + np.log(widths)
        # Past the last edge, the density is taken to go on falling as it has on average.
        rest = heights[-1] - np.log((heights[0] - heights[-1]) / (edges[-1] - edges[0]))
        tails = np.logaddexp.accumulate(np.r_[masses, [rest]][::-1])[::-1]
        scores = -special.ndtri_exp(tails)
        slopes = np.exp(-(scores**2 + np.log(2 * np.pi)) / 2 - heights)
        is_used = np.abs(tails[0] - special.log_ndtr(-self.trusted)) < _JOINED
        is_used &= (self.trusted < REACH) & (np.diff(scores, axis=0) > 0).all(axis=0)
        return {
            int(j): interpolate.CubicHermiteSpline(scores[:, j], edges[:, j], slopes[:, j])
            for j in np.flatnonzero(is_used & np.isfinite(slopes).all(axis=0))
        }


class DiscreteQuantiles:
    """The quantiles of given atoms, which are sorted along the first axis."""

    def __init__(self, atoms: Array, log_mass: Array, support: Array) -> None:
        self._atoms = atoms
        log_mass = log_mass - special.logsumexp(log_mass, axis=0)
        below = np.logaddexp.accumulate(log_mass)[:-1]
        above = np.logaddexp.accumulate(log_mass[::-1])[-2::-1]
        scores = special.ndtri_exp(np.minimum(below, above))
        self._steps = np.where(below < above, scores, -scores).T.copy()
        ends = self(np.full((2, atoms.shape[1]), [[-REACH], [REACH]]))
        #: The least and the greatest value, where the law goes on beyond them.
        self.limits = np.where(ends == support, [[-np.inf], [np.inf]], ends)

    def __call__(self, scores: Array) -> Array:
        columns = scores.clip(-REACH, REACH).reshape(-1, len(self._steps)).T
        found = [steps.searchsorted(each) for steps, each in zip(self._steps, columns, strict=True)]
        return np.take_along_axis(self._atoms, np.transpose(found), 0).reshape(scores.shape)


def quantiles_of(law: Any, median: Array, name: str) -> ContinuousQuantiles | DiscreteQuantiles:
    with _quietly():
        if not _is_discrete(law, median):
            return ContinuousQuantiles(law)
        support = np.reshape(np.broadcast_arrays(*law.support(), median)[:2], (2, -1))
        family = getattr(law, "dist", law)
        if hasattr(family, "xk"):  # rv_discrete(values=...)
            atoms = family.xk[:, None] + (support[0] - family.xk[0])
            return DiscreteQuantiles(atoms, np.log(family.pk)[:, None] + 0 * atoms, support)
        if family is not law:  # a shift would round the integers, at which alone there is mass
            shapes = {key: value for key, value in law.kwds.items() if key != "loc"}
            law = family(*law.args[: family.numargs], **shapes)
        centre = np.broadcast_to(law.median(), np.atleast_1d(median).shape)
        steps, log_mass = _enumerate(law, centre, name)
        return DiscreteQuantiles(median + steps, log_mass, support)


def _is_discrete(law: Any, median: Array) -> bool:
    if not hasattr(law, "pmf") or not hasattr(law, "logpdf"):
        return hasattr(law, "pmf")
    # scipy's random variables have both. An atom's density is infinite.
    return bool(np.all(law.logpdf(median) == np.inf) and np.all(law.pmf(median)))


def _enumerate(law: Any, centre: Array, name: str) -> tuple[Array, Array]:
    """Return the steps from the centre that reach all but a negligible mass, and their masses."""
    width = 16
    while True:
        steps = np.arange(-width, width + 1.0)[:, None]
        log_mass = np.nan_to_num(law.logpmf(centre + steps), nan=-np.inf, neginf=-np.inf)
        is_whole = abs(special.logsumexp(log_mass, axis=0)).max() < 1e-6
        is_last = 4 * log_mass.size > _MAX_ATOMS
        if is_whole and (is_last or log_mass[[0, -1]].max() < -_DEPTH):
            return steps, log_mass
        if is_last:
            raise ValueError(
                f"The reference {name} spreads over more than {len(steps):,} integers, which are "
                "too many to enumerate. Use a continuous law."
            )
        width *= 4
