"""The sentences that open a report: on known faults, and how often they are false."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Perceptron, Ridge
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from test_diagnose import NoisyMean

from sklearn_rer.compression import diagnose


def task(kind, n=1500, seed=0):
    """Return X, a numeric y and the side of each row. Its sign is the class."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, 2))
    left = X[:, 0] < 0
    signal = {
        "wavy left": X[:, 1] + 1.5 * left * np.sin(4 * np.pi * X[:, 0]),
        "checkerboard": 4 * X[:, 0] * X[:, 1],
    }.get(kind, X[:, 1])
    scale = np.where(left & (kind == "noisy left"), 0.6, 0.15)
    return X, signal + scale * rng.logistic(size=n), np.where(left, "left", "right")


def run(model, kind, **options):
    X, y, side = task(kind)
    y = y > 0 if hasattr(model, "class_weight") else y
    return diagnose(model, X, y, **{"regions": side, "n_focused": 0, "random_state": 0} | options)


@pytest.mark.parametrize("tree", [DecisionTreeClassifier(), DecisionTreeRegressor()])
def test_an_unpruned_tree_overfits_and_its_noisy_region_is_not_called_inexpressible(tree):
    report = run(tree, "noisy left")
    assert report.region_excess.low[0] > 0
    assert [*report.verdicts] == ["overfits"]
    assert str(report).startswith("It overfits: its loss is 0 on its training rows")


@pytest.mark.parametrize("line", [LogisticRegression(), LinearRegression()])
def test_a_line_cannot_express_a_wave_and_can_express_noise(line):
    wavy, noisy = run(line, "wavy left"), run(line, "noisy left")
    assert [*wavy.verdicts] == ["underfits"] and wavy.underfit_regions == ["left"]
    assert str(wavy).startswith("It cannot express the region left:")
    assert not noisy.verdicts and str(noisy).startswith("No fault is shown")


def test_a_model_that_fails_everywhere_has_no_mismatch_but_a_verdict():
    report = run(LinearRegression(), "checkerboard")
    assert report.mismatch_regions == [] and report.underfit_regions == ["left", "right"]
    untested = run(LinearRegression(), "checkerboard", baseline=None)
    assert untested.underfits is None and "is not tested" in str(untested)


def test_a_perceptron_is_unstable_and_a_jitter_in_the_last_digits_is_not():
    assert "unstable between seeds" in run(Perceptron(), "linear").verdicts["unstable"]
    X, y, _ = task("linear")
    jitter = diagnose(NoisyMean(1e-4), X, y, regions=y > 0, baseline=None, random_state=0)
    assert jitter.learner_variance.low > 0 and not jitter.verdicts


@pytest.mark.parametrize("repeats", [10, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("model", [LogisticRegression(), LinearRegression()])
def test_false_alarms_for_the_right_model(model, repeats):
    alarms = 0
    for seed in range(repeats):
        X, y, _ = task("noisy left", 600, seed)
        y = y > 0 if isinstance(model, LogisticRegression) else y
        alarms += bool(
            diagnose(model, X, y, n_resamples=20, n_focused=0, random_state=seed).verdicts
        )
    assert alarms <= 0.05 * repeats + 2 * np.sqrt(0.05 * repeats)


@pytest.mark.parametrize("repeats", [40, pytest.param(500, marks=pytest.mark.slow)])
def test_training_loss_and_gap_against_the_closed_form_of_least_squares(repeats):
    m, d = 40, 8
    train, held_out = (m - d) / m, 1 + d / (m - d - 1)
    found = []
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        found.append(
            diagnose(
                LinearRegression(fit_intercept=False), rng.normal(size=(300, d)),
                rng.normal(size=300), regions=np.arange(300) % 3, train_size=m, baseline=None,
                n_resamples=10, n_focused=0, random_state=seed + 10**6,
            )
        )  # fmt: skip
    for estimates, truth in (
        ([report.train_loss for report in found], train),
        ([report.region_train_loss[0] for report in found], train),
        ([report.gap for report in found], held_out - train),
    ):
        values = np.array([estimate.value for estimate in estimates])
        assert abs(values.mean() - truth) < 3.5 * values.std() / np.sqrt(repeats)
        assert np.mean([e.low <= truth <= e.high for e in estimates]) >= 0.9


def test_training_loss_and_log_loss_against_direct_refits():
    X, y, side = task("linear", 300)
    labels = np.array(["low", "high", "rare"])[np.where(np.arange(300) < 6, 2, y > 0)]
    options = {"train_size": 20, "n_resamples": 8, "n_focused": 0, "random_state": 0}
    report = diagnose(LogisticRegression(), X, labels, regions=side, loss="log_loss", **options)
    fits = [LogisticRegression().fit(X[rows], labels[rows]) for rows in report.datasets]
    assert {len(fit.classes_) for fit in fits} == {2, 3}

    def total(fit, rows):
        classes = np.unique(labels)
        shares = fit.predict_proba(X[rows]) @ (fit.classes_[:, None] == classes)
        return log_loss(labels[rows], shares, labels=classes, normalize=False)

    for index, name in enumerate(report.regions):
        test = report.test_rows[side[report.test_rows] == name]
        trains = [rows[side[rows] == name] for rows in report.datasets]
        held_out = np.mean([total(fit, test) for fit in fits]) / len(test)
        train = sum(map(total, fits, trains, strict=True)) / sum(map(len, trains))
        assert_allclose(report.region_loss.value[index], held_out)
        assert_allclose(report.region_train_loss.value[index], train)


def test_a_region_that_no_training_set_reaches_has_no_training_loss():
    X, y, _ = task("linear", 300)
    report = diagnose(
        Ridge(), X, y, regions=np.arange(300) % 20, train_size=3, n_resamples=4, random_state=0
    )
    seen = np.isin(np.arange(20), report.datasets[:4] % 20)
    assert np.isnan(report.region_train_loss.value).tolist() == (~seen).tolist()
    assert report.train_loss.value == pytest.approx(report.region_train_loss.value[seen].mean())
    assert np.isfinite([report.gap.low, report.gap.high]).all()


def test_clusters_are_described_by_the_columns_that_set_them_apart():
    rng = np.random.default_rng(0)
    old = np.arange(300) < 100
    frame = pd.DataFrame(
        {
            "town": np.where(old, "Nice", "Lyon"),
            "height": rng.normal(170, 10, 300),
            "age": rng.normal(30 + 40 * old, 4),
        }
    )

    def descriptions(X, regions=2):
        report = diagnose(DummyClassifier(), X, old, regions=regions, n_resamples=4, random_state=0)
        assert all(text in str(report) for text in report.descriptions or ())
        return report.descriptions and sorted(report.descriptions)

    assert descriptions(frame) == ["town is Lyon, low age", "town is Nice, high age"]
    numbers = frame[["height", "age"]].to_numpy()
    assert descriptions(numbers, KMeans(2)) == ["high x1", "low x1"]
    assert descriptions(sparse.csr_array(np.c_[np.zeros(300), numbers])) == ["high x2", "low x2"]
    assert descriptions(frame, "town") is None
