"""The closed form: under a quadratic loss and a normal reference, the Gibbs measure is normal."""

from dataclasses import replace

import numpy as np

from ..._models.design import DenseDesign
from ..._models.laws import Normal
from ..._models.risk import LinearRisk, check_magnitude
from ..._models.sets import NormalModels
from ..._support.pieces import slices
from ...measures import NormalPosterior
from .objective import divergences

_MAX_SIZE = 2000  # the covariance is a dense matrix
_ROWS_AT_A_TIME = 8192


def is_conjugate(risk: LinearRisk, law: object) -> bool:
    return risk.loss.is_quadratic and isinstance(law, Normal) and law.size <= _MAX_SIZE


def summarised(risk: LinearRisk) -> LinearRisk:
    """Return the same quadratic risk on at most one row more than there are coefficients."""
    roots = np.sqrt(risk.weights / risk.weights.sum())[:, None]
    triangle = np.empty((0, risk.design.shape[1] + 1))
    for rows in slices(len(roots), _ROWS_AT_A_TIME):
        piece = np.column_stack([risk.design[rows].dense(), risk.targets[rows]]) * roots[rows]
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, piece]), "r"))
    triangle *= np.sqrt(len(triangle))
    design, weights = DenseDesign(triangle[:, :-1]), np.ones(len(triangle))
    return replace(risk, design=design, targets=triangle[:, -1], weights=weights)


class Conjugate:
    """One singular value decomposition serves every λ."""

    def __init__(self, risk: LinearRisk, law: Normal) -> None:
        self.risk, self.law = (risk := summarised(risk)), law
        scores = risk.design.scores(law.mean[None])
        roots = np.sqrt(risk.loss.curvatures(risk.targets, scores) / len(risk.targets))
        rows, targets = law.act_on_points(risk.design.dense()), (risk.targets - scores[0]) * roots
        check_magnitude(np.abs(rows).max())
        left, values, self.axes = np.linalg.svd(rows * roots[:, None])
        self.curvatures, self.pulls = np.zeros((2, law.size))
        self.curvatures[: len(values)] = values**2
        self.pulls[: len(values)] = values * (targets @ left)[: len(values)]

    def posterior(self, lam: float) -> tuple[NormalPosterior, NormalModels]:
        offsets = self.pulls / (self.curvatures + lam)
        logs = -0.5 * np.logaddexp(0, np.log(self.curvatures + 1e-300) - np.log(lam))
        directions = self.law.to_models(self.axes)
        models = NormalModels(
            self.law.mean + offsets[None] @ directions, directions.T * np.exp(logs)
        )
        risk = self.risk(models.means[None]).item() + self.curvatures @ np.exp(2 * logs) / 2
        return NormalPosterior(lam, risk, *divergences(offsets, logs), is_exact=True), models
