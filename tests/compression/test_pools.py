from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sklearn_rer.compression import LearningProblem, Pools

POINTS = np.array([[0.6, 0.3, 0.1], [0.0, 0.4, 0.6]])


def problem_on(pools, seed=0, **options):
    n_regions, n_datasets = len(pools.probability), len(pools.datasets)
    distortion = np.random.default_rng(seed).random((n_regions, n_datasets))
    return LearningProblem(learner=np.eye(n_datasets), distortion=distortion, **options)


@pytest.mark.parametrize(("n_draws", "size", "k"), [(3, None, 1), (3, 2, 1), (2, 3, 2), (1, 2, 3)])
def test_random_sampler_against_enumeration(n_draws, size, k):
    pools = Pools(POINTS, n_draws, size=size, k=k)
    index = {tuple(dataset): t for t, dataset in enumerate(pools.datasets.tolist())}
    expected = np.zeros((2**k, len(index)))
    for row, regions in enumerate(product(range(2), repeat=k)):
        for pool in product(range(3), repeat=k * n_draws):
            subsets = list(combinations(pool, size or k * n_draws))
            for subset in subsets:
                chance = POINTS[np.repeat(regions, n_draws), pool].prod()
                expected[row, index[tuple(sorted(subset))]] += chance / len(subsets)
    assert_allclose(pools.random_sampler(), expected, atol=1e-15)


@pytest.mark.parametrize("slope", [2.0, 10.0])
def test_selection_against_the_plain_iteration(slope):
    pools = Pools(POINTS, 3, size=2)
    problem = problem_on(pools)
    choice = np.stack([pools.subsample] * 2)
    for _ in range(3000):
        sampler = np.einsum("wp,wpt->wt", pools.probability, choice) + 1e-300
        gradient = np.log(sampler / sampler.mean(axis=0)) + slope * problem.distortion
        choice *= np.exp(-gradient)[:, None]
        choice /= choice.sum(axis=2, keepdims=True)
    # The plain iteration is slow, but by convexity it brackets the minimum.
    least = np.where(pools.subsample > 0, gradient[:, None], np.inf).min(axis=2)
    low, high = np.vdot(pools.probability, least) / 2, np.vdot(sampler, gradient) / 2
    found = problem.optimal(slope=slope, pools=pools)
    assert high - low < 1e-6
    assert low - 1e-12 <= found.rate + slope * found.distortion <= high + 1e-9


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([0, 1e-7, 1e-3, 1, 30, 1e4]))
def test_selection_lies_between_random_and_unrestricted(seed, slope):
    points = np.random.default_rng(seed).dirichlet(np.full(3, 0.5), 3)
    pools = Pools(points, 3, size=1 + seed % 2)
    problem = problem_on(pools, seed)
    analyses = [
        problem.optimal(slope=slope),
        problem.optimal(slope=slope, pools=pools),
        problem.analyze(pools.random_sampler()),
    ]
    assert (np.diff([a.rate + slope * a.distortion for a in analyses]) > -1e-9).all()


def test_level_rate_and_ends():
    pools = Pools(POINTS, 2, size=1)
    problem = LearningProblem(learner=np.eye(3), distortion=[[0, 0.5, 1], [1, 0.5, 0]])
    steep = problem.optimal(slope=np.inf, pools=pools)
    assert steep.distortion == pytest.approx((0.5 * 0.15 + 0.01 + 0.5 * 0.16) / 2)
    found = problem.optimal(level=0.2, pools=pools)
    assert found.distortion == pytest.approx(0.2) and found.gap <= 1e-9
    assert found.rate > problem.optimal(level=0.2).rate
    assert problem.optimal(rate=found.rate, pools=pools).distortion == pytest.approx(0.2)
    with pytest.raises(ValueError, match=r"d_min=0\.082"):
        problem.optimal(level=0.05, pools=pools)


def test_a_whole_pool_leaves_no_choice():
    pools = Pools(POINTS, 2)
    found = problem_on(pools).optimal(level=10, pools=pools)
    assert_allclose(found.sampler, pools.random_sampler())


def test_bad_pools():
    pools = Pools(POINTS, 2, size=1)
    with pytest.raises(ValueError, match="exceeds"):
        Pools(POINTS, 2, size=3)
    with pytest.raises(ValueError, match="limit"):
        Pools(np.full((2, 100), 0.01), 50)
    with pytest.raises(ValueError, match="3 datasets"):
        problem_on(Pools(POINTS, 2)).optimal(slope=1, pools=pools)
    with pytest.raises(ValueError, match="Region 0 gives a pool"):
        problem_on(pools, obtainable=[[0, 1, 1], [1, 1, 1]]).optimal(slope=1, pools=pools)
