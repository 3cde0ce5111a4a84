"""Certificates against true risks that are known exactly."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline

from sklearn_rer import GibbsClassifier, ReverseKLClassifier
from sklearn_rer.certificate import certify
from sklearn_rer.reference import Finite, Gaussian, Uniform

SHIFT = 1.2  # a row is standard normal, moved this far along the first axis towards its class


def true_risk(classifier):
    """The expected risk of a posterior on finitely many models with an intercept."""
    models = np.reshape(classifier.reference.models, (len(classifier.posterior_.weights), -1))
    length = np.linalg.norm(models[:, :-1], axis=1)
    errors = [special.ndtr((s * models[:, -1] - SHIFT * models[:, 0]) / length) for s in (-1, 1)]
    return classifier.posterior_.weights @ np.mean(errors, axis=0)


def failures(estimator, n_draws, shape, prior_size, level, *, is_noise=False):
    """Return the number of draws on which the bound failed, and the mean bound."""
    rng = np.random.default_rng(0)
    bounds, truths = [], []
    for _ in range(n_draws):
        X, y = rng.normal(size=shape), rng.integers(2, size=shape[0])
        if not is_noise:
            X[:, 0] += SHIFT * (2 * y - 1)
        certificate = certify(
            estimator, X, y, confidence_level=level, prior_size=prior_size, random_state=rng
        )
        bounds.append(certificate.expected_risk_bound)
        truths.append(0.5 if is_noise else true_risk(certificate.estimator))
    return np.sum(np.less(bounds, truths)), np.mean(bounds)


def selector(kind):
    """Selecting features on all rows would make noise look learnable."""
    return make_pipeline(SelectKBest(k=8), kind(n_models=64))


def test_quickly_on_noise_with_more_features_than_rows():
    failed, _ = failures(selector(GibbsClassifier), 20, (100, 2000), 0.5, 0.95, is_noise=True)
    assert failed <= 1


MANY = Finite(np.random.default_rng(1).normal(size=(2000, 4)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "prior_size"),
    [
        (GibbsClassifier(n_models=64), 0.5),
        (ReverseKLClassifier(n_models=64, loss="log_loss"), 0.2),
        (GibbsClassifier(reference=MANY), 0),
        (GibbsClassifier(reference=Gaussian(), n_models=64), 0),
        (ReverseKLClassifier(reference=Uniform(-1, 1), n_models=64), 0),
    ],
)
def test_known_risk(estimator, prior_size):
    # At a low confidence failures are allowed often, so that an excess of them would show.
    failed, mean_bound = failures(estimator, 300, (120, 3), prior_size, 0.8)
    assert failed <= 0.2 * 300
    assert stats.norm.cdf(-SHIFT) < mean_bound < 0.35


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "shape", "prior_size"),
    [
        (GibbsClassifier(n_models=64), (40, 60), 0.5),
        (selector(ReverseKLClassifier), (100, 2000), 0.5),
        (GibbsClassifier(reference=Gaussian(), n_models=64), (30, 40), 0),
    ],
)
def test_noise_with_more_features_than_rows(estimator, shape, prior_size):
    failed, _ = failures(estimator, 300, shape, prior_size, 0.8, is_noise=True)
    assert failed <= 0.2 * 300
