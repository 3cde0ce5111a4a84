import inspect
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import clone, config_context
from sklearn.datasets import load_iris, make_classification
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.metrics import accuracy_score, get_scorer, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_rer import GibbsClassifier, ReverseKLClassifier
from sklearn_rer.metrics import expected_risk_scorer
from sklearn_rer.model_selection import GibbsClassifierCV, ReverseKLClassifierCV
from sklearn_rer.reference import Gaussian

LAMS = [0.3, 1e-3, 5.0, 0.02]
# One feature and an intercept: the exact solver serves every fit.
X, y = make_classification(
    90, 1, n_informative=1, n_redundant=0, n_clusters_per_class=1, flip_y=0.3, random_state=0
)
WEIGHTS = np.random.default_rng(0).exponential(size=len(y))
GROUPS = np.arange(len(y)) % 7
both_types = pytest.mark.parametrize(
    ("with_cv", "plain"),
    [(GibbsClassifierCV, GibbsClassifier), (ReverseKLClassifierCV, ReverseKLClassifier)],
)


def refitted_scores(plain, splits, scoring="accuracy", fit_weights=None, score_weights=None):
    def score(lam, train, test):
        weights = None if fit_weights is None else fit_weights[train]
        model = plain(lam).fit(X[train], y[train], weights)
        weights = None if score_weights is None else score_weights[test]
        return get_scorer(scoring)(model, X[test], y[test], sample_weight=weights)

    return np.array([[score(lam, *split) for lam in LAMS] for split in splits])


@both_types
@pytest.mark.parametrize("scoring", [None, "neg_log_loss", expected_risk_scorer])
def test_scores_are_those_of_a_grid_search(with_cv, plain, scoring):
    model = with_cv(LAMS, scoring=scoring).fit(X, y)
    descending = sorted(LAMS, reverse=True)  # a tie goes to the larger λ
    search = GridSearchCV(plain(), {"lam": descending}, scoring=scoring).fit(X, y)
    scores = np.array([search.cv_results_[f"split{k}_test_score"] for k in range(5)])
    np.testing.assert_allclose(model.scores_[:, np.argsort(LAMS)[::-1]], scores, atol=1e-9)
    means = scores.mean(axis=0).round(12)
    assert model.lam_ == descending[means.argmax()]
    assert model.lams_.tolist() == LAMS


def test_a_tie_goes_to_the_larger_lam_in_spite_of_rounding():
    by_lam = {0.1: [0.1, 0.2, 0.3], 0.5: [0.3, 0.2, 0.1], 0.2: [0.1, 0.2, 0.3], 0.9: [0, 0, 0]}
    assert np.sum(by_lam[0.1]) > np.sum(by_lam[0.5])
    queues = {lam: iter(scores) for lam, scores in by_lam.items()}
    model = GibbsClassifierCV([*by_lam], cv=3, scoring=lambda m, X, y: next(queues[m.lam_]))
    assert model.fit(X, y).lam_ == 0.5


@both_types
def test_it_is_the_plain_classifier_at_the_chosen_lam(with_cv, plain):
    X, y = load_iris(return_X_y=True, as_frame=True)
    params = {"n_models": 100, "random_state": 0, "class_weight": {0: 2}}
    model = pickle.loads(pickle.dumps(with_cv(3, cv=2, **params).fit(X, y)))
    oracle = plain(model.lam_, **params).fit(X, y)
    for name in ("coef_", "intercept_", "classes_", "solver_", "feature_names_in_"):
        np.testing.assert_array_equal(getattr(model, name), getattr(oracle, name))
    for name in ("predict", "predict_proba", "decision_function"):
        np.testing.assert_array_equal(getattr(model, name)(X), getattr(oracle, name)(X))
    np.testing.assert_array_equal(model.sample_models(3, 0), oracle.sample_models(3, 0))
    assert model.with_lam(9).posterior_.objective == oracle.with_lam(9).posterior_.objective
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[X.columns[::-1]])


@both_types
def test_the_parameters_are_the_plain_classifiers(with_cv, plain):
    ours, theirs = (dict(inspect.signature(c).parameters) for c in (with_cv, plain))
    del ours["lams"], ours["cv"], ours["scoring"], theirs["lam"]
    assert ours == theirs


