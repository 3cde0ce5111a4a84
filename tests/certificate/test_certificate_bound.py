"""The inequality and the importance sample, against exact sums and closed forms."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from sklearn_rer import GibbsClassifier
from sklearn_rer.certificate._bound import risk_bound
from sklearn_rer.certificate._certificate import _rounded_up
from sklearn_rer.certificate._given_prior import _importance_sample, given_prior
from sklearn_rer.reference import Gaussian, Uniform

risks = st.floats(0, 1)
divergences = st.floats(0, 200)
sizes = st.integers(1, 10**7)
levels = st.floats(1e-6, 1 - 1e-12)


def kl_inverse(risk, budget):
    def excess(p):
        return special.rel_entr(risk, p) + special.rel_entr(1 - risk, 1 - p) - budget

    top = 1 - 1e-15
    if risk >= top or excess(top) <= 0:
        return 1.0
    return optimize.brentq(excess, risk, top, xtol=1e-15)


@given(risks, divergences, sizes, levels)
def test_never_below_the_chernoff_limit(risk, divergence, m, level):
    limit = kl_inverse(risk, (divergence - np.log1p(-level)) / m)
    assert limit - 1e-9 <= risk_bound(risk, divergence, m, level) <= 1


@pytest.mark.parametrize("m", [250, 10_000, 1_000_000])
@pytest.mark.parametrize("risk", [0, 0.01, 0.1, 0.5])
@pytest.mark.parametrize("divergence", [0, 5, 20])
def test_tighter_than_the_usual_kl_bound(m, risk, divergence):
    usual = kl_inverse(risk, (divergence + np.log(2 * np.sqrt(m) / 0.05)) / m)
    assert risk_bound(risk, divergence, m, 0.95) < usual


@given(risks, divergences, sizes, st.floats(0.01, 0.99))
def test_grows_with_risk_divergence_and_confidence(risk, divergence, m, level):
    floor = risk_bound(risk, divergence, m, level) - 1e-12
    assert risk_bound((1 + risk) / 2, divergence, m, level) >= floor
    assert risk_bound(risk, divergence + 1, m, level) >= floor
    assert risk_bound(risk, divergence, m, (1 + level) / 2) >= floor


@pytest.mark.parametrize("m", [1, 7, 120])
def test_one_model_fails_no_more_often_than_allowed(m):
    bounds = np.array([risk_bound(errors / m, 0.0, m, 0.9) for errors in range(m + 1)])
    # The chance of failure peaks just above each bound.
    assert stats.binom.cdf(np.arange(m), m, bounds[:-1])[bounds[:-1] < 1].max(initial=0) <= 0.1
    assert bounds[-1] == 1


def test_solves_its_equation_in_high_precision():
    m, risk, divergence = 400, 0.03, 2.5
    with mpmath.workdps(40):
        p = mpmath.mpf(risk_bound(risk, divergence, m, 0.95))
        grid = [mpmath.mpf(1) / 4 * 12 ** (mpmath.mpf(j) / 29) for j in range(30)] + [5, 10]
        mean = sum(mpmath.exp(-c * m * risk) / (1 - p + p * mpmath.exp(-c)) ** m for c in grid) / 32
        assert 0 <= mpmath.log(mean) - divergence - mpmath.log(20) < 1e-9


@given(st.floats(1e-12, 1))
def test_printed_bounds_are_rounded_up(bound):
    assert bound * (1 - 1e-12) <= float(_rounded_up(bound)[:-1]) / 100 <= bound * 1.01


def test_importance_masses_are_unbiased():
    rng = np.random.default_rng(0)
    guides = rng.normal([2, 0, 0], [0.3, 1, 0.5], (500, 3))
    totals = []
    for _ in range(300):
        draws, log_mass = _importance_sample(guides, rng)
        inside = (abs(draws[:, 0] - 2) < 0.4) & (abs(draws[:, 2]) < 0.5)
        totals.append(np.exp(log_mass) @ inside)
    exact = (special.ndtr(2.4) - special.ndtr(1.6)) * (2 * special.ndtr(0.5) - 1)
    assert abs(np.mean(totals) - exact) < 4 * stats.sem(totals) < 0.02 * exact


@pytest.mark.parametrize(
    ("reference", "draw"),
    [
        (
            Uniform([-1, -2, 0], [3, 1, 1]),
            lambda rng, n: rng.uniform([-1, -2, 0], [3, 1, 1], (n, 3)),
        ),
        (
            Gaussian([1, 0, -1], [[2, 1, 0], [1, 1, 0], [0, 0, 3]]),
            lambda rng, n: rng.multivariate_normal(
                [1, 0, -1], [[2, 1, 0], [1, 1, 0], [0, 0, 3]], n
            ),
        ),
    ],
)
def test_stand_in_has_the_mass_of_the_reference(reference, draw):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 2))
    y = X[:, 0] + 0.3 * rng.normal(size=40) > 0

    def is_good(models):
        return ((models[:, :2] @ X.T + models[:, 2:] > 0) != y).mean(axis=1) <= 0.15

    learner = GibbsClassifier(reference=reference, n_models=5000, random_state=0)
    prior, log_total = given_prior(learner, X, y, 0.95, rng)
    mass = np.exp(log_total) * np.average(is_good(prior.models[:, 0]), weights=prior.weights)
    assert mass == pytest.approx(is_good(draw(rng, 200_000)).mean(), rel=0.15)
