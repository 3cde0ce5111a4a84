"""The counterexamples in the manual, and the bounds of Appendix D against enumeration."""

from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binom

from sklearn_rer.compression import LearningProblem, Pools, bounds

COIN = LearningProblem(learner=np.eye(2), distortion=1 - np.eye(2))


def test_theorem_4_4_is_false_in_bits():
    best, sampler = COIN.optimal(level=0.01), [[1, 0], [1, 0]]
    assert COIN.excess_probability(sampler, 0.01) == 0.5
    assert 1 - np.exp(-best.rate / np.log(2)) == pytest.approx(0.601, abs=5e-4)
    assert best.converse(sampler) == pytest.approx(0.471, abs=5e-4)


def test_theorem_4_4_is_false_under_the_optimal_sampler():
    problem = LearningProblem(
        learner=[[0.9, 0, 0.1, 0, 0], [0, 0.9, 0.1, 0, 0], [0, 0, 0, 1, 0], [0, 0, 0, 0, 1]],
        distortion=[[0, 1, 10, 1.1, 10], [1, 0, 10, 10, 1.1]],
    )
    best, safe = problem.optimal(level=1.1), [[0, 0, 1, 0], [0, 0, 0, 1]]
    assert problem.excess_probability(safe, 1.1) == 0
    assert best.converse(best.sampler, n_datasets=4) == pytest.approx(0.1, abs=1e-6)
    assert best.converse(safe, n_datasets=4) == 0


def test_assumption_ii_fails_for_finitely_many_regions():
    assert COIN.optimal(level=0.1).rate == pytest.approx(0.368, abs=5e-4)
    least = [COIN.block(k).d_min for k in (1, 3, 9)]
    assert least == pytest.approx([0, 0.25, 0.363], abs=5e-4)


def test_theorem_d_3_needs_the_square_root():
    # The points are uniform on a continuum, so all n differ, and a hypothesis is a fair coin at
    # each. Only whether all n coins show "right" matters for the information density.
    n, rare, delta = 100, 2e-6, 1e-6
    fits = rare + (1 - rare) * 2.0**-n
    masses, density = np.array([fits, 1 - fits]), np.log([fits * 2.0**n, 1 - rare])
    information = masses @ density
    variance = masses @ (density - information) ** 2
    printed = np.sqrt((information + variance / np.sqrt(delta / 2) + np.log(2 / delta)) / (2 * n))
    corrected = bounds.information_gap_bound(information, variance, n_samples=n, delta=delta)
    assert fits > delta  # the chance of a gap of 1/2
    assert [printed, corrected] == pytest.approx([0.342, 0.797], abs=1e-3)


def test_d_34_needs_twice_the_covariance():
    found = COIN.analyze([[0.75, 0.25], [0.75, 0.25]])
    split = found.information
    assert found.within.information == pytest.approx(0)
    variances = split.within_overfitting + split.within_rest
    assert variances + split.within_covariance == pytest.approx(0.226, abs=5e-4)
    assert variances + 2 * split.within_covariance == pytest.approx(0)


def test_d_44_counts_random_components():
    heads = np.arange(5)
    problem = LearningProblem(learner=[binom.pmf(heads, 4, 0.5)], distortion=[heads / 4])
    variance, printed = problem.analyze([[1]]).within.learner, 1 * 0.25**2 / 2
    assert printed < variance == pytest.approx(1 / 16)
    assert bounds.learner_variance_bound(0.25, n_components=4) == 1 / 8


@pytest.mark.parametrize(("n", "lam"), list(product([4, 30], [0.01, 0.3, 5])))
def test_bounds_hold_for_a_gibbs_learner(n, lam):
    rng = np.random.default_rng(n)
    points, losses = rng.dirichlet(np.ones(3)), rng.random((3, 5))
    pools = Pools([points], n)
    training = losses[pools.datasets].mean(axis=1)
    learner = softmax(-training / lam, axis=1)
    found = LearningProblem(learner=learner, distortion=[points @ losses]).analyze(
        pools.random_sampler()
    )
    joint, gap, split = (
        found.marginal[:, None] * learner,
        points @ losses - training,
        found.information,
    )
    assert abs((joint * gap).sum()) <= bounds.expected_gap_bound(split.overfitting, n_samples=n)

    fewer = [np.delete(pools.datasets, i, axis=1) for i in range(n)]
    without = softmax(-losses[np.array(fewer)].mean(axis=2) / lam, axis=2)
    beta = np.abs((without - learner) @ losses.T).max()
    assert found.within.sampling <= bounds.sampling_variance_bound(beta, n_samples=n)
    for delta in (0.5, 0.01):
        size = bounds.information_gap_bound(
            split.overfitting, split.overfitting_variance, n_samples=n, delta=delta
        )
        stable = bounds.stability_gap_bound(beta, 1.0, n_samples=n, n_components=1, delta=delta)
        assert joint[np.abs(gap) > size].sum() <= delta and joint[gap > stable].sum() <= delta


def test_stability_bound_is_the_printed_formula():
    found = bounds.stability_gap_bound(
        0.01, 0.1, n_samples=50, n_components=8, delta=2 / np.e**4, max_loss=3
    )
    assert found == pytest.approx(0.02 + ((3 + 2) / 10 + 4 * 0.1) * 2)
    with pytest.raises(ValueError, match="information"):
        bounds.expected_gap_bound(-1.0, n_samples=10)
