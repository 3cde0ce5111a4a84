"""The data of a diagnosis, and the loss of a fitted estimator on any of its rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier

from ..._estimators import RERClassifier
from ..._support.pipelines import features_of, take, unwrapped
from ..._support.typing import Array
from .losses import Loss
from .regions import Regions


@dataclass(frozen=True, eq=False)
class Task:
    """The data, and how a prediction is judged."""

    X: Any
    y: Array
    classifier: bool
    loss: Loss
    regions: Regions

    @cached_property
    def n_classes(self) -> int:
        return len(np.unique(self.y))

    def fit(self, estimator: Any, train: Array) -> Any:
        y = self.y[train]
        # Most classifiers refuse a single class, and the only sensible answer is that class.
        if self.classifier and (y == y[0]).all():
            estimator = DummyClassifier()
        estimator.fit(take(self.X, train), y)
        return estimator

    def losses(self, fitted: Any, rows: Array) -> Array:
        y = self.y[rows]
        if not self.loss.takes_probabilities:
            return self.loss(y, fitted.predict(take(self.X, rows)))
        transformers, final = unwrapped(fitted)
        if isinstance(final, RERClassifier):
            shares = final.predict_votes(features_of(transformers, self.X, rows))
        else:
            shares = np.asarray(fitted.predict_proba(take(self.X, rows)))
        # A class that the training set lacks has no column, and so no probability.
        return self.loss(y, (shares * (y[:, None] == fitted.classes_)).sum(axis=1))
