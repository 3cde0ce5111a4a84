import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm

from sklearn_rer.compression import LearningProblem, compare_schemes

REFERENCE = json.loads((Path(__file__).parents[1] / "reference_values.json").read_text())
seeds = st.integers(0, 10**6)


def coin(source=(0.7, 0.3)):
    return LearningProblem(learner=np.eye(2), distortion=1 - np.eye(2), source=source)


def random_problem(seed, m=3, n=4, h=3):
    rng = np.random.default_rng(seed)
    learner = 0.7 * np.eye(n, h) + 0.3 * rng.dirichlet(np.full(h, 0.5), n)
    return LearningProblem(
        learner=learner / learner.sum(axis=1, keepdims=True),
        distortion=1 - np.eye(m, h) + 0.3 * rng.random((m, h)),
        source=rng.dirichlet(np.full(m, 8.0)),
    )


def middle(problem, share=0.5):
    return problem.optimal(level=problem.d_min + share * (problem.d_max - problem.d_min))


@pytest.mark.parametrize("key", ["learning_with_optimal_sampler", "learning_with_given_sampler"])
def test_reference_values(key):
    inputs, expected = (REFERENCE[key][0][part] for part in ("inputs", "expected"))
    problem = LearningProblem(
        learner=inputs["learner_by_dataset_and_hypothesis"],
        distortion=inputs["distortion_by_region_and_hypothesis"],
        source=inputs["region_probabilities"],
        obtainable=inputs.get("obtainable_by_region_and_dataset"),
    )
    if "sampler" in inputs:
        found = problem.analyze(inputs["sampler"], slope=inputs["slope"])
    else:
        found = problem.optimal(level=inputs["distortion_level"])
    information = found.information
    actual = {
        "mean_distortion": found.distortion,
        "rate": found.rate,
        "slope": found.slope,
        "sampler": found.sampler,
        "dataset_marginal": found.marginal,
        "mean_tilted_information_by_region": found.tilted_information_by_region,
        "dispersion": found.dispersion,
        "within": found.within.total,
        "within_information": found.within.information,
        "within_distortion_from_sampling": found.within.sampling,
        "within_distortion_from_learner": found.within.learner,
        "within_covariance": found.within.covariance,
        "between": found.between.total,
        "between_information": found.between.information,
        "between_distortion": found.between.distortion,
        "between_covariance": found.between.covariance,
        "third_absolute_central_moment": found.third_moment,
        "information_region_dataset": found.rate,
        "information_dataset_hypothesis": information.overfitting,
        "information_region_hypothesis": information.learned,
        "information_region_dataset_given_hypothesis": information.missed,
        "information_dataset_hypothesis_given_region": information.memorised,
        "variance_of_dataset_hypothesis_information_density": information.overfitting_variance,
        "min_distortion": problem.d_min,
    }
    for name, value in expected.items():
        assert_allclose(actual[name], value, rtol=0, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("case", [0, 1])
def test_tilted_information_of_a_coin(case):
    inputs, expected = (REFERENCE["bernoulli_hamming"][case][k] for k in ("inputs", "expected"))
    p = inputs["probability_of_one"]
    found = coin((1 - p, p)).optimal(level=inputs["distortion_level"])
    assert_allclose(
        found.tilted_information_by_region, expected["tilted_information_by_symbol"], atol=1e-9
    )


@given(seeds)
def test_terms_against_the_joint_law(seed):
    problem = random_problem(seed)
    sampler = np.random.default_rng(seed).dirichlet(np.ones(4), 3)
    found = problem.analyze(sampler, slope=1.5)
    given_region = sampler[:, :, None] * problem.learner
    joint = problem.source[:, None, None] * given_region

    def law(*kept):
        return joint.sum(axis=tuple({0, 1, 2} - set(kept)), keepdims=True)

    def within(a, b):
        a, b = (x - (given_region * x).sum(axis=(1, 2), keepdims=True) for x in (a, b))
        return (joint * a * b).sum()

    region_dataset = np.log(law(0, 1) / law(0) / law(1))
    overfitting = np.log(law(1, 2) / law(1) / law(2))
    missed = np.log(joint * law(2) / law(0, 2) / law(1, 2))
    memorised = np.log(joint * law(0) / law(0, 1) / law(0, 2))
    j = region_dataset + 1.5 * (problem.distortion[:, None] - found.distortion)
    rest, split = missed - memorised, found.information
    assert_allclose(found.tilted_information, j, atol=1e-12)
    assert found.dispersion == pytest.approx((joint * (j - found.rate) ** 2).sum())
    assert found.within.total == pytest.approx(within(j, j))
    assert split.missed == pytest.approx((joint * missed).sum())
    assert split.memorised == pytest.approx((joint * memorised).sum())
    assert split.within_overfitting == pytest.approx(within(overfitting, overfitting))
    assert split.within_rest == pytest.approx(within(rest, rest))
    assert split.within_covariance == pytest.approx(within(overfitting, rest))


@given(seeds)
def test_the_optimum_has_its_inverse_and_only_the_learners_variance(seed):
    problem = random_problem(seed)
    best = middle(problem)
    assert best.within.total == pytest.approx(best.slope**2 * best.within.learner)
    assert problem.optimal(rate=best.rate).distortion == pytest.approx(best.distortion, abs=1e-9)
    assert problem.optimal(slope=best.slope).rate == pytest.approx(best.rate, abs=1e-8)


def test_rates_at_and_beyond_the_ends():
    assert coin().optimal(rate=0).distortion == 0.3
    assert coin().optimal(rate=10).distortion == 0
    assert coin().curve(5).distortion.shape == (5,)
    apart = LearningProblem(learner=np.eye(2), distortion=1 - np.eye(2), obtainable=np.eye(2))
    with pytest.raises(ValueError, match=r"below 0\.693"):
        apart.optimal(rate=0.1)


def test_no_slope_gives_terms_without_totals():
    for found in (coin().analyze(np.full((2, 2), 0.5)), coin().optimal(level=0)):
        assert found.dispersion is found.within.total is found.between.total is None
        assert "dispersion=None" in repr(found)
        with pytest.raises(ValueError, match="finite slope"):
            found.approximate_rate(10, 0.1)
    assert coin().analyze(np.full((2, 2), 0.5)).within.sampling == 0.25


@pytest.mark.parametrize("seed", range(4))
def test_converse_holds_for_every_sampler(seed):
    problem = random_problem(seed)
    rng = np.random.default_rng(seed)
    deterministic = [np.eye(4)[list(choice)] for choice in product(range(4), repeat=3)]
    mixed = [(deterministic[a] + deterministic[b]) / 2 for a, b in rng.integers(64, size=(40, 2))]
    bounds = []
    for share in (0.05, 0.5):
        best = middle(problem, share)
        for sampler in deterministic + mixed:
            bounds.append(best.converse(sampler))
            assert bounds[-1] <= problem.excess_probability(sampler, best.distortion) + 1e-12
    assert max(bounds) > 0.2


def test_converse_has_the_closed_form():
    # For a uniform source j equals R(d), so the bound is 1 - n_datasets * exp(-R).
    best = LearningProblem(learner=np.eye(8), distortion=1 - np.eye(8)).optimal(level=0.01)
    sampler = np.eye(8)[[0, 1] * 4]
    assert best.converse(sampler) == pytest.approx(1 - 2 * np.exp(-best.rate))
    assert best.converse(sampler, n_datasets=4) == pytest.approx(1 - 4 * np.exp(-best.rate))
    assert best.converse(sampler, n_datasets=2**2000) == 0
    with pytest.raises(ValueError, match="at least 2"):
        best.converse(sampler, n_datasets=1)


def test_converse_from_a_given_sampler_holds_for_datasets_it_never_uses():
    problem = LearningProblem(learner=np.eye(3), distortion=[[0.5, 1, 0], [1, 0.5, 0]])
    found = problem.analyze(np.eye(2, 3), slope=20.0)
    assert found.converse([[0, 0, 1], [0, 0, 1]]) == 0


def test_approximations():
    best = coin().optimal(level=0.1)
    extra = np.sqrt(0.21 * np.log(7 / 3) ** 2 / 400) * norm.isf(0.05)
    assert best.approximate_rate(400, 0.05, delta=0.01) == pytest.approx(best.rate + extra + 0.01)
    assert best.approximate_sample_size(400, 0.05, bits_per_sample=8) == pytest.approx(
        400 * (best.rate + extra) / np.log(2**8)
    )
    assert best.approximate_distortion(400, 0.05) == pytest.approx(0.1 + extra / np.log(9))
    # Theorem 4.6 inverts Theorem 4.5, up to O(1 / k).
    level = best.approximate_distortion(10**6, 0.05)
    again = coin().optimal(level=level).approximate_rate(10**6, 0.05)
    assert again == pytest.approx(best.rate, abs=5e-6)
    with pytest.raises(ValueError, match="flat"):
        coin().optimal(level=0.5).approximate_distortion(10, 0.1)
    with pytest.raises(ValueError, match="epsilon"):
        best.approximate_rate(10, 1.0)


def test_block():
    problem = LearningProblem(
        learner=np.eye(2), distortion=[[0, 1], [3, 2]], source=[0.75, 0.25], obtainable=np.eye(2)
    )
    block = problem.block(2)
    assert_allclose(block.source, np.array([9, 3, 3, 1]) / 16)
    assert_allclose(block.mean_distortion, [[0, np.inf], [1.5, 1.5], [1.5, 1.5], [np.inf, 2]])
    assert repr(problem.block(3, learner=[[0.5, 0.5]])) == (
        "<LearningProblem: 8 regions, 1 datasets, 2 hypotheses>"
    )
    with pytest.raises(ValueError, match="smaller k"):
        problem.block(60)


def test_scheme_difference_against_enumeration():
    problem, rng = random_problem(0, m=2, n=2, h=2), np.random.default_rng(0)
    joint = problem.block(2)
    local = middle(problem)
    block = joint.analyze(rng.dirichlet(np.ones(2), 4), slope=3.0)
    run = rng.dirichlet(np.ones(2), 4)
    j, A, S = local.tilted_information, problem.learner, local.sampler
    masses, values = [], []
    for w1, w2, t1, t2, h1, h2, t, h in product(range(2), repeat=8):
        w = 2 * w1 + w2
        mass = S[w1, t1] * A[t1, h1] * S[w2, t2] * A[t2, h2] * run[w, t] * A[t, h]
        masses.append(joint.source[w] * mass)
        tilt = 3.0 * (joint.distortion[w, h] - local.distortion)
        density = np.log(block.sampler[w, t] / block.marginal[t])
        values.append(density + tilt - j[w1, t1, h1] - j[w2, t2, h2])
    mean, variance = np.dot(masses, values), np.cov(values, aweights=masses, ddof=0)
    spread = (2 * variance * np.sqrt(local.dispersion) / norm.pdf(norm.isf(0.1))) ** (1 / 3)

    found = compare_schemes(local, block, k=2, epsilon=0.1, sampler=run)
    expected = [mean, variance, mean / 2 - 3 / (2 * 2 ** (5 / 6)) * spread]
    assert_allclose([found.mean, found.variance, found.delta], expected)
    with pytest.raises(ValueError, match=r"block\(3\)"):
        compare_schemes(local, block, k=3, epsilon=0.1)
    narrow = joint.analyze([[1, 0]] * 4, slope=1.0)
    with pytest.raises(ValueError, match="undefined"):
        compare_schemes(local, narrow, k=2, epsilon=0.1, sampler=run)


def test_a_region_without_mass():
    problem = LearningProblem(learner=np.eye(3), distortion=1 - np.eye(3), source=[0.7, 0.3, 0.0])
    found, expected = problem.optimal(level=0.1), coin().optimal(level=0.1)
    assert_allclose(
        [found.dispersion, found.third_moment, found.converse(np.eye(3)[[0, 0, 2]])],
        [expected.dispersion, expected.third_moment, expected.converse([[1, 0], [1, 0]])],
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learner": [[0.5, 0.4], [0, 1]]}, "Each row of learner must sum to 1"),
        ({"distortion": np.ones((2, 3))}, "distortion must have shape"),
        ({"distortion": [[0, np.inf], [1, 0]]}, "finite"),
        ({"obtainable": [[1, 1], [0, 0]]}, "Region 1"),
        ({"obtainable": [[1, 0.5], [1, 1]]}, "booleans"),
    ],
)
def test_bad_problem(change, message):
    with pytest.raises(ValueError, match=message):
        LearningProblem(**{"learner": np.eye(2), "distortion": 1 - np.eye(2), **change})


def test_sampler_must_respect_what_is_obtainable():
    problem = LearningProblem(learner=np.eye(2), distortion=1 - np.eye(2), obtainable=np.eye(2))
    with pytest.raises(ValueError, match="dataset 0, which region 1"):
        problem.analyze([[1, 0], [1, 0]])
