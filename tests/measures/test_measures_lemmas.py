"""The statements of "Asymmetry of the Relative Entropy ..." that hold as printed."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from measure_strategies import (
    any_measure,
    gamma_profile,
    grid_risks,
    lams,
    profiles,
    separable_profiles,
    with_massless,
)
from numpy.testing import assert_allclose
from pytest import approx
from scipy.special import logsumexp

from sklearn_rer.measures import RiskProfile

KINDS = ["gibbs", "reverse_kl"]
factors = st.floats(1.01, 100)
epsilons = st.floats(1e-6, 0.99)
fractions = st.floats(0.01, 0.99)


def density(posterior):
    return posterior.weights / posterior.profile.mass


@given(profiles(), lams, st.data())
def test_lemma_1_gibbs_is_the_unique_minimiser(profile, lam, data):
    gibbs, other = profile.gibbs(lam), any_measure(data, profile)
    log_partition = profile.log_partition_function(-1 / lam)
    assert_allclose(density(gibbs), np.exp(-log_partition - profile.risks / lam), rtol=1e-10)
    surplus = other.expected_risk + lam * other.kl(profile) + lam * log_partition
    assert surplus == approx(lam * other.kl(gibbs), abs=1e-10)


@given(profiles(), lams, st.data())
def test_lemma_2_reverse_kl_is_the_unique_minimiser(profile, lam, data):
    posterior, other = profile.reverse_kl(lam), any_measure(data, profile)
    assert_allclose(density(posterior), lam / (posterior.beta + profile.risks), rtol=1e-9)
    ratio = other.mass / posterior.weights
    surplus = other.expected_risk + lam * profile.kl(other) - posterior.objective
    assert surplus == approx(lam * profile.mass @ (ratio - 1 - np.log(ratio)), abs=1e-9)


@given(profiles(), lams)
def test_lemma_5_normalization_is_increasing_and_smooth(profile, lam):
    step = 1e-5 * lam
    slope = (profile.normalization(lam + step) - profile.normalization(lam - step)) / (2 * step)
    assert slope == approx(1 / (profile.mass @ density(profile.reverse_kl(lam)) ** 2), rel=1e-5)


@given(profiles(), lams)
def test_lemma_6_every_beta_above_minus_min_risk_is_reached(profile, gap):
    beta = gap - profile.min_risk
    assert profile.normalization(profile.inverse_normalization(beta)) == approx(beta, abs=1e-11)


@given(profiles(), lams)
def test_lemma_6_and_10_the_domain_is_closed_when_the_minimiser_has_no_mass(profile, distance):
    profile = with_massless(profile, [profile.min_risk - distance], in_support=True)
    critical = profile.critical_lam
    assert critical == approx(
        1 / np.sum(profile.mass[:-1] / (profile.risks - profile.min_risk)[:-1])
    )
    assert profile.inverse_normalization(-profile.min_risk) == critical
    assert profile.normalization(critical) == approx(-profile.min_risk, abs=1e-11)
    assert profile.normalization(1.001 * critical) > -profile.min_risk


@given(profiles(), st.floats(-300, 300))
def test_corollaries_7_and_8_a_finite_set_has_a_solution_for_every_lam(profile, exponent):
    posterior = profile.reverse_kl(10**exponent)
    assert posterior.weights.sum() == approx(1, abs=1e-12)
    assert np.isfinite(posterior.log_gap)


@given(profiles(), lams)
def test_corollaries_9_and_22_beta_lies_between_0_and_lam(profile, lam):
    assert profile.normalization(lam) <= lam
    assert RiskProfile(profile.risks - profile.min_risk, profile.log_mass).normalization(lam) > 0


@given(profiles())
def test_lemmas_10_and_21_limits_as_lam_vanishes(profile):
    assert profile.normalization(1e-13) == approx(-profile.min_risk, abs=2e-13)
    assert profile.reverse_kl(1e-13).expected_risk == approx(profile.min_risk, abs=2e-13)


@given(profiles(), lams)
def test_lemma_11_the_density_falls_with_the_risk(profile, lam):
    values = density(profile.reverse_kl(lam))
    change = np.sign(np.log(values / values[:, None]).round(9))
    assert np.array_equal(change, -np.sign(profile.risks - profile.risks[:, None]))


@given(profiles(), lams)
def test_lemma_12_the_density_is_positive_and_peaks_at_the_minimisers(profile, lam):
    posterior = profile.reverse_kl(lam)
    peak, best = lam / np.exp(posterior.log_gap), profile.risks == profile.min_risk
    assert_allclose(density(posterior)[best], peak, rtol=1e-12)
    assert np.all((density(posterior)[~best] > 0) & (density(posterior)[~best] < peak))


@pytest.mark.parametrize("kind", KINDS)
@given(profiles())
def test_lemmas_13_and_14_limits_of_the_density(kind, profile):
    tilt, best = getattr(profile, kind), profile.risks == profile.min_risk
    assert_allclose(density(tilt(1e13)), 1, rtol=1e-12)
    assert_allclose(density(tilt(1e-14)), best / profile.mass[best].sum(), atol=1e-10)


@given(profiles(), lams)
def test_lemmas_14_15_and_21_limits_at_a_positive_critical_lam(profile, distance):
    profile = with_massless(profile, [profile.min_risk - distance], in_support=True)
    critical = profile.critical_lam
    posterior = profile.reverse_kl(critical * (1 + 1e-11))
    limit = critical / (profile.risks[:-1] - profile.min_risk)
    assert_allclose(posterior.weights[:-1] / profile.mass[:-1], limit, rtol=1e-7)
    assert posterior.rashomon_mass(profile.min_risk) == 0
    assert posterior.expected_risk == approx(critical + profile.min_risk, abs=1e-8)


@given(profiles(log_mass=st.floats(-5000, 0) | st.floats(-5, 0)), lams)
def test_lemma_16_expected_risk_is_lam_minus_beta(profile, lam):
    posterior = profile.reverse_kl(lam)
    beta = np.exp(posterior.log_gap) - profile.min_risk
    assert posterior.beta == approx(beta, abs=1e-11)
    assert posterior.expected_risk == approx(lam - beta, abs=1e-11)


@given(profiles(), lams, factors)
def test_lemma_17_and_corollary_19_the_risk_rises_to_the_references(profile, lam, factor):
    low, high = (profile.reverse_kl(value).expected_risk for value in (lam, lam * factor))
    assert profile.is_separable == (len(set(profile.risks)) > 1)
    if profile.is_separable:
        assert profile.min_risk < low < high < profile.expected_risk
    else:
        assert profile.min_risk == low == high == profile.expected_risk


@given(separable_profiles, st.floats(-2, 10).map(lambda exponent: 10**exponent))
def test_lemma_18_and_its_chi_square_form(profile, lam):
    posterior = profile.reverse_kl(lam)
    gain = posterior.sensitivity(profile)
    assert gain >= lam * np.expm1(posterior.kl_reference_posterior)
    # dQ/dP - 1 = (L - R)/λ, so χ²(Q‖P) is the variance of L/λ under P.
    chi_square = posterior.weights @ ((profile.risks - posterior.expected_risk) / lam) ** 2
    assert gain == approx(lam * chi_square, rel=1e-9, abs=0)


@given(profiles(), lams, epsilons)
def test_theorem_2_with_an_explicit_lam(profile, distance, epsilon):
    delta = profile.min_risk + distance
    assert profile.reverse_kl(epsilon * distance).is_optimal(delta, epsilon)
    assert profile.largest_optimal_lam(delta, epsilon, "reverse_kl") >= epsilon * distance


@pytest.mark.parametrize("kind", KINDS)
@given(profiles(), grid_risks, epsilons)
def test_largest_optimal_lam_is_the_boundary(kind, profile, distance, epsilon):
    delta, tilt = profile.min_risk + distance, getattr(profile, kind)
    lam = profile.largest_optimal_lam(delta, epsilon, kind)
    if profile.mass[profile.risks > delta].sum() < epsilon:
        assert lam == np.inf
    else:
        assert tilt(lam).is_optimal(delta, epsilon)
        assert 1 - tilt(lam).rashomon_mass(delta) == approx(epsilon, rel=1e-8)


@given(profiles(), lams)
def test_lemma_23(profile, lam):
    posterior = profile.reverse_kl(lam)
    assert_allclose(posterior.log_risks, np.log(posterior.beta + profile.risks), atol=1e-9)
    forward = posterior.expected_log_risk() + posterior.kl_posterior_reference
    backward = posterior.expected_log_risk(profile) - posterior.kl_reference_posterior
    assert (forward, backward) == approx((np.log(lam), np.log(lam)), abs=1e-11)


@given(profiles(), lams, st.data())
def test_lemma_24_and_its_type_one_twin(profile, lam, data):
    other, reverse, gibbs = any_measure(data, profile), profile.reverse_kl(lam), profile.gibbs(lam)

    def divergences(posterior):
        return other.kl(posterior) - other.kl(profile) + posterior.kl(profile)

    assert reverse.log_risk_sensitivity(other) == approx(divergences(reverse), abs=1e-10)
    assert gibbs.sensitivity(other) == approx(lam * divergences(gibbs), abs=1e-10)
    assert gibbs.sensitivity(other) == approx(other.expected_risk - gibbs.expected_risk, abs=1e-12)


@given(separable_profiles, st.floats(-2, 12).map(lambda exponent: 10**exponent))
def test_corollary_25_and_the_jeffreys_divergence(profile, lam):
    reverse, gibbs = profile.reverse_kl(lam), profile.gibbs(lam)
    assert reverse.log_risk_sensitivity(profile) > 0
    assert reverse.log_risk_sensitivity(profile) == approx(reverse.jeffreys(profile), 1e-9, abs=0)
    assert gibbs.sensitivity(profile) == approx(lam * gibbs.jeffreys(profile), 1e-9, abs=0)


@given(profiles(risks=st.floats(-3, 3)), st.floats(-50, 50))
def test_log_partition_function(profile, t):
    expected = logsumexp(profile.log_mass + t * profile.risks)
    assert profile.log_partition_function(t) == approx(expected, abs=1e-12)


@given(lams)
def test_example_2_beta_stays_positive(lam):
    profile = gamma_profile(1)
    posterior = profile.reverse_kl(lam)
    assert posterior.beta > 0
    assert posterior.condensed_mass == 0


@given(lams, fractions, lams)
def test_example_3_two_risk_levels(lam, share, risk):
    half = (risk - lam) / 2
    beta = RiskProfile([0, risk], np.log([share, 1 - share])).normalization(lam)
    assert beta == approx(np.sqrt(half**2 + lam * risk * share) - half, rel=1e-9)
