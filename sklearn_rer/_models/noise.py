"""The law of a new row's error, from the errors on rows that were left out."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.state import part
from .._support.typing import Array

_KNOTS = 401
_BODY = 1.75  # scales, where the tails begin
_OCTAVES, _DECAY = 10, 0.6


@part("noise")
@dataclass
class Noise:
    """A quantile function, as a polyline over the normal law's own quantiles."""

    normal_scores: Array
    errors: Array

    @classmethod
    def of(cls, errors: Array, counts: Array, residuals: Array) -> Noise:
        """`residuals` are those of a robust fit, in scales. They tell which rows are noise."""
        counts = _in_tails(residuals, counts)
        order = np.flatnonzero(counts)[errors[counts > 0].argsort()]
        errors, counts = errors[order], counts[order]
        # A new error is as likely to fall between any two neighbours, or beyond either end.
        levels = (counts.cumsum() - counts / 2 + 0.5) / (counts.sum() + 1)
        scores = special.ndtri(levels)
        knots = scores if len(scores) <= _KNOTS else np.linspace(scores[0], scores[-1], _KNOTS)
        return cls(knots, np.interp(knots, scores, errors))

    def quantile(self, score: float) -> float:
        """Return the error at this normal score. Beyond the data, go on at the slope so far."""
        ends = self.normal_scores[[0, -1]]
        slope = max(np.ptp(self.errors) / (np.ptp(ends) or 1), 1)
        beyond = score - np.clip(score, *ends)
        return float(np.interp(score, self.normal_scores, self.errors) + slope * beyond)


def _in_tails(residuals: Array, counts: Array) -> Array:
    """Return the counts without what no tail of noise explains, which is taken to be corrupt.

    Even in Cauchy's tail, each doubling of the residual holds half as much as the one before.
    """
    counts = counts.copy()
    octaves = np.floor(np.log2(np.maximum(np.abs(residuals) / _BODY, 0.5)))
    for side in (residuals > 0, residuals < 0):
        allowed = np.inf
        for octave in range(_OCTAVES):
            rows = side & (octaves == octave)
            total = counts @ rows
            if total > allowed:
                counts[rows] *= allowed / total
            allowed = _DECAY * min(total, allowed) + _DECAY**octave  # a row more may be chance
    return counts * (octaves < _OCTAVES)
