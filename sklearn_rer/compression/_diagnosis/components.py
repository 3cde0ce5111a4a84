"""Unbiased estimates of the loss and of its three variances, with their standard errors.

Training sets come in disjoint pairs, so the two fits of a pair are independent. Every variance is
then a product of things measured on different fits or different test rows, and noise from the
finite numbers of fits, seeds and rows drops out of its mean.

A standard error adds three parts: the test rows (by their influence), the pairs, and the pool
that all training sets share. By Hoeffding's decomposition, that last part is at most a single
training set's variance times the share of the pool that it holds. The last two parts are all
the error of a training loss.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from ..._support.state import stored
from ..._support.typing import Array
from .refits import Scores
from .regions import Regions


@stored("sklearn_rer.compression")
@dataclass(frozen=True, eq=False)
class Estimate:
    """An estimate with an approximate confidence interval.

    Parameters
    ----------
    value, low, high : float or ndarray of shape (n_regions,)
        The estimate and the ends of its interval. Those of a loss or a variance stop at zero, and
        those of the 0-1 loss at 1.

    Examples
    --------
    >>> from sklearn_rer.compression import Estimate
    >>> print(Estimate(0.25, 0.2, 0.3))
    0.25 [0.2, 0.3]
    """

    value: Any
    low: Any
    high: Any

    def __getitem__(self, region: int) -> Estimate:
        return Estimate(self.value[region], self.low[region], self.high[region])

    def __str__(self) -> str:
        if np.ndim(self.value):
            return "\n".join(str(self[region]) for region in range(len(self.value)))
        return f"{self.value:.3g} [{self.low:.3g}, {self.high:.3g}]"


@dataclass(frozen=True, eq=False)
class Components:
    """Estimators for losses of shape (2 * n_pairs, n_test), in which pairs are adjacent rows."""

    regions: Regions
    pool_share: float
    confidence_level: float
    zero_one: bool
    max_loss: float = np.inf

    def by_region(self, losses: Array, train: Any = 0.0, *, floor: float = 0.0) -> Estimate:
        """Estimate the mean in each region, less `train`, which holds a value a fit and region."""
        regions = self.regions
        means, rows = regions.mean(losses) - train, losses.mean(axis=0)
        noise = regions.noise(rows, rows) + self._unseen_noise() + self._fit_noise(means)
        freedom = np.minimum(len(losses) // 2, regions.n_groups) - 1
        return self._interval(means.mean(axis=0), noise, freedom, floor)

    def overall(self, losses: Array, train: Any = 0.0, *, floor: float = 0.0) -> Estimate:
        """Estimate the same over all regions, but for those in which `train` is NaN."""
        means = self.regions.mean(losses) - train
        p = self.regions.weights * ~np.isnan(means[0])
        p /= p.sum()
        means = np.nan_to_num(means) @ p
        noise = self._row_noise(losses.mean(axis=0), p) + p**2 @ self._unseen_noise()
        return self._interval(
            means.mean(), noise + self._fit_noise(means), self._freedom(len(losses) // 2), floor
        )

    def training(self, train: Array) -> tuple[Estimate, Estimate]:
        """Estimate the mean of `train`, over all regions and in each."""
        nothing = np.zeros((len(train), len(self.regions.test)))
        exact = replace(self, zero_one=False)
        return exact.overall(nothing, -train), exact.by_region(nothing, -train)

    def between(self, losses: Array) -> Estimate:
        """Estimate the variance over regions of the mean loss."""
        regions, p = self.regions, self.regions.weights
        means = regions.mean(losses)
        means -= (means @ p)[:, None]
        halves = losses[::2], losses[1::2]
        shared_rows = regions.noise(*halves) @ p - regions.total_noise(*halves, p)
        by_pair = (means[::2] * means[1::2]) @ p - shared_rows
        deviations = means.mean(axis=0)
        gradient, raw = 2 * p * deviations, p @ deviations**2
        noise = self._row_noise(losses.mean(axis=0), gradient)
        noise += self._fit_noise(means @ gradient)
        # The error grows with the true variance θ: its square is about growth * (θ + bias / 2).
        # So, like Wilson's, the interval holds each θ that is within its own error of the estimate.
        value, t = max(by_pair.mean(), 0.0), self._quantile(self._freedom(len(losses) // 2))
        growth, bias = noise / raw if raw else 0.0, max(raw - by_pair.mean(), 0.0)
        second_order = by_pair - _pair_means(means) @ gradient
        steady = growth * bias / 2 + second_order.var(ddof=1) / len(by_pair)
        shift = t**2 * growth / 2
        margin = np.sqrt(t**2 * (growth * value + steady) + shift**2)
        return Estimate(
            *map(float, (value, max(value + shift - margin, 0), value + shift + margin))
        )

    def learner(self, scores: Scores) -> Estimate:
        """Estimate the variance from the learner's own randomness."""
        return self._within(_pair_means(scores.variance), scores.influence.mean(axis=0))

    def sampling(self, scores: Scores) -> Estimate:
        """Estimate the variance over training sets.

        A loss averaged over seeds still holds a share of the learner's variance.
        """
        regions = self.regions
        contrast = scores.loss[::2] - scores.loss[1::2]
        shifts = regions.mean(contrast)
        by_pair = (shifts**2 - regions.noise(contrast, contrast)) / 2
        influence = (regions.spread(shifts) * contrast).mean(axis=0)
        share = scores.seed_share[:, None]
        return self._within(
            by_pair - _pair_means(share * scores.variance),
            influence - (share * scores.influence).mean(axis=0),
        )

    def _within(self, by_pair_and_region: Array, influence: Array) -> Estimate:
        p = self.regions.weights
        by_pair = by_pair_and_region @ p
        noise = by_pair.var(ddof=1) / len(by_pair) + self._row_noise(influence, p)
        return self._interval(by_pair.mean(), noise, self._freedom(len(by_pair)), 0.0)

    def _unseen_noise(self) -> Array:
        # No error among n independent rows still leaves room for a rate of about 3 / n.
        return self.zero_one * 2 / self.regions.n_groups**2

    def _row_noise(self, values: Array, weights: Array) -> Array:
        return self.regions.total_noise(values, values, weights)

    def _freedom(self, n_pairs: int) -> int:
        return min(n_pairs, self.regions.n_test_groups) - 1

    def _fit_noise(self, means: Array) -> Array:
        by_pair = _pair_means(means)
        return by_pair.var(axis=0, ddof=1) / len(by_pair) + self._pool_noise(means)

    def _pool_noise(self, means: Array) -> Array:
        return self.pool_share * ((means[::2] - means[1::2]) ** 2).mean(axis=0) / 2

    def _quantile(self, freedom: Array | int) -> Array:
        return stdtrit(freedom, (1 + self.confidence_level) / 2)

    def _interval(self, value: Array, noise: Array, freedom: Array | int, floor: float) -> Estimate:
        margin = self._quantile(freedom) * np.sqrt(noise)
        centre = np.maximum(value, floor)
        ends = centre, np.maximum(value - margin, floor), centre + margin
        clipped = np.clip(ends, -self.max_loss, self.max_loss)
        return Estimate(*(end if np.ndim(end) else float(end) for end in clipped))


def _pair_means(values: Array) -> Array:
    return (values[::2] + values[1::2]) / 2
