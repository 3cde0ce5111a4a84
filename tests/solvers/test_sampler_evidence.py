"""The evidence and the mixture, on exact samples of a tempered normal law."""

import numpy as np
import pytest
from scipy import special, stats

from sklearn_rer._models.laws import Normal
from sklearn_rer._solvers.sampler.evidence import Funnel, anchor, link, log_partitions
from sklearn_rer._solvers.sampler.jumps import Jumps
from sklearn_rer._solvers.sampler.mixture import mix
from sklearn_rer._solvers.sampler.moves import Chains, Stage
from sklearn_rer._solvers.sampler.tempering import Run, systematic_resample

SIZE, BETAS = 4, np.array([0, 1, 4, 15, 50])
MOVES = Jumps(
    lambda models: (models**2).sum(axis=(1, 2)) / 2, Normal(np.zeros(4), np.ones(4)), 1, 0
)


def log_partition(beta):
    return -SIZE / 2 * np.log1p(beta)


def exact_run(rng, *, anchored=False, repeats=1, betas=BETAS):
    """With `repeats`, each chain holds every one of its draws that many times."""
    stages = []
    for beta in betas:
        points = rng.normal(size=(30, 10, 1, SIZE)).repeat(repeats, axis=1) / np.sqrt(1 + beta)
        risks = MOVES.risks(points.reshape(-1, 1, SIZE)).reshape(30, -1)
        stages.append(Stage(beta, Chains(points, risks), np.arange(30), 10 * repeats, 10))
    links = [link(stages, k) for k in range(1, len(stages))]
    return Run(stages, links + (anchor(stages, MOVES, 3000, rng) if anchored else []), True)


@pytest.mark.parametrize("kind", [{}, {"repeats": 4}, {"anchored": True}], ids=str)
def test_log_z_is_unbiased_and_its_variance_is_as_stated(kind):
    rng = np.random.default_rng(0)
    runs = [exact_run(rng, **kind) for _ in range(100)]
    values, variances = np.swapaxes([log_partitions(*run[:2], 0.0) for run in runs], 0, 1)
    errors = (values - log_partition(BETAS))[:, 1:]
    stated = np.sqrt(variances.mean(axis=0))[1:]
    assert (np.abs(errors.mean(axis=0)) < 4 * stated / np.sqrt(100)).all()
    np.testing.assert_allclose(errors.std(axis=0), stated, rtol=0.3)


@pytest.mark.parametrize("n_stages", range(2, 80, 3))
def test_log_z_is_zero_at_the_reference_however_long_the_ladder(n_stages):
    betas = np.r_[0, 2.0 ** np.arange(n_stages - 1)]
    run = exact_run(np.random.default_rng(n_stages), anchored=True, betas=betas)
    values, variances = log_partitions(*run[:2], 0.0)
    assert values[0] == variances[0] == 0
    assert (np.abs(values - log_partition(betas)) <= 5 * np.sqrt(variances)).all()


def test_an_anchor_removes_the_error_gathered_on_the_way():
    plain, anchored = (exact_run(np.random.default_rng(0), anchored=a) for a in (False, True))
    assert log_partitions(*anchored[:2], 0.0)[1][-1] < log_partitions(*plain[:2], 0.0)[1][-1] / 9


def test_the_mixture_serves_every_beta_between_the_stages():
    mixture = mix(exact_run(np.random.default_rng(0)))
    assert special.logsumexp(mixture.log_mass) == pytest.approx(0, abs=1e-12)
    for beta in np.geomspace(0.01, 50, 20):
        value = special.logsumexp(mixture.log_mass - beta * mixture.risks)
        error = np.interp(beta, *mixture.errors)
        assert abs(value - log_partition(beta)) < 4 * error < 0.8


def test_a_funnel_follows_a_cone_and_knows_its_own_density():
    rng = np.random.default_rng(0)
    directions = np.c_[np.ones(5000), 0.01 * rng.normal(size=(5000, 9))]
    cone = directions * stats.chi(10).rvs((5000, 1), random_state=rng)
    funnel, normal = Funnel(cone), stats.multivariate_normal(cone.mean(axis=0), np.cov(cone.T))
    assert funnel.log_density(cone).mean() > normal.logpdf(cone).mean() + 0.25
    draws, log_densities = funnel.draw(50_000, rng)
    np.testing.assert_allclose(funnel.log_density(draws), log_densities, rtol=1e-9)
    narrow = stats.multivariate_normal(normal.mean, normal.cov / 2)
    assert np.exp(narrow.logpdf(draws) - log_densities).mean() == pytest.approx(1, abs=0.05)


def test_resampling_gives_each_record_its_due_to_within_one():
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(np.full(40, 0.3))
    counts = np.bincount(systematic_resample(weights, 100, rng), minlength=40)
    assert np.abs(counts - 100 * weights).max() < 1
