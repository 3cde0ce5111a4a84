"""A learning problem with finitely many regions, datasets and hypotheses."""

from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from ..._support.checks import check_count, check_limit, check_number
from ..._support.state import stored
from ..._support.typing import Array
from .analysis import SamplerAnalysis
from .frontier import Frontier
from .pool_selection import PoolSelection
from .pools import Pools
from .rate_distortion import RateDistortionCurve, trace_curve
from .tables import as_floats, as_probabilities, as_source
from .unrestricted import Unrestricted

MAX_TABLE = 50_000_000


@stored("sklearn_rer.compression")
class LearningProblem:
    """Regions W, datasets T and hypotheses H, all finite, with a fixed learner.

    A sampler turns a region into a dataset, and the learner turns that into a hypothesis. Every
    quantity is a finite sum, and optimal samplers have a certified gap of at most 1e-9 nats.

    Parameters
    ----------
    learner : array-like of shape (n_datasets, n_hypotheses)
        The probability of each hypothesis, given the dataset.
    distortion : array-like of shape (n_regions, n_hypotheses)
        The finite loss of each hypothesis on each region.
    source : array-like of shape (n_regions,), default=None
        The probabilities of the regions. Uniform by default.
    obtainable : array-like of bool of shape (n_regions, n_datasets), default=None
        Which datasets each region can give. By default all.

    Attributes
    ----------
    mean_distortion : ndarray of shape (n_regions, n_datasets)
        The mean loss of the learner, and +inf where the dataset is not obtainable.
    learner_variance : ndarray of shape (n_regions, n_datasets)
        The variance of that loss over the learner's randomness.

    See Also
    --------
    diagnose : Estimates from data, for any scikit-learn estimator.

    Examples
    --------
    >>> from sklearn_rer.compression import LearningProblem
    >>> problem = LearningProblem(
    ...     learner=[[0.9, 0.1], [0.1, 0.9]], distortion=[[0, 1], [1, 0]], source=[0.6, 0.4]
    ... )
    >>> best = problem.optimal(level=0.2)
    >>> round(best.rate, 4), round(best.within.learner, 4)
    (0.2962, 0.09)
    >>> round(problem.optimal(rate=best.rate).distortion, 8)
    0.2
    """

    def __init__(
        self,
        *,
        learner: ArrayLike,
        distortion: ArrayLike,
        source: ArrayLike | None = None,
        obtainable: ArrayLike | None = None,
    ) -> None:
        self.learner = as_probabilities(learner, "learner", (None, None))
        n_datasets, n_hypotheses = self.learner.shape
        self.distortion = as_floats(distortion, "distortion", (None, n_hypotheses)).copy()
        if np.isinf(self.distortion).any():
            raise ValueError("distortion must be finite; rule datasets out with obtainable.")
        shape = (len(self.distortion), n_datasets)
        check_limit(shape[0] * shape[1], MAX_TABLE, "pairs of a region and a dataset", "Use fewer.")
        self.source = as_source(source, shape[0])
        allowed = (
            np.ones(shape) if obtainable is None else as_floats(obtainable, "obtainable", shape)
        )
        if not np.isin(allowed, (0, 1)).all():
            raise ValueError("obtainable must hold booleans.")
        self.obtainable = allowed == 1
        if not self.obtainable.any(axis=1).all():
            raise ValueError(f"Region {self.obtainable.any(axis=1).argmin()} can give no dataset.")

        mean = self.distortion @ self.learner.T
        self.mean_distortion = np.where(self.obtainable, mean, np.inf)
        self.learner_variance = np.array(
            [
                (self.learner * (losses - means[:, None]) ** 2).sum(axis=1)
                for losses, means in zip(self.distortion, mean, strict=True)
            ]
        )

    def __repr__(self) -> str:
        n_regions, n_datasets = self.obtainable.shape
        sizes = f"{n_regions} regions, {n_datasets} datasets, {self.learner.shape[1]} hypotheses"
        return f"<LearningProblem: {sizes}>"

    @property
    def d_min(self) -> float:
        """The least mean distortion of any sampler."""
        return float(self.source @ self.mean_distortion.min(axis=1))

    @property
    def d_max(self) -> float:
        """The level at which R(d) stops falling."""
        return self._frontier().d_max

    def optimal(
        self,
        *,
        level: float | None = None,
        rate: float | None = None,
        slope: float | None = None,
        pools: Pools | None = None,
    ) -> SamplerAnalysis:
        """Find the sampler of least rate, at exactly one of a level, a rate and a slope.

        Parameters
        ----------
        level : float, default=None
            The most mean distortion allowed. The result's `rate` is R(d).
        rate : float, default=None
            The most rate allowed, in nats. The result's `distortion` is D(R), the inverse of R.
        slope : float, default=None
            Minimise ``rate + slope * distortion``.
        pools : Pools, default=None
            Admit only the samplers that select from these pools (Appendix G). There may then be
            up to 1,000 pairs of a region and a dataset.

        Returns
        -------
        SamplerAnalysis
            The sampler with its rate, slope, tilted information and dispersion.
        """
        point = self._frontier(pools).at(level=level, rate=rate, slope=slope)
        sampler = point.on(np.arange(len(self.learner)))
        return SamplerAnalysis(self, sampler, point.slope, point.gap)

    def analyze(self, sampler: ArrayLike, *, slope: float | None = None) -> SamplerAnalysis:
        """Compute the rate and the terms of the dispersion under a given sampler.

        Parameters
        ----------
        sampler : array-like of shape (n_regions, n_datasets)
            The probability of each dataset, given the region.
        slope : float, default=None
            A fixed sampler has no slope of its own. Without one there are terms, but no totals.

        Returns
        -------
        SamplerAnalysis
            The same quantities as for an optimal sampler.
        """
        slope = None if slope is None else check_number("slope", slope, low=0, ends=True)
        return SamplerAnalysis(self, self.check_sampler(sampler), slope, None)

    def curve(self, n_points: int = 33) -> RateDistortionCurve:
        """Trace R(d) from `d_min` to `d_max`.

        Parameters
        ----------
        n_points : int, default=33
            The most points to return.

        Returns
        -------
        RateDistortionCurve
            As from :func:`rate_distortion_curve`.
        """
        return trace_curve(self._frontier(), n_points)

    def excess_probability(self, sampler: ArrayLike, level: float) -> float:
        """Return the chance that the distortion exceeds a level: the paper's ε.

        Parameters
        ----------
        sampler : array-like of shape (n_regions, n_datasets)
            The probability of each dataset, given the region.
        level : float
            The level of distortion.

        Returns
        -------
        float
            ``P(d(W; H) > level)``.
        """
        hypotheses = self.check_sampler(sampler) @ self.learner
        exceeds = self.distortion > check_number("level", level, ends=True)
        return float(self.source @ (hypotheses * exceeds).sum(axis=1))

    def block(
        self, k: int, *, learner: ArrayLike | None = None, obtainable: ArrayLike | None = None
    ) -> LearningProblem:
        """Pose the problem in which one dataset and one hypothesis serve k regions.

        Its regions are the k-tuples of these regions, in the order of ``itertools.product``, and
        the distortion of a tuple is the mean over its members.

        Parameters
        ----------
        k : int
            The number of regions in a tuple.
        learner : array-like of shape (n_block_datasets, n_hypotheses), default=None
            The learner on the block's datasets, if those differ from this problem's.
        obtainable : array-like of bool of shape (n_regions**k, n_block_datasets), default=None
            Which datasets each tuple can give. By default those that any of its members can give,
            or all the datasets of a new `learner`.

        Returns
        -------
        LearningProblem
            The paper's global scheme.
        """
        check_limit(check_count("k", k), 64, "regions in a block", "Use a smaller k.")
        width = max(*self.learner.shape)
        size = len(self.source) ** int(k) * width
        check_limit(size, MAX_TABLE, "entries in the block's tables", "Use a smaller k.")
        if learner is None and obtainable is None:
            obtainable = over_tuples(np.logical_or, self.obtainable, k)
        return LearningProblem(
            learner=self.learner if learner is None else learner,
            distortion=over_tuples(np.add, self.distortion, k) / k,
            source=over_tuples(np.multiply, self.source, k),
            obtainable=obtainable,
        )

    def check_sampler(self, sampler: ArrayLike) -> Array:
        """Check that a sampler is a kernel that uses only obtainable datasets.

        Parameters
        ----------
        sampler : array-like of shape (n_regions, n_datasets)
            The probability of each dataset, given the region.

        Returns
        -------
        ndarray of shape (n_regions, n_datasets)
            A copy whose rows sum to one.
        """
        kernel = as_probabilities(sampler, "sampler", self.obtainable.shape)
        forbidden = np.argwhere((kernel > 0) & ~self.obtainable)
        if forbidden.size:
            region, dataset = forbidden[0]
            raise ValueError(f"sampler uses dataset {dataset}, which region {region} cannot give.")
        return kernel

    def _frontier(self, pools: Pools | None = None) -> Frontier:
        if pools is None:
            return Unrestricted(self.mean_distortion, self.source)
        return PoolSelection(self.mean_distortion, self.source, pools)


def over_tuples(combine: np.ufunc, rows: Array, k: int) -> Array:
    """Combine the rows of each k-tuple, in the order of ``itertools.product``."""
    return reduce(lambda a, b: combine(a[:, None], b).reshape(-1, *b.shape[1:]), [rows] * k)
