"""diagnose on this package's classifiers, whose randomness has a known law."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_rer import GibbsClassifier, ReverseKLClassifier
from sklearn_rer.compression import diagnose
from sklearn_rer.reference import Finite

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 2))
Y = np.where(X[:, 0] + 0.5 * rng.normal(size=600) > 0, "yes", "no")
SIDE = (X[:, 1] > 0).astype(int)
MODELS = np.vstack([rng.normal(size=(30, 3)), np.zeros(3)])  # the last one always ties
OPTIONS = {"regions": SIDE, "train_size": 30, "baseline": None, "n_focused": 0, "random_state": 0}


class OneDraw(ClassifierMixin, BaseEstimator):
    """Hides the posterior, and predicts with one model drawn from it."""

    def __init__(self, classifier, random_state=None):
        self.classifier, self.random_state = classifier, random_state

    def fit(self, X, y):
        self.model_ = self.classifier.fit(X, y).sample_models(1, self.random_state)[0]
        return self

    def predict(self, X):
        return np.where(X @ self.model_ > 0, "yes", "no")


def test_terms_against_the_gibbs_kernel():
    report = diagnose(GibbsClassifier(0.1, reference=Finite(MODELS)), X, Y, **OPTIONS)
    margins = (MODELS[:, :2] @ X.T + MODELS[:, 2:]) * np.where(Y == "yes", 1, -1)
    losses = (1 - np.sign(margins)) / 2
    kernel = softmax(-losses[:, report.datasets].mean(axis=2).T / 0.1, axis=1)
    information = entropy(kernel.mean(axis=0)) - entropy(kernel, axis=1).mean()
    assert report.information == pytest.approx(information)
    assert "I(T;H)" in str(report)

    variance = 0
    for side, weight in enumerate(report.weights):
        rows = losses[:, report.test_rows[SIDE[report.test_rows] == side]]
        assert report.region_loss.value[side] == pytest.approx((kernel @ rows).mean())
        covariance = np.mean([np.cov(rows.T, aweights=w, ddof=0) for w in kernel], axis=0)
        variance += weight * covariance[~np.eye(len(covariance), dtype=bool)].mean()
    assert report.learner_variance.value == pytest.approx(variance)


@pytest.mark.parametrize("kind", [GibbsClassifier, ReverseKLClassifier])
def test_posterior_agrees_with_refits_over_seeds(kind):
    classifier = kind(0.2, fit_intercept=False)
    known = diagnose(classifier, X, Y, n_resamples=20, **OPTIONS)
    drawn = diagnose(OneDraw(classifier), X, Y, n_resamples=20, n_seeds=10, **OPTIONS)
    assert (
        0 < drawn.learner_variance.low < known.learner_variance.value < drawn.learner_variance.high
    )
    assert drawn.loss.low < known.loss.value < drawn.loss.high
    assert known.information is None


def test_one_fit_for_each_training_set_at_the_end_of_a_pipeline():
    sizes = []

    def record(X):
        sizes.append(len(X))
        return X

    classifier = ReverseKLClassifier(0.1, reference=Finite(MODELS))
    nested = make_pipeline(FunctionTransformer(record), make_pipeline(classifier))
    piped, bare = (diagnose(m, X, Y, n_resamples=6, **OPTIONS) for m in (nested, classifier))
    assert sizes.count(30) == 6 and str(piped) == str(bare)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_no_information_when_a_training_set_misses_a_class(n_classes):
    y = np.where(np.arange(600) < 2, 9, (X[:, 0] > 0) * (n_classes - 2))
    classifier = GibbsClassifier(0.01, reference=Finite(MODELS[:8]))
    report = diagnose(classifier, X, y, n_resamples=6, **OPTIONS)
    assert report.information is None and report.loss.value < 0.5
