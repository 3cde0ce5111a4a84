"""The objective of a normal law, in nats: R(P)/λ plus its divergence from a normal reference.

A *state* is an array of shape (n_laws, n_blocks + 1, size): the means of each block, and then the
logarithms of the standard deviations, which the blocks share. It is written in axes along which the
reference is standard normal and the law's coordinates are independent.
"""

import numpy as np

from ..._models.design import Design
from ..._models.laws import Normal
from ..._models.losses import Loss
from ..._models.risk import LinearRisk, Risk, check_magnitude
from ..._models.sets import NormalModels
from ..._support.pieces import gram, slices
from ..._support.typing import Array
from ..._support.workers import Workers

_SCORES_AT_A_TIME = 1 << 15  # of one law; they stay in the cache
_MAX_ROTATED = 1000
_SHAPE_WORK, _SHAPE_ROUNDS = 2e8, 8
_FLATTEST = 1e-9  # the least variance of an axis, as a share of the mean


def admits_normal(risk: Risk, law: object) -> bool:
    return isinstance(law, Normal) and bool(risk.on_rows and risk.on_rows.loss.has_slopes)


class Objective:
    """Each row of `shares` weighs the rows for one law. `reverse` takes D(Q‖P) for D(P‖Q)."""

    def __init__(
        self, risk: LinearRisk, law: Normal, shares: Array, threads: Workers, *, reverse: bool
    ) -> None:
        self.risk, self.shares, self.threads, self.reverse = risk, shares, threads, reverse
        self.factor, self.centre, self.spreads = law.factor, law.centre, None
        design = risk.design.times(self.factor)
        n_rows, size = design.shape
        self.reaches: Array | float = 1.0
        axes = None
        if risk.start is not None:
            self.start = law.to_points(risk.start)
            self.curvatures = risk.loss.curvatures(risk.targets, risk.design.scores(risk.start))
            # The curvature is known, so the means may take whole Newton steps.
            self.reaches = np.repeat([np.inf] * risk.n_blocks + [1.0], size)
            if design.is_dense and size <= _MAX_ROTATED:
                hessian = gram(design.dense().T * np.sqrt(shares[0] * self.curvatures))
                axes = np.linalg.eigh(hessian)[1]
                self.start = self.start @ axes
        elif design.is_dense and size <= min(n_rows, _MAX_ROTATED):
            axes, self.spreads = _principal_axes(design.dense(), shares[0])
        if axes is not None:
            self.factor = self.factor[:, None] * axes if law.factor.ndim == 1 else law.factor @ axes
            design, self.centre = design.times(axes), self.centre @ axes
        # A piece's gradient must cost less to add up than to compute.
        step = max(_SCORES_AT_A_TIME // risk.n_blocks, size)
        pieces = [(rows, design[rows]) for rows in slices(n_rows, step)]
        self.pieces = [(rows, piece, piece.squared()) for rows, piece in pieces]
        # The risk is then blind to the state's length, and the best length has a closed form.
        self.is_scale_free = risk.loss.is_scale_free and not (reverse or self.centre.any())

    def starts(self, lam: float) -> list[Array]:
        """Return states from which to start at a large λ, or at any if the risk has a start."""
        state = np.zeros((len(self.shares), self.risk.n_blocks + 1, len(self.centre)))
        state[:, :-1] = self.centre
        if self.risk.start is not None:
            return [self._best_of(lam, state, self._around_start(lam))]
        if not self.risk.loss.is_scale_free:
            moments = self._moments(self.shares)
            check_magnitude(np.max(moments) ** 0.5)
            state[:, -1] = -0.5 * np.log1p(moments / lam)
        elif self.spreads is not None:
            # A label may depend on a direction in which the rows hardly vary.
            whitened = state.copy()
            whitened[:, -1] = np.log(self.spreads.min() / self.spreads)
            return [state, whitened]
        return [state]

    def _moments(self, weights: Array) -> Array:
        return np.sum([sq.weighted_sums(weights[:, rows]) for rows, _, sq in self.pieces], axis=0)

    def _around_start(self, lam: float) -> Array:
        """Return Laplace's approximation. Rows at which the loss is flat have no say in it."""
        logs = -0.5 * np.log1p(self._moments(self.shares * self.curvatures) / lam)
        return np.concatenate([np.tile(self.start, (len(logs), 1, 1)), logs[:, None]], axis=1)

    def _best_of(self, lam: float, reference: Array, well: Array) -> Array:
        """At a large λ, a bounded loss cannot hold the posterior in a well."""
        laws = np.arange(len(well))
        values = [
            self(self.risk.loss, lam, s.reshape(len(s), -1), laws)[0] for s in (reference, well)
        ]
        return np.where((values[0] < values[1])[:, None, None], reference, well)

    def __call__(
        self, loss: Loss, lam: float, flat: Array, laws: Array
    ) -> tuple[Array, Array, Array]:
        """Return the values at flattened states, their gradients, and preconditioners."""
        state = flat.reshape(len(flat), self.risk.n_blocks + 1, -1)
        means, variances = np.ascontiguousarray(state[:, :-1]), np.exp(2 * state[:, -1])

        def of_piece(piece: tuple[slice, Design, Design]) -> tuple[Array, Array, Array]:
            rows, design, squared = piece
            costs = self.shares[laws, rows] / lam
            deviations = np.sqrt(np.maximum(squared.scores(variances), 1e-200))  # of zero rows too
            scores = design.scores(means).swapaxes(0, 1)
            losses, by_scores, by_deviations = loss.under_normal(
                self.risk.targets[rows], scores, deviations
            )
            return (
                np.vecdot(losses, costs),
                design.weighted_sums(by_scores.swapaxes(0, 1) * costs[:, None]),
                squared.weighted_sums(by_deviations * costs / deviations),
            )

        values, gradients = self._divergence(means, variances, state[:, -1])
        for risks, by_means, by_variances in self.threads.run(of_piece, self.pieces):
            values += risks
            gradients[:, :-1] += by_means
            gradients[:, -1] += by_variances * variances
        scales = np.empty_like(state)  # the inverse of the Fisher information
        scales[:, :-1], scales[:, -1] = variances[:, None], 0.5 / self.risk.n_blocks
        return values, gradients.reshape(flat.shape), scales.reshape(flat.shape)

    def _divergence(self, means: Array, variances: Array, logs: Array) -> tuple[Array, Array]:
        n_laws, n_blocks, size = means.shape
        offsets, gradients = means - self.centre, np.empty((n_laws, n_blocks + 1, size))
        squares = np.einsum("lbs,lbs->ls", offsets, offsets)
        entropies = n_blocks * logs.sum(axis=1)
        if self.reverse:
            ratios = (squares + n_blocks) / variances
            gradients[:, :-1], gradients[:, -1] = offsets / variances[:, None], n_blocks - ratios
            return (ratios.sum(axis=1) - n_blocks * size) / 2 + entropies, gradients
        moments = (squares / n_blocks + variances).mean(axis=1)
        pulls = 1 / moments[:, None] if self.is_scale_free else np.ones((n_laws, 1))
        gradients[:, :-1] = offsets * pulls[:, None]
        gradients[:, -1] = n_blocks * (variances * pulls - 1)
        excess = np.log(moments) if self.is_scale_free else moments - 1
        return n_blocks * size * excess / 2 - entropies, gradients

    def rescaled(self, state: Array) -> Array:
        """Return the state at the length that the objective assumes."""
        if not self.is_scale_free:
            return state
        moments = np.mean(state[:, :-1] ** 2, axis=(1, 2)) + np.exp(2 * state[:, -1]).mean(axis=1)
        lengths = np.sqrt(moments)[:, None, None]
        return np.concatenate([state[:, :-1] / lengths, state[:, -1:] - np.log(lengths)], axis=1)

    def divergences(self, state: Array) -> tuple[float, float]:
        """Return D(P‖Q) and D(Q‖P) for one law's state."""
        return divergences(state[:-1] - self.centre, state[-1])

    def models(self, state: Array) -> NormalModels:
        """Return one law's state in the units of the design matrix."""
        means = state[:-1] * self.factor if self.factor.ndim == 1 else state[:-1] @ self.factor.T
        return NormalModels(means, self.factor * np.exp(state[-1]))


@np.errstate(over="ignore")
def divergences(offsets: Array, logs: Array) -> tuple[float, float]:
    """Return D(P‖Q) and D(Q‖P) from P's means and log deviations, where Q is standard normal."""
    forward = (offsets**2 + np.expm1(2 * logs)) / 2 - logs
    backward = (offsets**2 * np.exp(-2 * logs) + np.expm1(-2 * logs)) / 2 + logs
    return float(forward.sum()), float(backward.sum())


def _principal_axes(rows: Array, shares: Array) -> tuple[Array, Array]:
    """Return the axes of the rows' directions, and their spreads along them.

    Each round gives the rows equal lengths in the metric of the last. That leads to Tyler's
    estimate of shape, which wild rows hardly move.
    """
    size, whitened = rows.shape[1], rows
    n_rounds = int(np.clip(_SHAPE_WORK / (rows.size * size), 1, _SHAPE_ROUNDS))
    for remaining in reversed(range(n_rounds)):
        lengths = np.maximum(np.vecdot(whitened, whitened), 1e-300)
        variances, axes = np.linalg.eigh(gram(rows.T * np.sqrt(shares / lengths)))
        spreads = np.sqrt(np.maximum(variances / (variances.mean() or 1), _FLATTEST))
        if remaining:
            whitened = rows @ (axes * (spreads.min() / spreads))
    return axes, spreads
