"""A small task, and the four classifiers at an effort that keeps the tests quick."""

import numpy as np
import pytest
from sklearn import clone

from sklearn_rer import (
    GibbsClassifier,
    GibbsClassifierCV,
    ReverseKLClassifier,
    ReverseKLClassifierCV,
)

QUICK = {"n_models": 50, "random_state": 0}
PLAIN = [GibbsClassifier(**QUICK), ReverseKLClassifier(**QUICK)]
SEARCHES = [GibbsClassifierCV(3, cv=2, **QUICK), ReverseKLClassifierCV(3, cv=2, **QUICK)]


def each_of(estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=lambda e: type(e).__name__)


both_types, all_four = each_of(PLAIN), each_of(PLAIN + SEARCHES)

_rng = np.random.default_rng(0)
_rows = _rng.normal(size=(1200, 3)).astype(np.float32).astype(float)
_scores = _rows @ [2, -1, 1] - 0.3
_labels = (_scores + 0.5 * _rng.normal(size=1200) > 0).astype(int)
X, y, X_test, y_test = _rows[:200], _labels[:200], _rows[200:], _labels[200:]
#: Within five points of the rule that made the labels.
GOOD = np.mean((_scores[200:] > 0) == y_test) - 0.05


def fit(estimator, X=X, y=y, sample_weight=None, **params):
    return clone(estimator).set_params(**params).fit(X, y, sample_weight=sample_weight)
