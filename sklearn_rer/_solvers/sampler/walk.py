"""Moves for linear classifiers under a built-in loss: Metropolis along one axis at a time."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..._models.laws import Box, LinearLaw
from ..._models.risk import LinearRisk, check_magnitude
from ..._support.pieces import gram, product, row_pieces, slices
from ..._support.typing import Array
from ..._support.workers import Workers
from . import kernels
from .moves import Chains, Moves, mean_and_covariance
from .tuning import ROUGH_RATE, SEARCH_DRAWS_BESIDE_SWEEPS, SMOOTH_RATE, retuned

#: Each compiled loss, and what it costs a row.
_COMPILED_LOSSES: dict[str | None, tuple[int, float]] = {
    "zero_one": (kernels.ZERO_ONE, 1.0),
    "hinge": (kernels.HINGE, 3.0),
    "log_loss": (kernels.LOG_LOSS, 10.0),
}
_PROPOSAL_OVERHEAD = 400  # in rows
_WORK_PER_TASK = 5e8  # about 50 ms, so that Ctrl-C is heard
_TILE = 128, 1024  # models by rows: their scores stay in the cache
_LANES = 64  # rows that the processor takes at once; it takes any that are left over one by one
_MAX_POPULATION_AXES = 100  # above this, a population's covariance collapses without a sign
_MAX_DATA_AXES = 1500
_MAX_UNDONE = 0.25
_MAX_SHRINKING = 1000  # of a variance in one stage; cooling alone explains about 16


def is_compiled(risk: LinearRisk, law: object) -> bool:
    """Tell whether these moves serve. The general ones hold a covariance of all coefficients."""
    return risk.loss.kernel in _COMPILED_LOSSES and isinstance(law, LinearLaw)


class _Rows(NamedTuple):
    images: Array  # (size, n_rows)
    labels: Array
    weights: Array
    exact_weights: Array


class AxisWalk(Moves):
    """The axes are the population's principal ones, or in high dimension the data's."""

    max_chains, search_draws = 48, SEARCH_DRAWS_BESIDE_SWEEPS

    def __init__(self, risk: LinearRisk, law: LinearLaw, workers: Workers) -> None:
        self.law, self.n_blocks, self._workers = law, risk.n_blocks, workers
        self._loss, self._row_cost = _COMPILED_LOSSES[risk.loss.kernel]
        self._columns = _single_precision_columns(risk, law)
        # Not normalised: sums of whole weights are then exact, and equal risks stay equal.
        weights = risk.weights if np.ptp(risk.weights) else np.ones(len(risk.weights))
        self._total_weight = weights.sum()
        labels = risk.targets.astype(np.int32)
        self._every = _padded(_Rows(self._columns, labels, weights.astype(np.float32), weights))
        self._tied_risk = 0.0
        if self._loss == kernels.ZERO_ONE:  # the kernel calls a tie right; only zero rows tie
            tied = np.average(~self._columns.any(axis=0), weights=weights)
            self._tied_risk = tied * (1 - 1 / max(self.n_blocks, 2))
            if self.n_blocks == 1 and np.ptp(weights) == 0:
                self._loss = kernels.COUNT

        self._near, self._columns = self._every, self._every.images
        self._steps = np.full((self.n_blocks, law.size), min(2.0, law.reach / np.sqrt(law.size)))
        self._spreads = np.ones(law.size)
        self._rate = ROUGH_RATE if risk.loss.is_scale_free else SMOOTH_RATE
        self._deviations = 3.0
        self._covariances: list[Array] = []
        self._axes: Array | None = None
        if _MAX_POPULATION_AXES < law.size <= min(_MAX_DATA_AXES, len(weights)):
            self._turn_to(gram(self._columns))

    @property
    def cost(self) -> float:
        return max(self._sweep_cost(self._near), self._sweep_cost(self._every) / 16)

    def risks(self, points: Array) -> Array:
        coordinates, totals = self._to_axes(points).astype(np.float32), np.zeros(len(points))

        def evaluate(start: int) -> None:
            some = coordinates[start : start + step]
            for rows in tiles:
                scores = some.reshape(-1, self.law.size) @ rows.images
                scores = scores.reshape(len(some), self.n_blocks, -1)
                spare = np.empty((2, scores.shape[2]), np.float32)
                kernels.add_losses(self._loss, rows[1:], scores, spare, totals[start:])

        step = -(-_TILE[0] // self.n_blocks)
        starts = range(0, len(self._every.labels), _TILE[1])
        tiles = [_Rows(*(array[..., k : k + _TILE[1]] for array in self._every)) for k in starts]
        self._workers.run(evaluate, range(0, len(points), step))
        return self._to_risks(totals)

    def adapt(self, points: Array, weights: Array) -> None:
        if self.law.size <= _MAX_POPULATION_AXES:
            # What all classes share changes no score's rank.
            own = points - points.mean(axis=1, keepdims=True) if self.n_blocks > 1 else points
            covariances = [mean_and_covariance(block, weights)[1] for block in own.swapaxes(0, 1)]
            # Axes fitted to the chains' own starts would bias log Z, so they lag by a stage.
            self._covariances = [*self._covariances[-1:], np.mean(covariances, axis=0)]
            self._earlier = self._steps, self._spreads
            self._follow(self._covariances[0])
        self._near = self._every

    def catch_up(self) -> bool:
        if len(self._covariances) < 2 or not _has_collapsed(*self._covariances):
            return False
        del self._covariances[0]
        self._steps, self._spreads = self._earlier
        self._follow(self._covariances[0])
        return True

    def focus(self, points: Array) -> None:
        if self.n_blocks == 1 and self._loss <= kernels.ZERO_ONE:
            self._population = points[:: -(-len(points) // 128)]
            self._near = self._contested_rows(self._population[:, 0])

    def run(
        self, starts: Array, n_records: int, thin: int, *, beta: float, rng: np.random.Generator
    ) -> Chains:
        is_box = isinstance(self.law, Box)
        turned_box = self._axes if is_box and self._axes is not None else np.empty((0, 0))
        prior = (is_box, self.law.centre if is_box else self._to_axes(self.law.centre), turned_box)
        frames = [self._to_axes(starts), starts] if turned_box.size else [self._to_axes(starts)]
        positions = np.stack(frames, axis=1)
        states = rng.integers(2**64, size=(len(starts), 16), dtype=np.uint64)  # a cache line each
        accepted, undone = np.zeros(starts.shape, np.int64), np.zeros(len(starts), np.int64)
        records = np.empty((len(starts), n_records, *starts.shape[1:]))
        totals = np.empty((len(starts), n_records))
        steps = np.vstack([self._steps, np.full(self.law.size, 3.0)]) * self._spreads

        def advance(sweeps: tuple[int, int, int], some: slice) -> None:
            kernels.advance(
                self._loss,
                self._near,
                self._every,
                prior,
                beta / self._total_weight,
                steps,
                tuple(
                    array[some] for array in (positions, states, accepted, undone, records, totals)
                ),
                sweeps,
                (
                    self._scratch(self._near),
                    self._scratch(self._every),
                    np.empty_like(positions[0]),
                ),
            )

        n_sweeps, at_once = n_records * thin, max(2, int(_WORK_PER_TASK / self.cost))
        for first in range(0, n_sweeps, at_once):
            stop = min(first + at_once, n_sweeps)
            tasks = self._split(len(starts), (stop - first) * self.cost)
            self._workers.run(partial(advance, (first, stop, thin)), tasks)
        if undone.mean() > _MAX_UNDONE * max(n_records, n_sweeps / at_once):
            self._deviations *= 1.5  # the rows left out do matter, and the chains hardly moved
            self.focus(self._population)
            return self.run(starts, n_records, thin, beta=beta, rng=rng)
        lengths = retuned(self._steps, accepted.sum(axis=0), len(starts) * n_sweeps, self._rate)
        self._steps = lengths.clip(1e-12 / self._spreads, 4 / self._spreads)
        if self._axes is not None:
            records = (records.reshape(-1, self.law.size) @ self._axes).reshape(records.shape)
        return Chains(records, self._to_risks(totals))

    def _contested_rows(self, models: Array) -> _Rows:
        """Return the rows whose mean margin is within a few deviations of zero, if they are few."""
        directions = models / np.linalg.norm(models, axis=1, keepdims=True)
        mean = directions.mean(axis=0)
        factor = np.linalg.qr(
            (directions - mean) * self._deviations / np.sqrt(len(models)), mode="r"
        )
        margins = np.vstack([mean, factor]).astype(np.float32) @ self._columns
        contested = margins[0] ** 2 <= np.einsum("ij,ij->j", margins[1:], margins[1:])
        if contested.mean() > 0.5 or self._deviations > 20:
            return self._every
        return _padded(_Rows(*(array.compress(contested, axis=-1) for array in self._every)))

    def _sweep_cost(self, rows: _Rows) -> float:
        passes = self.n_blocks * (self.law.size + self.n_blocks)
        return passes * (self._row_cost * len(rows.labels) + _PROPOSAL_OVERHEAD)

    def _to_risks(self, totals: Array) -> Array:
        return totals / self._total_weight + self._tied_risk

    def _follow(self, covariance: Array) -> None:
        variances = self._turn_to(covariance)
        # A population that has lost a direction must be able to find it again.
        self._spreads = np.maximum(np.sqrt(variances.clip(0)), self._spreads / 4)

    def _turn_to(self, matrix: Array) -> Array:
        """Take the eigenvectors as axes, and return the eigenvalues."""
        values, vectors = np.linalg.eigh(matrix)
        self._axes = np.ascontiguousarray(vectors.T)
        images = _aligned(self._columns.shape, np.float32)
        product(self._axes, self._columns, out=images)
        self._every = self._near = self._every._replace(images=images)
        return values

    def _to_axes(self, points: Array) -> Array:
        if self._axes is None:
            return np.ascontiguousarray(points)
        return (points.reshape(-1, self.law.size) @ self._axes.T).reshape(points.shape)

    def _scratch(self, rows: _Rows) -> Array:
        return _aligned((2 + self.n_blocks, len(rows.labels)), np.float32)

    def _split(self, n: int, work_each: float) -> list[slice]:
        return [*slices(n, min(-(-n // self._workers.n_threads), int(_WORK_PER_TASK / work_each)))]


def _has_collapsed(before: Array, after: Array) -> bool:
    """Tell whether a population's covariance shrank as only the move into a thin well makes it."""
    variances, axes = np.linalg.eigh(after)
    shrunk = (axes * (before @ axes)).sum(axis=0) / _MAX_SHRINKING
    return bool((shrunk > variances.clip(1e-14 * variances[-1])).any())


