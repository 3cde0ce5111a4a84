"""The link from a linear model's scores to probabilities.

A class's logit is w·asinh(gap/w), where the gap is from its score to the best one. That is the
softmax near a boundary and grows only as a logarithm far from it, so a rate of wrong labels, or a
wild row, does not flatten the whole curve. The most probable class has the best score.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, sparse

from .._support.pieces import slices
from .._support.state import part
from .._support.typing import Array
from .rows import stays_sparse
from .units import Units

_PSEUDO_ROWS = 0.5  # of each class count for the others, so separable classes stay in doubt
# Normal priors. Those on the logarithms of the slope, in typical scores, and of the width matter
# for a handful of rows only. That on the offsets lets the model's own boundary have a say.
_PRIOR_MEANS = 0.5, 1.0
_PRIOR_PRECISIONS = 0.3, 0.3, 10.0
_FARTHEST = 1e9  # typical scores; squares of such gaps stay finite
_LARGEST_SCORE = 1e290
_CELLS_AT_A_TIME = 1 << 16


@dataclass
class Link:
    slope: float
    offsets: Array
    width: float

    @classmethod
    def fit(cls, scores: Array, labels: Array, counts: Array, offsets: Array | None) -> Link:
        """Maximise the likelihood of the labels. Scores have shape (n_blocks, n_rows).

        `offsets` are those to expect for each class, or None to have none.
        """
        n_blocks, scores = len(scores), _for_each_class(scores)
        unit = np.median(np.ptp(scores, axis=0)) or np.ptp(scores, axis=0).max() or 1.0
        scores = np.maximum(scores - scores.max(axis=0), -_FARTHEST * unit) / unit
        totals = np.bincount(labels, counts, len(scores))
        doubts = (_PSEUDO_ROWS / (totals + 2 * _PSEUDO_ROWS))[labels]
        targets = np.tile(counts * doubts / (len(scores) - 1), (len(scores), 1))
        targets[labels, np.arange(len(labels))] = counts * (1 - doubts)
        prior = np.r_[_PRIOR_MEANS, np.zeros(len(scores)) if offsets is None else offsets]
        precisions = np.r_[_PRIOR_PRECISIONS[:2], np.full(len(scores), _PRIOR_PRECISIONS[2])]

        def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
            slope, width = np.exp(parameters[:2])
            shifted = slope * scores + parameters[2:, None]
            best = shifted.max(axis=0)
            gaps = (shifted - best) / width
            logits = width * np.arcsinh(gaps)
            log_shares = _normalised(logits)
            by_logits = counts * np.exp(log_shares) - targets
            by_scores = by_logits / np.sqrt(1 + gaps**2)
            by_width = np.vdot(by_logits, logits) - width * np.vdot(by_scores, gaps)
            is_best = shifted == best
            by_scores -= is_best * (by_scores.sum(axis=0) / is_best.sum(axis=0))
            by_offsets = by_scores.sum(axis=1) * (offsets is not None)
            pull = precisions * (parameters - prior)
            loss = pull @ (parameters - prior) / 2 - np.vdot(targets, log_shares)
            gradient = pull + np.r_[slope * np.vdot(by_scores, scores), by_width, by_offsets]
            return loss / totals.sum(), gradient / totals.sum()

        bounds = [(-20, 20)] * 2 + [(None, None)] * len(scores)
        options = {"ftol": 1e-7, "gtol": 1e-6, "maxfun": 200}
        found = optimize.minimize(
            loss_and_gradient, prior, method="L-BFGS-B", jac=True, bounds=bounds, options=options
        ).x
        shifts = np.diff(found[2:]) if n_blocks == 1 else found[2:]
        return cls(float(np.exp(found[0]) / unit), shifts, float(np.exp(found[1])))

    def log_probabilities(self, scores: Array) -> Array:
        """Return an array of shape (n_classes, n_rows)."""
        shifted = _for_each_class(self.slope * scores + self.offsets[:, None])
        return _normalised(_logits(shifted, self.width))


@part("predictor")
@dataclass
class Predictor:
    """The scores ``(X - centre) @ slopes.T + offsets``, and the width of their link."""

    centre: Array
    slopes: Array
    offsets: Array
    width: float

    @classmethod
    def of(cls, model: Array, units: Units, link: Link) -> Predictor:
        slopes, intercept = np.split(link.slope * model, [len(units.centre)], axis=1)
        offsets = intercept.sum(axis=1) * units.intercept_scale + link.offsets
        return cls(units.centre, slopes * units.inverse_scale, offsets, link.width)

    @property
    def coefficients(self) -> Array:
        """The same scores as a model of X itself, with the intercept last."""
        return np.c_[self.slopes, self.offsets - self.slopes @ self.centre]

    def log_probabilities(self, X: Any) -> Array:
        """Return an array of shape (n_rows, n_classes)."""
        with np.errstate(over="ignore", invalid="ignore"):
            scores = self._scores(X) + self.offsets[:, None]
        scores[np.isnan(scores)] = 0  # infinities of both signs, which only absurd rows reach
        scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE, out=scores)
        return _normalised(_logits(_for_each_class(scores), self.width)).T

    def _scores(self, X: Any) -> Array:
        if stays_sparse(X):
            return np.ascontiguousarray((X @ self.slopes.T - self.slopes @ self.centre).T)
        scores = np.empty((len(self.slopes), X.shape[0]))
        for rows in slices(X.shape[0], _CELLS_AT_A_TIME // X.shape[1]):
            # Centred first, timestamps that are one tick apart keep their difference.
            some = X[rows].toarray() if sparse.issparse(X) else X[rows]
            scores[:, rows] = self.slopes @ np.subtract(some, self.centre, order="C").T
        return scores


def _for_each_class(scores: Array) -> Array:
    return np.vstack([np.zeros_like(scores), scores]) if len(scores) == 1 else scores


def _logits(scores: Array, width: float) -> Array:
    return width * np.arcsinh((scores - scores.max(axis=0)) / width)


def _normalised(logits: Array) -> Array:
    """The log-softmax of logits whose largest is 0."""
    return logits - np.log(np.exp(logits).sum(axis=0))