@both_types
@pytest.mark.parametrize("weights", [None, WEIGHTS * 10, WEIGHTS / 1e9])
def test_the_default_grid_surrounds_the_automatic_lam(with_cv, plain, weights):
    auto = plain(reference=Gaussian()).fit(X, y, weights).lam_
    lams = with_cv(cv=2, probabilities="votes").fit(X, y, weights).lams_
    np.testing.assert_allclose(lams, auto * 2 ** np.arange(-1, 7.5, 0.5))
    lams = with_cv(6, cv=2).fit(X, y, weights).lams_
    np.testing.assert_allclose(lams, auto * 3.0 ** np.arange(-4, 2))


@pytest.mark.parametrize("routing", [False, True])
def test_weights_and_groups_reach_the_fits_the_scorer_and_the_splitter(routing):
    with config_context(enable_metadata_routing=routing):
        model = GibbsClassifierCV(LAMS, cv=GroupKFold(3)).fit(X, y, WEIGHTS, groups=GROUPS)
    splits = GroupKFold(3).split(X, y, GROUPS)
    expected = refitted_scores(GibbsClassifier, splits, "accuracy", WEIGHTS, WEIGHTS)
    np.testing.assert_allclose(model.scores_, expected)
    oracle = GibbsClassifier(model.lam_).fit(X, y, WEIGHTS)
    assert model.posterior_.objective == oracle.posterior_.objective


def test_a_scorers_request_is_honoured_inside_a_pipeline():
    costs = pd.Series(WEIGHTS[::-1], index=np.arange(len(y))[::-1])
    with config_context(enable_metadata_routing=True):
        scorer = make_scorer(accuracy_score).set_score_request(sample_weight=None)
        with pytest.raises(UnsetMetadataPassedError):
            GibbsClassifierCV(LAMS, scoring=scorer).fit(X, y, WEIGHTS)
        scorer.set_score_request(sample_weight="costs")
        model = GibbsClassifierCV(LAMS, cv=GroupKFold(3), scoring=scorer)
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipe = make_pipeline(scaler, model.set_fit_request(sample_weight=True))
        pipe.fit(X, y, sample_weight=WEIGHTS, costs=costs, groups=GROUPS)
    splits = GroupKFold(3).split(X, y, GROUPS)
    expected = refitted_scores(GibbsClassifier, splits, "accuracy", WEIGHTS, WEIGHTS[::-1])
    np.testing.assert_allclose(model.scores_, expected)


def test_a_scorer_that_takes_no_weights_is_warned_about():
    model = GibbsClassifierCV(LAMS, cv=2, scoring=lambda model, X, y: model.score(X, y))
    with pytest.warns(UserWarning, match="not weighted"):
        model.fit(X, y, WEIGHTS)
    expected = refitted_scores(GibbsClassifier, StratifiedKFold(2).split(X, y), fit_weights=WEIGHTS)
    np.testing.assert_allclose(model.scores_, expected)


@pytest.mark.parametrize(("n_rare", "n_folds"), [(1, 5), (2, 2), (4, 4), (6, 5)])
def test_the_default_folds_allow_for_a_rare_class(n_rare, n_folds):
    labels = np.where(np.arange(len(y)) < n_rare, "rare", "common")
    model = GibbsClassifierCV(LAMS).fit(X, labels)
    assert model.scores_.shape == (n_folds, 4)
    assert model.classes_.tolist() == ["common", "rare"]


def test_with_the_default_folds_a_weight_of_zero_removes_a_row():
    weighted = GibbsClassifierCV(5).fit(X, y, np.arange(len(y)) >= 40)
    np.testing.assert_allclose(weighted.scores_, GibbsClassifierCV(5).fit(X[40:], y[40:]).scores_)


@pytest.mark.parametrize("backend", ["threading", pytest.param("loky", marks=pytest.mark.slow)])
def test_backends_give_the_same_fit(backend):
    X, y = load_iris(return_X_y=True)
    model = GibbsClassifierCV(3, cv=2, n_models=100, scoring="neg_log_loss", random_state=0)
    with joblib.parallel_config(backend):
        parallel = clone(model).set_params(n_jobs=2).fit(X, y)
    np.testing.assert_allclose(parallel.scores_, model.fit(X, y).scores_, atol=1e-12)
    np.testing.assert_array_equal(parallel.coef_, model.coef_)