def _padded(rows: _Rows) -> _Rows:
    """Fill up the last lanes with rows of zeros, which have no weight and count as no error."""
    n = len(rows.labels)
    padded = _Rows(*(_aligned((*a.shape[:-1], n + -n % _LANES), a.dtype) for a in rows))
    for target, source in zip(padded, rows, strict=True):
        target[..., :n] = source
    return padded


def _aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return zeros that start on a cache line: a load that straddles two takes twice as long."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(n_bytes + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:n_bytes].view(dtype).reshape(shape)


def _single_precision_columns(risk: LinearRisk, law: LinearLaw) -> Array:
    """Return the transposed design for points. With two classes, a positive score is right."""
    columns = np.empty(risk.design.shape[::-1], np.float32)
    for some in row_pieces(risk.design.shape):
        columns[:, some] = _rows_for_points(risk, law, some).T
    return columns


def _rows_for_points(risk: LinearRisk, law: LinearLaw, some: slice) -> Array:
    rows = law.act_on_points(risk.design[some].dense())
    largest = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    if risk.loss.is_scale_free:  # which ignores a row's length, however wild
        rows /= np.where(largest > 0, largest, 1)[:, None]
    else:
        check_magnitude(largest.max())
    if risk.n_blocks == 1:
        rows *= (2.0 * risk.targets[some] - 1)[:, None]
    return rows
