import copy

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import config_context
from sklearn.datasets import load_digits, load_iris, make_classification
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, validation_curve
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_rer import GibbsClassifier, HOGTransformer, ReverseKLClassifier
from sklearn_rer._support.pipelines import split_pipeline
from sklearn_rer.metrics import expected_risk_scorer
from sklearn_rer.model_selection import _path, risk_curve
from sklearn_rer.reference import Finite, Uniform

LAMS = [0.3, 1e-3, 5.0, 0.02]
X, y = make_classification(90, 2, n_redundant=0, flip_y=0.2, weights=[0.7], random_state=0)
WEIGHTS = np.random.default_rng(0).exponential(size=len(y))
GROUPS = np.arange(len(y)) % 7
both_types = pytest.mark.parametrize("kind", [GibbsClassifier, ReverseKLClassifier])


def exact(kind=GibbsClassifier, **params):
    return kind(reference=Uniform(-50, 50), fit_intercept=False, **params)


def assert_same_as_refits(estimator, X, y, name="lam", scoring=None, oracle=None, **options):
    options = {"cv": 2, **options}
    ours = risk_curve(estimator, X, y, lams=LAMS, scoring=scoring, **options)
    options["scoring"] = scoring or oracle or expected_risk_scorer
    refits = validation_curve(estimator, X, y, param_name=name, param_range=LAMS, **options)
    np.testing.assert_allclose(ours, np.multiply(refits, 1 if scoring else -1), rtol=0, atol=1e-9)


@both_types
def test_the_papers_pipeline(kind):
    images, digits = load_digits(n_class=2, return_X_y=True)
    pca = PCA(2, svd_solver="randomized", iterated_power=0, random_state=0)  # inexact on purpose
    pipe = make_pipeline(HOGTransformer(), pca, exact(kind))
    assert_same_as_refits(pipe, images, digits, f"{kind.__name__.lower()}__lam")


@both_types
@settings(max_examples=10)
@given(seed=st.integers(0, 10**6))
def test_tied_duplicate_and_zero_rows(kind, seed):
    rows = np.random.default_rng(seed).integers(-2, 3, (20, 2))
    assert_same_as_refits(exact(kind), rows, np.arange(20) % 2)


@pytest.mark.parametrize(
    "changes", [{}, {"loss": "hinge"}, {"loss": "log_loss"}, {"class_weight": "balanced"}]
)
def test_the_training_risk_is_that_of_the_votes_whatever_was_minimised(changes):
    reference = Finite(np.random.default_rng(0).normal(size=(40, 3)))
    assert_same_as_refits(GibbsClassifier(reference=reference, **changes), X, y)


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "neg_log_loss", expected_risk_scorer])
def test_a_scorer_gives_its_own_values(scoring):
    assert_same_as_refits(exact(), X, np.array(["b", "a"])[y], scoring=scoring)


def test_a_custom_scorer_sees_the_whole_pipeline_and_the_raw_rows():
    def scorer(pipe, X, y):
        return pipe[-1][-1].posterior_.objective + pipe.score(X, y) + X.max()

    pipe = Pipeline([("scale", StandardScaler()), ("rest", Pipeline([("vote", exact())]))])
    assert_same_as_refits(pipe, X, y, "rest__vote__lam", scoring=scorer)


def test_nested_pipelines_with_memory_and_frames(tmp_path):
    inner = Pipeline([("pca", PCA(2)), ("nothing", "passthrough"), ("vote", exact())])
    pipe = Pipeline([("scale", StandardScaler()), ("rest", inner)], memory=str(tmp_path))
    frame = pd.DataFrame(X, columns=["u", "v"], index=np.arange(len(y))[::-1])
    before = joblib.hash((pipe.set_output(transform="pandas"), X))
    assert_same_as_refits(pipe, frame, pd.Series(y, dtype="category"), "rest__vote__lam")
    assert joblib.hash((pipe, X)) == before
    assert any(tmp_path.rglob("output.pkl"))


def test_a_pipeline_of_one_step_has_no_transformers():
    classifier = exact()
    assert split_pipeline(make_pipeline(make_pipeline(classifier))) == (None, classifier)


@pytest.mark.parametrize("container", [sparse.coo_array, np.ndarray.tolist, np.float32])
def test_containers(container):
    assert_same_as_refits(exact(), container(X), y.tolist())