@pytest.mark.parametrize(
    ("params", "in_folds"),
    [({}, 250), ({"n_models": 900}, 900), ({"loss": "hinge"}, "auto")],
)
def test_only_the_folds_of_a_default_problem_use_fewer_models(params, in_folds):
    model = GibbsClassifierCV(
        [1.0], cv=2, scoring=lambda fold, X, y: fold.n_models == in_folds, random_state=0, **params
    )
    model.set_params(reference=Gaussian()).fit(X, y)
    assert model.scores_.all()
    assert model.best_estimator_.n_models == model.n_models


def test_verbose_counts_the_folds(capsys):
    GibbsClassifierCV(LAMS, cv=3, verbose=1).fit(X, y)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("params", "data", "message"),
    [
        ({"lams": 1}, {}, "lams must be"),
        ({"lams": [0.1, -1]}, {}, "positive"),
        ({"loss": "square"}, {}, "loss must be"),
        ({"solver": "magic"}, {}, "solver must be"),
        ({"scoring": "beauty"}, {}, "beauty"),
        ({"scoring": lambda model, X, y: np.nan}, {}, "scorer gave NaN"),
        ({"cv": []}, {}, "no folds"),
        ({"cv": KFold(2)}, {"y": np.arange(90) < 1}, "Fold 0 needs two classes"),
        ({"cv": KFold(2)}, {"sample_weight": np.arange(90) < 9}, "positive weight"),
        ({}, {"X": X[:2], "y": [0, 1]}, "two or more rows"),
        ({}, {"y": np.zeros(90)}, "only one class"),
        ({}, {"X": X * np.nan}, "NaN"),
        ({}, {"groups": GROUPS}, "GroupKFold"),
        ({}, {"costs": WEIGHTS}, "enable_metadata_routing"),
    ],
)
def test_a_failed_refit_names_its_cause_and_changes_nothing(params, data, message):
    model = GibbsClassifierCV(2).fit(X, y).set_params(**params)
    before = dict(vars(model))
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": X, "y": y} | data)
    assert vars(model).keys() == before.keys()
    assert all(value is before[name] for name, value in vars(model).items())


def test_before_the_fit():
    model = GibbsClassifierCV()
    assert not hasattr(model, "coef_")
    with pytest.raises(NotFittedError):
        model.with_lam(1.0)


@both_types
def test_a_metric_that_takes_no_weights_is_scored_without_them(with_cv, plain):
    def hits(y_true, y_pred):
        return np.mean(y_true == y_pred)

    with pytest.warns(UserWarning, match="takes no sample_weight"):
        model = with_cv(LAMS, cv=2, scoring=make_scorer(hits)).fit(X, y, WEIGHTS)
    train, test = next(StratifiedKFold(2).split(X, y))
    fitted = plain(LAMS[0]).fit(X[train], y[train], WEIGHTS[train])
    assert model.scores_[0, 0] == pytest.approx(hits(y[test], fitted.predict(X[test])))


@both_types
@pytest.mark.parametrize("n_rare", [1, 2])
@pytest.mark.parametrize("class_weight", [None, {2: 5}])
def test_a_fold_may_lack_a_rare_class(with_cv, plain, n_rare, class_weight):
    labels = np.where(np.arange(len(y)) < n_rare, 2, y)
    splits = [*KFold(3, shuffle=True, random_state=0).split(X)]
    options = {"class_weight": class_weight, "random_state": 0}
    model = with_cv([0.02], cv=splits, scoring="neg_log_loss", **options).fit(X, labels)
    for (train, test), score in zip(splits, model.scores_[:, 0], strict=True):
        fitted = plain(0.02, **options).fit(X, labels, np.isin(np.arange(len(y)), train))
        own = fitted.predict_log_proba(X[test])[np.arange(len(test)), labels[test]]
        assert score == pytest.approx(own.mean())


@both_types
def test_the_brier_score_on_folds_of_one_class(with_cv, plain):
    labels = np.isin(np.arange(len(y)), [0, len(y) - 1])
    model = with_cv(2, cv=KFold(4), scoring="neg_brier_score", random_state=0).fit(X, labels)
    assert (model.scores_[1:3] > -0.01).all()
