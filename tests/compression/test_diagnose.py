"""What diagnose measures."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier

from sklearn_rer.compression import diagnose


def make_task(kind, classes=True, n=3000):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (n, 2))
    left = X[:, 0] < 0
    signal = X[:, 1] - 0.3 * X[:, 0] + (kind == "half-linear") * left * np.sin(2 * np.pi * X[:, 0])
    noise = np.where(left & (kind == "uneven"), 0.25, 0.05)
    return X, (signal > 0) ^ (rng.random(n) < noise) if classes else rng.normal(signal, 2 * noise)


class NoisyMean(RegressorMixin, BaseEstimator):
    """Predicts the training mean plus a normal draw."""

    def __init__(self, scale=0.1, random_state=None):
        self.scale, self.random_state = scale, random_state

    def fit(self, X, y):
        self.value_ = np.random.default_rng(self.random_state).normal(y.mean(), self.scale)
        return self

    def predict(self, X):
        return np.full(len(X), self.value_)


def shifted_residual(y_true, y_pred):
    return 20 + y_true - y_pred


@pytest.mark.parametrize("model", [LogisticRegression(), LinearRegression()])
def test_mismatch_separates_bias_from_noise(model):
    classes = isinstance(model, LogisticRegression)
    half, linear, uneven = (
        diagnose(model, *make_task(kind, classes), random_state=0)
        for kind in ("half-linear", "linear", "uneven")
    )
    assert half.mismatch.low > 0
    assert half.mismatch.value > 10 * max(linear.mismatch.value, uneven.mismatch.value)
    assert uneven.between_variance.low > uneven.mismatch.high  # noise alone imitates mismatch
    assert half.mismatch_regions and not linear.mismatch_regions and not uneven.mismatch_regions
    assert linear.curve is None and "no rate-distortion curve" in str(linear)
    assert "V_in" not in str(linear) and "V_in = 0," in str(half)


def test_one_nearest_neighbour_has_more_sampling_variance_than_a_line():
    linear, nearest = (
        diagnose(model, *make_task("linear", classes=False), random_state=0)
        for model in (LinearRegression(), KNeighborsRegressor(1))
    )
    assert nearest.sampling_variance.value > linear.sampling_variance.high


def test_mismatch_raises_the_sampling_variance_as_fresh_training_sets_do():
    X, y = make_task("half-linear", classes=False, n=60_000)
    region = np.digitize(X[:, 0], [-0.5, 0, 0.5])
    test = np.arange(40_000, 60_000)
    losses = [
        np.bincount(region[test], (line.predict(X[test]) - y[test]) ** 2)
        / np.bincount(region[test])
        for line in (
            LinearRegression().fit(X[rows], y[rows]) for rows in np.arange(40_000).reshape(200, -1)
        )
    ]
    options = {"regions": region[:6000], "train_size": 200, "baseline": None, "random_state": 0}
    linear, nearest = (
        diagnose(model, X[:6000], y[:6000], **options).sampling_variance
        for model in (LinearRegression(), KNeighborsRegressor(1))
    )
    assert linear.low < np.var(losses, axis=0, ddof=1).mean() < linear.high
    assert linear.value > nearest.high


def test_only_randomised_learners_have_seed_variance():
    tree = make_pipeline(StandardScaler(), ExtraTreeClassifier(random_state=0))
    linear, nearest, randomised = (
        diagnose(model, *make_task("linear"), random_state=0)
        for model in (LogisticRegression(), KNeighborsClassifier(1), tree)
    )
    assert linear.learner_variance.high == nearest.learner_variance.high == 0
    assert randomised.learner_variance.low > 0


@pytest.mark.parametrize("repeats", [60, pytest.param(1000, marks=pytest.mark.slow)])
def test_estimates_are_unbiased_and_intervals_cover(repeats):
    # The loss is linear in the prediction, so each term has a closed form. Few rows and few fits
    # make the corrections as large as the terms.
    region = np.repeat([0, 1, 2], 24)
    truth = {
        "loss": 20,
        "between_variance": 2 / 3,
        "sampling_variance": (4 + 2 / 3) / 12,
        "learner_variance": 0.5**2,
    }
    reports = [
        diagnose(
            NoisyMean(0.5), np.zeros((72, 1)), np.random.default_rng(seed).normal(region, 2),
            regions=region, train_size=12, baseline=None, loss=shifted_residual, n_resamples=20,
            n_focused=0, random_state=seed + 10**6,
        )
        for seed in range(repeats)
    ]  # fmt: skip
    for name, expected in truth.items():
        found = [getattr(report, name) for report in reports]
        values = np.array([estimate.value for estimate in found])
        assert abs(values.mean() - expected) < 3.5 * values.std() / np.sqrt(repeats), name
        assert np.mean([e.low <= expected <= e.high for e in found]) > 0.8, name
    # A training set shifts all regions alike, so any curve is a false alarm.
    assert np.mean([report.curve is not None for report in reports]) <= 0.05


def test_test_row_noise_is_not_taken_for_variance():
    class Guess(NoisyMean):
        def predict(self, X):
            return np.random.default_rng(self.random_state).normal(size=len(X))

    X, region = np.zeros((600, 1)), np.arange(600) % 20
    report = diagnose(
        Guess(), X, X[:, 0], regions=region, baseline=None, loss=shifted_residual, random_state=0
    )
    # A region's mean over 10 rows varies by 0.1, though no hypothesis is better than another.
    assert max(estimate.high for estimate in report.variances.values()) < 0.03
    assert report.curve is None


def test_losses_against_direct_refits_on_unseen_rows():
    X, y = make_task("half-linear", classes=False, n=900)
    side = np.where(X[:, 0] < 0, "left", "right")
    report = diagnose(
        LinearRegression(), X, y, regions=side, train_size=100, n_resamples=6,
        baseline=DummyRegressor(), random_state=0,
    )  # fmt: skip
    test = report.test_rows
    assert not np.isin(report.datasets, test).any()
    assert not np.isin(report.datasets[0], report.datasets[1]).any()

    def by_side(model, rows):
        errors = (model.fit(X[rows], y[rows]).predict(X[test]) - y[test]) ** 2
        return np.array([errors[side[test] == name].mean() for name in report.regions])

    losses = np.array([by_side(LinearRegression(), rows) for rows in report.datasets])
    baseline = by_side(DummyRegressor(), np.setdiff1d(np.arange(900), test))
    assert_allclose(report.region_loss.value, losses[:6].mean(axis=0))
    assert_allclose(report.region_excess.value, losses[:6].mean(axis=0) - baseline)
    assert_allclose(report.curve.loss, losses.T)
    assert len(str(report.region_loss).splitlines()) == 2


def test_each_region_picks_a_dataset_that_leans_to_it():
    x = np.random.default_rng(0).uniform(-1, 1, 1500)
    side = np.where(x < 0, "left", "right")
    report = diagnose(
        LinearRegression(), x[:, None], np.abs(x), regions=side, train_size=100, random_state=0
    )
    curve = report.curve
    assert [report.focus[pick] for pick in curve.middle.picks] == ["left", "right"]
    assert 0 < curve.middle.rate < curve.at(curve.d_min).rate <= np.log(2)
    assert_allclose(curve.points.distortion[[0, -1]], [curve.d_min, curve.d_max])


def test_no_errors_is_not_certainty():
    y = np.arange(300) % 2
    report = diagnose(KNeighborsClassifier(1), y[:, None], y, regions=y, baseline=None)
    assert_allclose(report.region_loss.high, 3 / 50, rtol=0.05)
    assert report.loss.value == 0 and report.curve is None


def test_intervals_of_the_zero_one_loss_stay_within_its_range():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(80, 2)), rng.integers(2, size=80)
    report = diagnose(LogisticRegression(), X, y, n_resamples=4, random_state=0)
    assert report.region_loss.high.max() == 1
    assert report.region_train_loss.high.max() <= 1
    assert report.region_excess.low.min() >= -1
