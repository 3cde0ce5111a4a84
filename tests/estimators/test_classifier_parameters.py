import copy
from itertools import product

import numpy as np
import pytest
from estimator_tasks import GOOD, PLAIN, X, X_test, all_four, both_types, fit, y, y_test
from scipy import stats
from sklearn.exceptions import ConvergenceWarning

from sklearn_rer import integrate
from sklearn_rer.reference import Finite, Gaussian, Uniform

BAD_REFERENCES = [
    (Uniform([0] * 7, 1), "does not fit models of 4"),
    (Gaussian(np.zeros(3)), "then the intercept"),
    (Gaussian(cov=np.eye(3)), "does not fit models of 4"),
    (Finite(np.eye(3)), "does not fit models of 4"),
    (stats.multivariate_t(np.zeros(3)), "does not fit models of 4"),
    (Uniform(1, 1), "box is empty"),
    (Uniform(0, np.inf), "must be finite"),
    (Uniform("low", 1), "must hold numbers"),
    (Gaussian(cov=0), "positive definite"),
    (Gaussian(cov=np.ones((4, 4))), "positive definite"),
    (Gaussian(cov=np.eye(4) + np.eye(4, k=1)), "symmetric"),
    (Finite([]), "a row for each model"),
    (Finite(np.ones((5, 3, 4))), "3 rows of coefficients"),
    (Finite(np.eye(4), [1, -1, 1, 1]), "non-negative"),
    ("gaussian", "reference must be"),
]
BAD_SETTINGS = [
    ({"solver": "exact"}, "solver must be"),
    ({"solver": "quadrature"}, "one or two coefficients"),
    ({"solver": "sampling", "reference": Finite(np.eye(4))}, "enumerated"),
    ({"n_models": 0}, "n_models must be"),
    ({"n_jobs": 0}, "n_jobs must be"),
    ({"verbose": "yes"}, "verbose must be"),
    ({"random_state": "seed"}, "seed"),
    *(({"reference": reference}, message) for reference, message in BAD_REFERENCES),
]


def squares(models):
    return ((models - 1) ** 2).sum(axis=1)


@both_types
@pytest.mark.parametrize("lam", [0, -1, np.nan, np.inf, "small", None])
def test_a_bad_lam(estimator, lam):
    with pytest.raises(ValueError, match="lam must be a positive"):
        fit(estimator, lam=lam)


@both_types
def test_a_tiny_lam_gives_the_minimisers(estimator):
    model = fit(estimator, lam=1e-12, n_models="auto")
    assert model.posterior_.expected_risk == pytest.approx(model.posterior_.min_risk, abs=1e-9)
    assert model.score(X_test, y_test) > GOOD


@both_types
def test_a_huge_lam_gives_the_reference(estimator):
    """Under N(mean, I), a row's score is positive with probability Φ(mean·x / |x|)."""
    mean, design = np.array([1, 0, -1, 0.5]), np.c_[X, np.ones(len(X))]
    model = fit(estimator, lam=1e12, reference=Gaussian(mean), n_models="auto")
    expected = stats.norm.cdf(design @ mean / np.linalg.norm(design, axis=1))
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expected, atol=0.05)


@all_four
@pytest.mark.parametrize(
    ("params", "message"),
    [
        *BAD_SETTINGS,
        ({"fit_intercept": "no"}, "fit_intercept must be"),
        ({"loss": "square"}, "loss must be"),
        ({"loss": lambda margins: -margins}, "non-negative values, but it returned -"),
        ({"loss": lambda margins: margins * np.nan}, "it returned nan"),
        ({"loss": lambda margins: 1.0}, "one value for each margin"),
    ],
)
def test_a_failed_fit_names_its_cause_and_leaves_nothing(estimator, params, message):
    model = copy.deepcopy(estimator).set_params(**params)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    assert vars(model).keys() == model.get_params(deep=False).keys()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        *BAD_SETTINGS,
        ({"risk": 3}, "risk must be a function"),
        ({"risk": lambda models: 1.0}, "one number for each model"),
        ({"risk": lambda models: squares(models) * np.nan}, "it is nan"),
        ({"n_coefficients": 0}, "positive integer"),
        ({"min_lam": -1}, "positive"),
    ],
)
def test_integrate_names_the_cause(params, message):
    with pytest.raises(ValueError, match=message):
        integrate(**{"risk": squares, "reference": Gaussian(), "n_coefficients": 4} | params)


