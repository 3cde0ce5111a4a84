"""The time that diagnose spends outside fit and predict, as a share of the time inside them."""

import time
from contextlib import ExitStack
from unittest.mock import patch

from _common import report
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, make_classification
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from sklearn_rer.compression import diagnose


def timed(method, clock, key):
    def call(*args, **kwargs):
        start = time.process_time()
        result = method(*args, **kwargs)
        clock[key] += time.process_time() - start
        return result

    return call


def measure(estimator, X, y):
    """Return the seconds in the estimator, in the default baseline, and in everything else."""
    clock = {"estimator": 0.0, "baseline": 0.0}
    owners = {
        type(estimator): "estimator",
        ExtraTreesClassifier: "baseline",
        ExtraTreesRegressor: "baseline",
    }
    with ExitStack() as stack:
        for owner, key in owners.items():
            for name in ("fit", "predict"):
                stack.enter_context(
                    patch.object(owner, name, timed(getattr(owner, name), clock, key))
                )
        start = time.process_time()
        str(diagnose(estimator, X, y, random_state=0))
        total = time.process_time() - start
    return clock["estimator"], clock["baseline"], total - sum(clock.values())


if __name__ == "__main__":
    cancer, diabetes, digits = (
        load(return_X_y=True) for load in (load_breast_cancer, load_diabetes, load_digits)
    )
    large = make_classification(100_000, 20, random_state=0)
    scaled_logistic = make_pipeline(StandardScaler(), LogisticRegression())
    cases = {
        "ridge, diabetes": (Ridge(), diabetes),
        "scaled logistic regression, breast cancer": (scaled_logistic, cancer),
        "1-NN, digits": (KNeighborsClassifier(1), digits),
        "SVC, digits": (SVC(), digits),
        "random forest, breast cancer": (RandomForestClassifier(), cancer),
        "boosting, diabetes": (HistGradientBoostingRegressor(), diabetes),
        "scaled logistic regression, 100,000 x 20": (scaled_logistic, large),
    }
    with threadpool_limits(1):
        measure(Ridge(), *diabetes)  # imports and caches
        for name, (estimator, data) in cases.items():
            inside, baseline, own = measure(estimator, *data)
            measured = (
                f"{own / inside:.1%} ({own:.3f} s on {inside:.2f} s; baseline {baseline:.2f} s)"
            )
            report(f"overhead of diagnose, {name}", measured, "under 10%", own < inside / 10)
