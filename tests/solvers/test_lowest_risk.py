"""Type-II's search, and the mass that condenses at its end."""

import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

from sklearn_rer import ReverseKLClassifier
from sklearn_rer.reference import Gaussian, Uniform


def noisy(n=300, size=6, seed=0):
    return make_classification(n, size, n_redundant=0, flip_y=0.2, random_state=seed)


def signed_rows(X, y):
    return np.c_[X, np.ones(len(X))] * (2 * y - 1)[:, None]


def fit(X, y, lam=0.01, **params):
    return ReverseKLClassifier(lam, solver="sampling", random_state=0, **params).fit(X, y)


@pytest.mark.parametrize(
    "reference",
    ["auto", Gaussian(), Gaussian(3, 0.1), Uniform(-1, 2), stats.norm(), stats.uniform(-1, 2)],
    ids=["auto", "normal", "shifted", "box", "scipy normal", "scipy box"],
)
def test_breast_cancer_is_separated(reference):
    X, y = load_breast_cancer(return_X_y=True)
    classifier = fit(scale(X), y, reference=reference, probabilities="votes", n_models=300)
    posterior = classifier.posterior_
    assert posterior.min_risk == 0
    assert classifier.score(scale(X), y) == 1
    assert posterior.expected_risk == pytest.approx(0.01 - posterior.beta, abs=1e-9)


def test_a_wild_row_does_not_hide_separability():
    X, y = load_breast_cancer(return_X_y=True)
    X = scale(X)
    X[0] *= 1e9
    signed = signed_rows(X, y) / np.linalg.norm(X, axis=1, keepdims=True)
    assert optimize.linprog(np.zeros(31), -signed, -np.ones(len(y)), bounds=(None, None)).success
    assert fit(X, y, n_models=100).posterior_.min_risk == 0


@pytest.mark.parametrize("load", [load_wine, pytest.param(load_digits, marks=pytest.mark.slow)])
def test_several_classes_are_separated(load):
    assert fit(*load(return_X_y=True), n_models=100).posterior_.min_risk == 0


@pytest.mark.parametrize("seed", range(5))
def test_the_least_risk_is_a_models_and_no_worse_than_logistic_regression(seed):
    X, y = noisy(size=4 + 5 * seed, seed=seed)
    classifier = fit(X, y, lam=1e-9, n_models=100)
    least = classifier.posterior_.min_risk
    assert least <= 1 - LogisticRegression(alpha=1e-6).fit(X, y).score(X, y)
    risks = (classifier.sample_models(20, random_state=0) @ signed_rows(X, y).T <= 0).mean(axis=1)
    np.testing.assert_allclose(risks, least, rtol=1e-12)


def test_models_stay_in_a_box_that_excludes_the_best_direction():
    X, y = noisy()
    models = fit(X, y, reference=Uniform(1, 2)).sample_models(500, random_state=0)
    assert 1 <= models.min() <= models.max() <= 2


def test_the_condensed_mass_matches_draws_from_the_reference():
    X, y = noisy(size=12)
    posterior = fit(X, y, lam=0.1, reference=Gaussian()).posterior_
    draws = np.random.default_rng(0).normal(size=(50_000, 13))
    excess = (draws @ signed_rows(X, y).T <= 0).mean(axis=1) - posterior.min_risk
    expected = 1 - 0.1 * np.mean(1 / excess)
    assert posterior.rashomon_mass(posterior.min_risk) == pytest.approx(expected, abs=0.015)


def logistic(margins):
    return -special.log_expit(margins)


@pytest.mark.parametrize("loss", ["log_loss", logistic])
def test_the_atom_of_the_log_loss_is_the_maximum_likelihood_model(loss):
    X, y = noisy(size=4)
    best = LogisticRegression(alpha=1e-12, tol=1e-12, solver="newton-cg").fit(X, y)
    classifier = fit(X, y, lam=1e-6, loss=loss, probabilities="votes", n_models=300)
    posterior = classifier.posterior_
    assert posterior.min_risk == pytest.approx(log_loss(y, best.predict_proba(X)), abs=1e-9)
    assert posterior.expected_risk == pytest.approx(posterior.min_risk + 1e-6, abs=1e-9)
    assert posterior.log_gap == -np.inf
    np.testing.assert_allclose(classifier.coef_, best.coef_, atol=1e-4)


@pytest.mark.parametrize("bound", [None, 0.2])
def test_the_atom_of_the_hinge_solves_its_linear_program(bound):
    X, y = noisy()
    limits = [(bound and -bound, bound)] * 7 + [(0, None)] * len(y)
    costs = np.r_[np.zeros(7), np.ones(len(y)) / len(y)]
    constraints = -np.c_[signed_rows(X, y), np.eye(len(y))]
    least = optimize.linprog(costs, constraints, -np.ones(len(y)), bounds=limits).fun
    reference = Uniform(-bound, bound) if bound else Gaussian()
    assert fit(X, y, loss="hinge", reference=reference).posterior_.min_risk == pytest.approx(
        least, abs=1e-6
    )


def test_separate_minimising_regions_do_not_stall_the_search():
    """In general position, some best model passes through two rows, which it can then get right."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 2)), rng.integers(2, size=60)
    signed = signed_rows(X, y)
    first, second = np.triu_indices(60, 1)
    margins = np.cross(signed[first], signed[second]) @ signed.T
    fewest = min((margins < -1e-9).sum(axis=1).min(), (margins > 1e-9).sum(axis=1).min())
    assert fit(X, y).posterior_.min_risk == pytest.approx(fewest / 60)
