"""The classifiers inside scikit-learn's own tools."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from estimator_tasks import GOOD, X, X_test, all_four, both_types, fit, y, y_test
from sklearn import clone, config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs
from sklearn.ensemble import BaggingClassifier, StackingClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.inspection import DecisionBoundaryDisplay, permutation_importance
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr

from sklearn_rer.reference import Gaussian

WRAPPERS = {
    "calibrated": lambda e: CalibratedClassifierCV(e, cv=2),
    "bagging": lambda e: BaggingClassifier(e, n_estimators=3, random_state=0),
    "stacking": lambda e: StackingClassifier([("rer", e)], cv=2),
    "threshold": lambda e: TunedThresholdClassifierCV(e, cv=2),
    "halving": lambda e: HalvingGridSearchCV(
        e, {"fit_intercept": [False, True]}, cv=2, random_state=0
    ),
}


@all_four
@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("routing", [False, True])
def test_wrappers(estimator, wrapper, routing):
    words = np.array(["no", "yes"])
    with config_context(enable_metadata_routing=routing):
        model = WRAPPERS[wrapper](estimator).fit(X, words[y])
        assert np.mean(model.predict(X_test) == words[y_test]) > GOOD


@all_four
def test_one_against_the_rest(estimator):
    X, y = make_blobs(600, centers=[[0, 6], [6, 0], [-4, -4]], random_state=0)
    assert OneVsRestClassifier(estimator).fit(X[:90], y[:90]).score(X[90:], y[90:]) > 0.98


@all_four
def test_permutation_importance_finds_the_useless_column(estimator):
    model = fit(estimator, np.c_[X, X[::-1, 0]])
    rows = np.c_[X_test, X_test[::-1, 0]]
    means = permutation_importance(
        model, rows, y_test, n_repeats=2, random_state=0
    ).importances_mean
    assert (means.argmax(), means.argmin()) == (0, 3)


@all_four
@pytest.mark.parametrize("method", ["auto", "predict_proba", "predict"])
def test_decision_boundary_display(estimator, method):
    model = fit(estimator, X[:, :2])
    display = DecisionBoundaryDisplay.from_estimator(
        model, X[:, :2], response_method=method, grid_resolution=9
    )
    plt.close(display.figure_)
    grid = np.c_[display.xx0.ravel(), display.xx1.ravel()]
    threshold = 0 if method == "auto" else 0.5
    np.testing.assert_array_equal(display.response.ravel() > threshold, model.predict(grid))


@all_four
def test_nested_parameters(estimator):
    reference = Gaussian([2, -1, 1, 0])
    model = clone(estimator).set_params(reference=reference)
    search = GridSearchCV(model, {"reference__cov": [4.0, 9.0]}, cv=2).fit(X, y)
    chosen = Gaussian(reference.mean, search.best_params_["reference__cov"])
    np.testing.assert_array_equal(search.best_estimator_.coef_, fit(model, reference=chosen).coef_)
    assert reference.cov == 1


@all_four
def test_a_cached_pipeline(estimator, tmp_path):
    pipe = make_pipeline(StandardScaler(), clone(estimator), memory=str(tmp_path))
    expected = fit(estimator, StandardScaler().fit_transform(X)).coef_
    for _ in range(2):
        np.testing.assert_array_equal(pipe.fit(X, y)[-1].coef_, expected)


@all_four
def test_weights_arrive_with_routing_on_and_off(estimator):
    weights = 1 + 2 * y
    expected = fit(estimator, sample_weight=weights).coef_
    pipe = make_pipeline(clone(estimator))
    pipe.fit(X, y, **{f"{pipe.steps[0][0]}__sample_weight": weights})
    np.testing.assert_array_equal(pipe[-1].coef_, expected)
    with config_context(enable_metadata_routing=True):
        pipe = make_pipeline(clone(estimator).set_fit_request(sample_weight="costs"))
        np.testing.assert_array_equal(pipe.fit(X, y, costs=weights)[-1].coef_, expected)


@both_types
def test_weights_that_were_not_requested_are_refused(estimator):
    with config_context(enable_metadata_routing=True), pytest.raises(UnsetMetadataPassedError):
        make_pipeline(clone(estimator)).fit(X, y, sample_weight=y + 1)


@all_four
def test_the_html_repr(estimator):
    model = clone(estimator).set_params(reference=Gaussian(cov=np.eye(4)))
    assert "Not fitted" in estimator_html_repr(model)
    page = estimator_html_repr(model.fit(X, y))
    assert "Not fitted" not in page
    assert type(model).__name__ in page
    assert "Gaussian" in page
