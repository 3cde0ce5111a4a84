import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.datasets import load_iris
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.metrics import zero_one_loss
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_rer import GibbsClassifier
from sklearn_rer.metrics import expected_risk, expected_risk_scorer

X, y = load_iris(return_X_y=True)
WEIGHTS = np.random.default_rng(0).exponential(size=len(y))
SPLIT = np.arange(0, 150, 2), np.arange(1, 150, 2)


@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(1, 30))
def test_risk_of_votes_is_the_mean_error_of_the_voters(seed, n_classes, n_rows):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(list("abcde")[:n_classes])
    truth, weights = rng.choice(labels, n_rows), rng.exponential(size=n_rows)
    voters, masses = rng.choice(labels, (4, n_rows)), rng.dirichlet(np.ones(4))
    votes = np.tensordot(masses, voters[..., None] == labels, 1)
    errors = [zero_one_loss(truth, voter, sample_weight=weights) for voter in voters]
    risk = expected_risk(truth, votes, labels=labels, sample_weight=weights)
    assert risk == pytest.approx(masses @ errors, abs=1e-12)


@pytest.mark.parametrize(
    "truth",
    [
        [3, 7, 7],
        [False, True, True],
        np.array([["no"], ["yes"], ["yes"]]),
        pd.Series(["no", "yes", "yes"], dtype=pd.CategoricalDtype(["yes", "no"])),
    ],
)
def test_a_vector_is_the_probability_of_the_second_sorted_label(truth):
    assert expected_risk(truth, [0.1, 0.8, 0.4]) == pytest.approx((0.1 + 0.2 + 0.6) / 3)


@pytest.mark.parametrize("scale", [1e-300, 1e308])
def test_the_scale_of_the_weights_is_immaterial(scale):
    assert expected_risk([0, 1], [0.2, 0.6], sample_weight=[scale] * 2) == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y_true": [1, 1]}, "Pass `labels`"),
        ({"labels": [1, 1]}, "distinct"),
        ({"labels": [1, 2]}, "not all among"),
        ({"y_true": [0.5, 1.5]}, "Unknown label type"),
        ({"y_true": [0, 1, 1]}, "inconsistent"),
        ({"y_proba": [0.5, 1.5]}, "probabilities"),
        ({"y_proba": [[0.5, 0.4], [0.5, 0.5]]}, "sum of 1"),
        ({"y_proba": [0.5, np.nan]}, "NaN"),
        ({"sample_weight": [1, -1]}, "Negative"),
        ({"sample_weight": [0, 0]}, "non-zero"),
        ({"sample_weight": [1]}, "shape"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        expected_risk(**{"y_true": [0, 1], "y_proba": [0.5, 0.5]} | changes)


def test_scorer_gives_the_posteriors_own_risk_on_its_training_rows():
    model = GibbsClassifier(0.05).fit(X[:, [2]], y == 2, WEIGHTS)
    score = expected_risk_scorer(model, X[:, [2]], y == 2, sample_weight=WEIGHTS)
    assert -score == pytest.approx(model.posterior_.expected_risk, abs=1e-12)


def test_scorer_takes_its_labels_from_the_estimator():
    model = GaussianNB().fit(X[50:], y[50:])
    only_last = expected_risk_scorer(model, X[100:], y[100:])
    assert only_last == pytest.approx(model.predict_proba(X[100:])[:, 1].mean() - 1)
    assert expected_risk_scorer(model, X[:50], y[:50]) == -1
    with pytest.raises(ValueError, match="string and number"):
        expected_risk_scorer(model, X, y.astype(str))


def weighted_score(fit_weights):
    train, test = SPLIT
    model = GaussianNB().fit(X[train], y[train], fit_weights)
    return -expected_risk(y[test], model.predict_proba(X[test]), sample_weight=WEIGHTS[test])


@pytest.mark.parametrize(("request_", "name"), [(True, "sample_weight"), ("costs", "costs")])
def test_weights_are_routed_to_a_pickled_scorer(request_, name):
    with config_context(enable_metadata_routing=True):
        model = GaussianNB().set_fit_request(sample_weight=False)
        scorer = copy.copy(expected_risk_scorer).set_score_request(sample_weight=request_)
        options = {"cv": [SPLIT], "params": {name: WEIGHTS}}
        scores = cross_val_score(model, X, y, scoring=pickle.loads(pickle.dumps(scorer)), **options)
    assert scores == pytest.approx([weighted_score(None)])


def test_unrequested_weights_are_refused():
    with config_context(enable_metadata_routing=True):
        model = GaussianNB().set_fit_request(sample_weight=True)
        search = GridSearchCV(model, {}, scoring=expected_risk_scorer)
        with pytest.raises(UnsetMetadataPassedError, match="expected_risk_scorer"):
            search.fit(X, y, sample_weight=WEIGHTS)
    with pytest.raises(ValueError, match="alias"):
        expected_risk_scorer.set_score_request(sample_weight="not a name")


def test_scorer_is_one_of_several_metrics_in_a_weighted_search():
    scoring = {"risk": expected_risk_scorer, "accuracy": "accuracy"}
    search = GridSearchCV(GaussianNB(), {}, scoring=scoring, refit="risk", cv=[SPLIT])
    search.fit(X, y, sample_weight=WEIGHTS)
    assert search.best_score_ == pytest.approx(weighted_score(WEIGHTS[SPLIT[0]]))
    assert "expected_risk_scorer" in repr(search)


def test_scorer_takes_the_votes_of_a_search_inside_a_pipeline():
    search = GridSearchCV(GibbsClassifier(random_state=0), {"lam": [0.1]}, cv=2)
    pipe = make_pipeline(StandardScaler(), search).fit(X, y)
    votes = search.best_estimator_.predict_votes(pipe[0].transform(X))
    assert expected_risk_scorer(pipe, X, y) == pytest.approx(-expected_risk(y, votes))
    assert abs(expected_risk(y, votes) - expected_risk(y, pipe.predict_proba(X))) > 0.01