def test_small_batches_of_lams(monkeypatch):
    monkeypatch.setattr(_path, "_CELLS_AT_A_TIME", 300)
    assert_same_as_refits(exact(), X, y)
    assert_same_as_refits(exact(), X, y, scoring="neg_brier_score")


def test_weights_and_groups_without_routing():
    options = {"cv": GroupKFold(2), "groups": GROUPS}
    assert_same_as_refits(exact(), X, y, params={"sample_weight": WEIGHTS}, **options)
    pipe = Pipeline([("scale", StandardScaler()), ("vote", exact())])
    params = {"vote__sample_weight": WEIGHTS}
    assert_same_as_refits(pipe, X, y, "vote__lam", params=params, **options)


@pytest.mark.parametrize("weighs_fit", [True, False])
def test_weights_and_groups_with_routing(weighs_fit):
    with config_context(enable_metadata_routing=True):
        classifier = exact().set_fit_request(sample_weight=weighs_fit)
        scaler = StandardScaler().set_fit_request(sample_weight=True)
        pipe = Pipeline([("scale", scaler), ("vote", classifier)])
        weighted = copy.copy(expected_risk_scorer).set_score_request(sample_weight=True)
        plain = copy.copy(expected_risk_scorer).set_score_request(sample_weight=False)
        options = {"cv": GroupKFold(2), "params": {"sample_weight": WEIGHTS, "groups": GROUPS}}
        assert_same_as_refits(classifier, X, y, oracle=weighted, **options)
        assert_same_as_refits(pipe, X, y, "vote__lam", oracle=weighted, **options)
        assert_same_as_refits(pipe, X, y, "vote__lam", scoring=plain, **options)


def test_one_fit_a_split(monkeypatch):
    fitted, fit = [], GibbsClassifier.fit
    monkeypatch.setattr(GibbsClassifier, "fit", lambda *a: fitted.append(a[0].lam) or fit(*a))
    train, test = risk_curve(exact(), X, y, lams=LAMS)
    assert fitted == [min(LAMS)] * 5
    assert train.shape == test.shape == (4, 5)


@both_types
def test_the_sampler_agrees_with_the_exact_solver(kind):
    sampled = exact(kind, solver="sampling", random_state=0)
    curves = [risk_curve(model, X, y, lams=LAMS, cv=2) for model in (sampled, exact(kind))]
    # A risk has a standard deviation of at most 0.25 here, and some hundred models vote at each λ.
    np.testing.assert_allclose(*curves, atol=0.03)


def test_multiclass_equals_the_scorer_on_the_tilted_fit():
    X, y = load_iris(return_X_y=True)
    split = np.arange(0, 150, 2), np.arange(1, 150, 2)
    model = GibbsClassifier(0.02, n_models=200, random_state=0)
    curves = risk_curve(model, X, y, lams=[0.3, 0.02], cv=[split])
    tilted = model.fit(X[split[0]], y[split[0]]).with_lam(0.3)
    for rows, risks in zip(split, curves, strict=True):
        assert risks[0, 0] == pytest.approx(-expected_risk_scorer(tilted, X[rows], y[rows]))


@pytest.mark.parametrize("backend", ["threading", pytest.param("loky", marks=pytest.mark.slow)])
def test_backends_give_the_same_curves(backend):
    model = GibbsClassifier(n_models=100, random_state=0)
    with joblib.parallel_config(backend):
        parallel = risk_curve(model, X, y, lams=[0.05, 1], cv=2, n_jobs=2)
    np.testing.assert_allclose(parallel, risk_curve(model, X, y, lams=[0.05, 1], cv=2), atol=1e-12)


@pytest.mark.parametrize("lams", [[], 0.1, "auto", [[0.1]], [0.1, 0], [-1], [np.nan], ["auto"]])
def test_bad_lams(lams):
    with pytest.raises(ValueError, match="positive"):
        risk_curve(exact(), X, y, lams=lams)


def test_other_faults_are_named():
    with pytest.raises(TypeError, match="LogisticRegression"):
        risk_curve(make_pipeline(PCA(), LogisticRegression()), X, y, lams=LAMS)
    with pytest.raises(ValueError, match="one scorer"):
        risk_curve(exact(), X, y, lams=LAMS, scoring=["accuracy", "f1"])
    with pytest.raises(ValueError, match="NaN"):
        risk_curve(exact(), X * np.nan, y, lams=LAMS)
