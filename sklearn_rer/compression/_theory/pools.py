"""Samplers that draw points from the regions: the classes of the paper's Appendix G."""

from collections import Counter, defaultdict
from functools import reduce
from itertools import combinations_with_replacement, product
from math import comb, prod

import numpy as np
from numpy.typing import ArrayLike

from ..._support.checks import check_count, check_limit
from ..._support.state import stored
from ..._support.typing import Array
from .tables import as_probabilities

MAX_POOL_ENTRIES = 2_000_000
type _Law = dict[tuple[int, ...], float]


@stored("sklearn_rer.compression")
class Pools:
    """The pools of labelled points that regions give, and the datasets inside them.

    Each of `k` regions gives `n_draws` independent points, and a dataset keeps `size` of them.
    A dataset is a multiset: the order of its points does not count.

    - I.i.d. sampling keeps the whole pool: :meth:`random_sampler` with the default `size`.
    - Random subsampling is :meth:`random_sampler` with a smaller `size`.
    - Pool-based selection chooses what to keep: ``LearningProblem.optimal(pools=...)``.

    Parameters
    ----------
    points : array-like of shape (n_regions, n_points)
        The probability of each labelled point in each region.
    n_draws : int
        The number of points drawn from each of the `k` regions.
    size : int, default=None
        The number of points in a dataset. By default ``k * n_draws``.
    k : int, default=1
        The number of regions that feed one pool. Above 1, the samplers are those of
        :meth:`LearningProblem.block`.

    Attributes
    ----------
    datasets : ndarray of shape (n_datasets, size)
        The points of each dataset, in the order that a learner's rows must follow.
    probability : ndarray of shape (n_regions**k, n_pools)
        The law of the pool.
    subsample : ndarray of shape (n_pools, n_datasets)
        The chance that a random subsample of the pool is the dataset. Positive where the pool
        holds the dataset.

    Examples
    --------
    >>> from sklearn_rer.compression import Pools
    >>> pools = Pools([[0.9, 0.1], [0.5, 0.5]], n_draws=2)
    >>> pools.datasets.tolist()
    [[0, 0], [0, 1], [1, 1]]
    >>> pools.random_sampler()
    array([[0.81, 0.18, 0.01],
           [0.25, 0.5 , 0.25]])
    """

    def __init__(
        self, points: ArrayLike, n_draws: int, *, size: int | None = None, k: int = 1
    ) -> None:
        laws = as_probabilities(points, "points", (None, None))
        n_regions, n_points = laws.shape
        pool_size = check_count("n_draws", n_draws) * check_count("k", k)
        size = pool_size if size is None else check_count("size", size)
        if size > pool_size:
            raise ValueError(f"size={size} exceeds the {pool_size} points of a pool.")
        hint = "Use fewer points, draws or regions."
        check_limit(pool_size, 1_000, "points in a pool", hint)
        n_pools, n_datasets = (comb(n_points + n - 1, n) for n in (pool_size, size))
        entries = n_pools * max(n_datasets, n_regions**k * pool_size)
        check_limit(entries, MAX_POOL_ENTRIES, "entries in the tables of pools", hint)

        pools = list(combinations_with_replacement(range(n_points), pool_size))
        datasets = list(combinations_with_replacement(range(n_points), size))
        self.datasets = np.array(datasets)
        self.probability = np.zeros((n_regions**k, n_pools))
        for row, regions in enumerate(product(laws, repeat=k)):
            draws = (region for region in regions for _ in range(n_draws))
            law: _Law = reduce(_draw_one_more, draws, {(): 1.0})
            self.probability[row] = [law.get(pool, 0.0) for pool in pools]
        wanted = [Counter(dataset).items() for dataset in datasets]
        ways = [
            [prod(comb(held[point], count) for point, count in counts) for counts in wanted]
            for held in map(Counter, pools)
        ]
        self.subsample = np.array(ways, dtype=float) / float(comb(pool_size, size))

    def random_sampler(self) -> Array:
        """Return the sampler that keeps `size` points of the pool at random.

        Returns
        -------
        ndarray of shape (n_regions**k, n_datasets)
            The probability of each dataset, given the regions.
        """
        return self.probability @ self.subsample


def _draw_one_more(law: _Law, region: Array) -> _Law:
    longer: _Law = defaultdict(float)
    for point in np.flatnonzero(region).tolist():
        for pool, probability in law.items():
            longer[tuple(sorted((*pool, point)))] += probability * region[point]
    return longer
