"""Labels and features as users bring them: the clean result, or an error that names the cause."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimator_tasks import GOOD, X, X_test, all_four, both_types, fit, y, y_test
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris, load_wine, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_rer import GibbsClassifier, ReverseKLClassifier

WORDS = np.array(["no", "yes"])
LABELS = {
    "strings": lambda y: WORDS[y].tolist(),
    "booleans": lambda y: y > 0,
    "signs": lambda y: 2.0 * y - 1,
    "categorical": lambda y: pd.Series(pd.Categorical(WORDS[y], ["yes", "unused", "no"])),
    "nullable strings": lambda y: pd.Series(WORDS[y], dtype="string"),
    "nullable integers": lambda y: pd.Series(y, dtype="Int64"),
    "polars": lambda y: pl.Series(WORDS[y]).cast(pl.Categorical),
}
CONTAINERS = {
    "pandas": lambda X: pd.DataFrame(X, columns=[*"abc"]),
    "nullable": lambda X: pd.DataFrame(X).astype("Float64"),
    "polars": pl.DataFrame,
    "coo": sparse.coo_array,
    "csc": sparse.csc_matrix,
    "float32": np.float32,
    "fortran": np.asfortranarray,
}
COLUMNS = {
    "constant": lambda X: np.c_[X, np.full(len(X), 0.1)],
    "duplicated": lambda X: np.c_[X, X, X[:, 0]],
    "one-hot": lambda X: np.c_[X, X[:, 0] > 0, X[:, 0] <= 0],
    "1e-12": lambda X: X * 1e-12,
    "1e12": lambda X: X * 1e12,
    "mixed scales": lambda X: X * [1e-300, 1, 1e300],
    "timestamps": lambda X: 1.7e9 + 10 * X,
    "nanoseconds": lambda X: 17 * 10**17 + (1e9 * X).astype(np.int64),
}


@cache
def clean(estimator):
    return fit(estimator)


@all_four
@pytest.mark.parametrize("form", LABELS)
def test_the_form_of_the_labels_changes_nothing(estimator, form):
    model = fit(estimator, y=LABELS[form](y))
    np.testing.assert_array_equal(model.predict_proba(X), clean(estimator).predict_proba(X))
    assert [*model.predict(X)] == [*LABELS[form](clean(estimator).predict(X))]


@all_four
@pytest.mark.parametrize("form", CONTAINERS)
def test_the_container_changes_nothing(estimator, form):
    wrap = CONTAINERS[form]
    probabilities = fit(estimator, wrap(X)).predict_proba(wrap(X_test))
    np.testing.assert_array_equal(probabilities, clean(estimator).predict_proba(X_test))


@all_four
def test_read_only_memory_maps(estimator, tmp_path):
    def mapped(name, array):
        np.save(tmp_path / name, array)
        return np.load(tmp_path / name, mmap_mode="r")

    rows = mapped("X.npy", X)
    model = fit(estimator, rows, mapped("y.npy", y), mapped("w.npy", np.ones(len(y))))
    np.testing.assert_array_equal(model.predict_proba(rows), clean(estimator).predict_proba(X))


@all_four
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_reordered_columns_are_refused(estimator, frame):
    table = frame(dict(zip("abc", X.T, strict=True)))
    if not hasattr(StandardScaler().fit(table), "feature_names_in_"):
        pytest.skip("this scikit-learn does not see the column names of this polars")
    model = fit(estimator, table)
    for method in (model.predict, model.predict_proba, model.model_predictions):
        with pytest.raises(ValueError, match="same order"):
            method(table[["c", "b", "a"]])


@both_types
@pytest.mark.parametrize("kind", COLUMNS)
def test_awkward_columns(estimator, kind):
    change = COLUMNS[kind]
    model = fit(estimator, change(X))
    assert model.score(change(X_test), y_test) > GOOD
    by_coefficients = change(X_test) @ model.coef_[0] + model.intercept_ > 0
    assert np.mean(by_coefficients == y_test) > GOOD


@both_types
@pytest.mark.parametrize("kind", ["1e-12", "1e12", "timestamps"])
def test_the_exact_solver_ignores_units(estimator, kind):
    change = COLUMNS[kind]
    expected = fit(estimator, X[:, :1]).predict_proba(X_test[:, :1])
    probabilities = fit(estimator, change(X[:, :1])).predict_proba(change(X_test[:, :1]))
    np.testing.assert_allclose(probabilities, expected, atol=1e-5)  # a timestamp keeps 8 digits


@all_four
@pytest.mark.parametrize("size", [1e9, 1e308])
def test_one_huge_outlier(estimator, size):
    rows, labels = np.r_[X, [[size, -size, size]]], np.r_[y, 0]
    assert fit(estimator, rows, labels).score(X_test, y_test) > GOOD


@both_types
@pytest.mark.parametrize("loss", ["zero_one", "log_loss"])
def test_an_outlier_of_weight_zero_is_absent(estimator, loss):
    model = fit(estimator, np.r_[X, [[1e300] * 3]], np.r_[y, 0], np.r_[y * 0 + 1, 0], loss=loss)
    np.testing.assert_array_equal(model.coef_, fit(estimator, loss=loss).coef_)


@all_four
@pytest.mark.parametrize("n_features", [1, 3])
def test_equal_rows_give_the_commonest_class(estimator, n_features):
    rows = np.full((60, n_features), 7.0)
    assert fit(estimator, rows, np.arange(60) % 3 > 0).predict(rows).all()


@both_types
def test_more_columns_than_rows(estimator):
    labels = np.arange(540) % 2
    rows = np.random.default_rng(0).normal(size=(540, 120)) + 0.7 * labels[:, None]
    model = fit(estimator, rows[:40], labels[:40], n_models="auto")
    assert model.score(rows[40:], labels[40:]) > 0.95


@all_four
def test_separable_classes(estimator):
    model = fit(estimator, X + 10 * y[:, None])
    assert model.posterior_.min_risk == 0
    assert model.score(X_test + 10 * y_test[:, None], y_test) > 0.99


@both_types
def test_a_class_of_one_row(estimator):
    model = fit(estimator, y=np.r_[2, y[1:]], n_models="auto")
    assert model.predict_proba(X).shape == (200, 3)
    assert model.score(X_test, y_test) > GOOD


@both_types
@pytest.mark.parametrize("period", [20, 1000])
def test_imbalance(estimator, period):
    labels = np.arange(21_000) % period == 0
    rows = np.random.default_rng(0).normal(size=(len(labels), 3)) + 4 * labels[:, None]
    plain, balanced = (
        fit(estimator, rows[:1000], labels[:1000], class_weight=weight).predict(rows[1000:])
        for weight in (None, "balanced")
    )
    assert np.mean(plain == labels[1000:]) > 0.998
    assert recall_score(labels[1000:], balanced, average="macro") > 0.9


@all_four
@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"y": y * 0}, "only one class"),
        ({"y": y + 0.5}, "continuous"),
        ({"y": np.where(y, 1, np.nan)}, "y contains NaN"),
        ({"y": np.where(y, "yes", None)}, "None among its strings"),
        ({"y": pd.Series(np.where(y, "yes", None), dtype="string")}, "<NA> among its strings"),
        ({"y": pd.Series(WORDS[y], dtype="category").mask(y > 0)}, "nan among its strings"),
        ({"X": np.where(X > 2, np.nan, X)}, "NaN"),
        ({"X": np.where(X > 2, np.inf, X)}, "infinity"),
        ({"X": pd.DataFrame(X).astype("Float64").mask(X > 2)}, "NaN"),
        ({"X": pd.DataFrame(X).assign(city="Oslo").rename(columns=str)}, "Oslo"),
        ({"X": X * 1e-312}, "varies by less than"),
        ({"X": np.r_[X[1:], [[1e30] * 3]], "loss": "hinge"}, "too large for an unbounded loss"),
    ],
)
def test_bad_data_is_named(estimator, data, message):
    with pytest.raises(ValueError, match=message):
        fit(estimator, **data)


@pytest.mark.parametrize("kind", [GibbsClassifier, ReverseKLClassifier])
@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_defaults_on_real_tables_do_not_warn(kind, load):
    X, X_test, y, y_test = train_test_split(*load(return_X_y=True), test_size=0.5, random_state=0)
    peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y).score(X_test, y_test)
    assert kind(random_state=0).fit(X, y).score(X_test, y_test) > peer - 0.06


@pytest.mark.parametrize("seed", range(12))
def test_type_two_on_pure_noise_does_not_warn(seed):
    """Its chains freeze near the minimisers, where that no longer matters."""
    X, y = make_classification(60, 3, n_redundant=0, flip_y=1, random_state=seed)
    model = ReverseKLClassifier(random_state=seed).fit(X, y)
    assert model.posterior_.min_risk <= 1 - LogisticRegression().fit(X, y).score(X, y) + 1e-12
