"""Moves for linear classifiers under a built-in loss: Metropolis along one axis at a time."""

from functools import partial

import numpy as np

from ..._models.laws import Box, LinearLaw
from ..._models.linear import LinearRisk
from ..._models.losses import Hinge, LogLoss, Loss, ZeroOne
from ..._support.typing import Array
from ..._support.workers import Workers
from . import kernels
from .moves import Chains, Moves, mean_and_covariance

#: Each compiled loss, and what it costs a row.
COMPILED_LOSSES: dict[type[Loss], tuple[int, float]] = {
    ZeroOne: (kernels.ZERO_ONE, 1.0),
    Hinge: (kernels.HINGE, 3.0),
    LogLoss: (kernels.LOG_LOSS, 10.0),
}
_PROPOSAL_OVERHEAD = 400  # in rows
_WORK_PER_TASK = 5e8  # about 50 ms, so that Ctrl-C is heard
_ACCEPTANCE = 0.25
_MAX_POPULATION_AXES = 100  # above this, a population's covariance collapses without a sign
_MAX_DATA_AXES = 1500
_MAX_FEATURE = 1e15


class AxisWalk(Moves):
    """The axes are the population's principal ones, or in high dimension the data's."""

    max_chains = 64

    def __init__(self, risk: LinearRisk, law: LinearLaw, workers: Workers) -> None:
        self.law, self.n_blocks, self._workers = law, risk.n_blocks, workers
        self._loss, row_cost = COMPILED_LOSSES[type(risk.loss)]
        self._columns = _single_precision_columns(risk, law)
        weights = risk.weights / risk.weights.mean()
        self._rows = (risk.labels.astype(np.int32), weights.astype(np.float32), weights)
        self._tied_risk = 0.0
        if self._loss == kernels.ZERO_ONE:  # the kernel calls a tie right; only zero rows tie
            tied = np.mean(weights * ~self._columns.any(axis=0))
            self._tied_risk = tied * (1 - 1 / max(self.n_blocks, 2))
            if self.n_blocks == 1 and np.ptp(weights) == 0:
                self._loss = kernels.COUNT
        passes = self.n_blocks * (law.size + self.n_blocks)
        self.cost = passes * (row_cost * len(weights) + _PROPOSAL_OVERHEAD)

        self._steps = np.full((self.n_blocks, law.size), min(2.0, law.reach / np.sqrt(law.size)))
        self._spreads = np.ones(law.size)
        self._axes: Array | None = None
        self._images = self._columns
        if _MAX_POPULATION_AXES < law.size <= min(_MAX_DATA_AXES, len(weights)):
            self._turn_to(self._columns @ self._columns.T)

    def risks(self, points: Array) -> Array:
        coordinates, risks = self._to_axes(points), np.empty(len(points))

        def evaluate(some: slice) -> None:
            loss = max(self._loss, kernels.ZERO_ONE)
            rows = (self._images, *self._rows)
            kernels.mean_losses(loss, rows, coordinates[some], self._scratch(), risks[some])

        self._workers.run(evaluate, self._split(len(points), self.cost))
        return risks + self._tied_risk

    def adapt(self, points: Array, weights: Array) -> None:
        if self.law.size > _MAX_POPULATION_AXES:
            return
        if self.n_blocks > 1:  # what all classes share changes no score's rank
            points = points - points.mean(axis=1, keepdims=True)
        covariance = sum(mean_and_covariance(block, weights)[1] for block in points.swapaxes(0, 1))
        variances = self._turn_to(covariance / self.n_blocks)
        # A population that has lost a direction must be able to find it again.
        self._spreads = np.maximum(np.sqrt(variances.clip(0)), self._spreads / 4)

    def run(
        self, starts: Array, beta: float, n_records: int, thin: int, rng: np.random.Generator
    ) -> Chains:
        is_box = isinstance(self.law, Box)
        turned_box = self._axes if is_box and self._axes is not None else np.empty((0, 0))
        centre = self.law.centre if is_box else self._to_axes(self.law.centre)
        frames = [self._to_axes(starts), starts] if turned_box.size else [self._to_axes(starts)]
        accepted = np.zeros(starts.shape, np.int64)
        records = np.empty((len(starts), n_records, *starts.shape[1:]))
        risks = np.empty((len(starts), n_records))
        states = rng.integers(2**64, size=(len(starts), 16), dtype=np.uint64)  # a cache line each
        chains = (np.stack(frames, axis=1), states, accepted, records, risks)
        steps = self._steps * self._spreads

        def advance(sweeps: tuple[int, int, int], some: slice) -> None:
            kernels.sweep(
                self._loss,
                (self._images, *self._rows),
                (is_box, centre, turned_box),
                beta / self._images.shape[1],
                steps,
                tuple(array[some] for array in chains),
                sweeps,
                self._scratch(),
            )

        n_sweeps, at_once = n_records * thin, max(1, int(_WORK_PER_TASK / self.cost))
        for first in range(0, n_sweeps, at_once):
            stop = min(first + at_once, n_sweeps)
            tasks = self._split(len(starts), (stop - first) * self.cost)
            self._workers.run(partial(advance, (first, stop, thin)), tasks)
        self._tune(accepted.sum(axis=0), len(starts) * n_sweeps)
        if self._axes is not None:
            records = (records.reshape(-1, self.law.size) @ self._axes).reshape(records.shape)
        return Chains(records, risks + self._tied_risk)

    def _tune(self, accepted: Array, proposed: int) -> None:
        rate = (accepted + 4 * _ACCEPTANCE) / (proposed + 4)
        self._steps *= (rate / _ACCEPTANCE).clip(0.25, 2.5)
        self._steps = self._steps.clip(1e-6 / self._spreads, 4 / self._spreads)

    def _turn_to(self, matrix: Array) -> Array:
        """Take the eigenvectors as axes, and return the eigenvalues."""
        values, vectors = np.linalg.eigh(matrix.astype(float))
        self._axes = np.ascontiguousarray(vectors.T)
        self._images = self._axes.astype(np.float32) @ self._columns
        return values

    def _to_axes(self, points: Array) -> Array:
        if self._axes is None:
            return np.ascontiguousarray(points)
        return (points.reshape(-1, self.law.size) @ self._axes.T).reshape(points.shape)

    def _scratch(self) -> Array:
        return np.empty((2 + self.n_blocks, self._images.shape[1]), np.float32)

    def _split(self, n: int, work_each: float) -> list[slice]:
        step = max(1, min(-(-n // self._workers.n_threads), int(_WORK_PER_TASK / work_each)))
        return [slice(start, start + step) for start in range(0, n, step)]


def _single_precision_columns(risk: LinearRisk, law: LinearLaw) -> Array:
    """Return the transposed design for points. With two classes, a positive score is right."""
    rows = law.act_on_points(risk.design)
    largest = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    if isinstance(risk.loss, ZeroOne):  # which ignores a row's length, however wild
        rows /= np.where(largest > 0, largest, 1)[:, None]
    elif largest.max() > _MAX_FEATURE:
        raise ValueError(
            f"X has a value of {largest.max():.3g} on the scale of the reference, too large for an "
            'unbounded loss. Remove that row, rescale X, or use loss="zero_one".'
        )
    if risk.n_blocks == 1:
        rows *= (2.0 * risk.labels - 1)[:, None]
    return np.ascontiguousarray(rows.T, dtype=np.float32)
