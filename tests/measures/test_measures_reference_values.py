"""Both posteriors against stored high-precision values."""

import json
from pathlib import Path

import numpy as np
import pytest
from measure_strategies import gamma_profile
from numpy.testing import assert_allclose

from sklearn_rer.measures import RiskProfile

VALUES = json.loads((Path(__file__).parents[1] / "reference_values.json").read_text())
ATTRIBUTES = {
    "masses": "weights",
    "log_masses": "log_weights",
    "kl_solution_to_reference": "kl_posterior_reference",
    "kl_reference_to_solution": "kl_reference_posterior",
    "log_beta_plus_min_risk": "log_gap",
    "atom_on_minimizer": "condensed_mass",
}


def decode(field, value):
    """Null stands for -inf in a logarithm and for +inf in a divergence."""
    stored = np.array(value, dtype=float)
    return np.where(np.isnan(stored), np.inf if field.startswith("kl") else -np.inf, stored)


def assert_matches(posterior, expected, rtol):
    for field, value in expected.items():
        actual = getattr(posterior, ATTRIBUTES.get(field, field))
        assert_allclose(actual, decode(field, value), rtol=rtol, atol=0, err_msg=field)
        assert type(actual) is (np.ndarray if isinstance(value, list) else float)


@pytest.mark.parametrize("case", VALUES["finite_model_sets"], ids=lambda case: case["name"])
def test_finite_model_sets(case):
    inputs, expected = case["inputs"], case["expected"]
    lam = inputs["regularization"]
    profile = RiskProfile(inputs["risks"], decode("log", inputs["log_reference_masses"]))
    posteriors = {
        "type_one": profile.gibbs(lam),
        "type_two": profile.reverse_kl(lam),
        "type_two_over_all_models": profile.reverse_kl(lam, support="all"),
    }
    for name, posterior in posteriors.items():
        assert posterior.min_risk == expected["min_risk_on_support"]
        assert_matches(posterior, expected.get(name, expected["type_two"]), rtol=1e-9)


@pytest.mark.parametrize("case", VALUES["continuous_model_sets"], ids=lambda case: case["name"])
def test_continuous_model_sets(case):
    inputs, expected = case["inputs"], case["expected"]
    lam = inputs["regularization"]
    profile = gamma_profile(inputs["squared_error_target"])
    assert profile.min_risk == expected["min_risk_on_support"]
    assert profile.critical_lam == pytest.approx(expected["critical_regularization"], abs=1e-9)
    assert_matches(profile.gibbs(lam), expected["type_one"], rtol=1e-9)
    assert_matches(profile.reverse_kl(lam), expected["type_two"], rtol=1e-9)