def test_a_risk_may_overwrite_its_argument():
    def in_place(models):
        models -= 1
        return (models**2).sum(axis=1)

    profile = integrate(in_place, Gaussian([0, 0, 0]), n_models=50, random_state=0)
    np.testing.assert_allclose(profile.risks, squares(profile.models), atol=1e-12)


@all_four
@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_an_interrupted_refit_keeps_the_earlier_fit(estimator, failure):
    def interrupt(margins):
        raise failure

    model = fit(estimator)
    before = model.predict_proba(X_test)
    with pytest.raises(failure):
        model.set_params(loss=interrupt).fit(X[:, :2], np.arange(len(y)) % 3)
    assert model.classes_.tolist() == [0, 1]
    np.testing.assert_array_equal(model.predict_proba(X_test), before)


@all_four
@pytest.mark.parametrize("loss", ["zero_one", "log_loss"])
def test_a_fit_neither_changes_nor_shares_its_inputs(estimator, loss):
    originals = (X, y, 1.0 + y, np.zeros(4), np.eye(4))
    rows, labels, weights, mean, cov = arrays = copy.deepcopy(originals)
    model = copy.deepcopy(estimator).set_params(reference=Gaussian(mean, cov), loss=loss)
    before = model.fit(rows, labels, weights).predict_proba(rows)
    for array, original in zip(arrays, originals, strict=True):
        np.testing.assert_array_equal(array, original)
        array[...] = 0
    np.testing.assert_array_equal(model.predict_proba(X), before)


@all_four
def test_verbose_reports_on_standard_error_and_changes_nothing(estimator, capsys):
    quiet = fit(estimator)
    assert capsys.readouterr() == ("", "")
    np.testing.assert_array_equal(fit(estimator, verbose=1).coef_, quiet.coef_)
    out, err = capsys.readouterr()
    assert not out
    assert "stage 2: lam=" in err or "2/2" in err


@pytest.mark.parametrize("n", [0, 2.5])
def test_a_bad_number_of_draws(n):
    with pytest.raises(ValueError, match="positive integer"):
        fit(PLAIN[0]).sample_models(n)


@pytest.mark.parametrize(
    "reference",
    [Uniform(-5, 5), stats.laplace(), stats.multivariate_t(np.zeros(4), df=10), stats.norm],
)
@pytest.mark.parametrize("loss", ["zero_one", "hinge"])
def test_other_references(reference, loss):
    model = fit(PLAIN[0], reference=reference, loss=loss, random_state=np.random.default_rng(0))
    assert model.score(X_test, y_test) > GOOD


def test_the_rows_of_a_finite_reference_combine_into_multiclass_models():
    rows, masses, labels = np.eye(2, 4), np.array([0.25, 0.75]), np.arange(len(y)) % 3
    choices = np.array([*product(range(2), repeat=3)])
    by_rows, by_models = (
        fit(PLAIN[0], y=labels, reference=reference, loss="log_loss").predict_proba(X)
        for reference in (Finite(rows, masses), Finite(rows[choices], masses[choices].prod(axis=1)))
    )
    np.testing.assert_allclose(by_rows, by_models)


def test_too_little_effort_is_warned_about():
    with pytest.warns(ConvergenceWarning, match="Raise n_models"):
        fit(PLAIN[0], X[:, :1], loss="hinge", solver="quadrature", n_models=1, lam=1e-9)
    with pytest.warns(ConvergenceWarning, match="Raise n_models"):
        integrate(lambda models: np.sin(99 * models).sum(axis=1), Gaussian([0, 0]), n_models=1)
