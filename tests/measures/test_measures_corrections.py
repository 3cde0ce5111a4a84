"""The corrected forms of the first paper's false statements; see docs/corrections.rst."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from measure_strategies import gamma_profile, lams, profiles, separable_profiles, with_massless
from numpy.testing import assert_allclose
from pytest import approx

from sklearn_rer.measures import RiskProfile

fractions = st.floats(0.01, 0.99)


@given(profiles(), lams, st.floats(-3, 3))
def test_lemma_3_a_better_model_outside_the_support_takes_the_mass_left_over(profile, lam, outside):
    inside = profile.reverse_kl(lam)
    extended = with_massless(profile, [outside, outside + 1], in_support=False)
    posterior = extended.reverse_kl(lam, support="all")
    assert posterior.beta == approx(max(inside.beta, -outside), abs=1e-11)
    kept = lam * profile.mass / (posterior.beta + profile.risks)
    assert_allclose(posterior.weights, [*kept, 1 - kept.sum(), 0], atol=1e-9)
    assert posterior.objective <= inside.objective + 1e-12
    assert_allclose(extended.reverse_kl(lam).weights, [*inside.weights, 0, 0], rtol=1e-11)


@given(profiles(log_mass=st.floats(-5000, 0) | st.floats(-5, 0)), lams)
def test_theorem_3_equal_minimisers_and_a_minimum_of_log_lam(profile, lam):
    posterior = profile.reverse_kl(lam)
    twin = posterior.as_gibbs()
    assert_allclose(twin.profile.risks, posterior.log_risks)
    assert_allclose(twin.log_weights, posterior.log_weights, atol=1e-10)
    assert twin.objective == approx(np.log(lam), abs=1e-8)


@given(profiles(), lams)
def test_theorem_3_the_printed_w_needs_lam(profile, lam):
    gibbs = profile.gibbs(lam)
    twin = gibbs.as_reverse_kl()
    assert twin.lam == lam
    assert_allclose(twin.weights, gibbs.weights, rtol=1e-9)
    risks = lam * np.exp(profile.risks / lam + gibbs.log_partition)
    assert_allclose(twin.profile.risks, risks, rtol=1e-10)
    printed = RiskProfile(risks - profile.normalization(lam), profile.log_mass)
    assert_allclose(printed.reverse_kl(lam).weights, gibbs.weights, atol=1e-9)


@given(profiles(), lams, lams)
def test_lemma_26_and_corollary_27(profile, lam, alpha):
    gibbs, reverse = profile.gibbs(lam), profile.reverse_kl(alpha)
    difference = gibbs.kl_posterior_reference - reverse.kl_posterior_reference
    closed_form = (
        reverse.expected_log_risk()
        - gibbs.expected_risk / lam
        - np.log(alpha)
        - gibbs.log_partition
    )
    assert difference == approx(closed_form, abs=1e-10)
    assert reverse.log_risk_sensitivity(gibbs) == approx(gibbs.kl(reverse) - difference, abs=1e-10)
    assert gibbs.sensitivity(reverse) / lam == approx(reverse.kl(gibbs) + difference, abs=1e-10)


@given(st.floats(1e-3, 1), st.floats(-4, -1))
def test_lemma_15_mass_gathers_near_the_minimiser_and_not_on_it(delta, exponent):
    lam = 10**exponent
    posterior = gamma_profile(1).reverse_kl(lam)
    assert posterior.rashomon_mass(0) == 0
    assert posterior.rashomon_mass(delta) >= 1 - lam / delta


@given(separable_profiles, lams)
def test_lemma_20_is_strict_when_the_minimisers_have_mass(profile, lam):
    assert profile.min_risk < profile.reverse_kl(lam).expected_risk < lam + profile.min_risk


@given(profiles(), lams, fractions)
def test_lemma_20_is_an_equality_below_the_critical_lam(profile, distance, fraction):
    profile = with_massless(profile, [profile.min_risk - distance] * 2, in_support=True)
    lam = fraction * profile.critical_lam
    posterior = profile.reverse_kl(lam)
    assert posterior.expected_risk == approx(lam + profile.min_risk, abs=1e-11)
    assert posterior.condensed_mass == approx(1 - fraction)
    assert_allclose(posterior.weights[-2:], (1 - fraction) / 2)
    assert_allclose(np.exp(posterior.log_weights), posterior.weights)
    assert (posterior.beta, posterior.log_gap) == (-profile.min_risk, -np.inf)
    assert posterior.kl_posterior_reference == np.inf


@given(profiles(), lams, lams)
def test_a_rare_minimiser_behaves_like_one_of_zero_mass(profile, distance, lam):
    risks = np.r_[profile.risks, profile.min_risk - distance]
    rare = RiskProfile(risks, np.r_[profile.log_mass, -5000]).reverse_kl(lam)
    massless = with_massless(profile, risks[-1:], in_support=True).reverse_kl(lam)
    assert_allclose(rare.weights, massless.weights, atol=1e-11)
    assert rare.weights[-1] == approx(rare.condensed_mass, abs=1e-11)


@given(lams)
def test_example_1_needs_an_atom_below_one_half(lam):
    posterior = gamma_profile(0).reverse_kl(lam)
    assert posterior.weights[-1] == approx(max(0, 1 - 2 * lam), abs=1e-9)
