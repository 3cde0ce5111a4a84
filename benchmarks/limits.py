"""Run the corners of the size limits, each in a process with a cap on its memory and time."""

import argparse
import multiprocessing
import resource
import time
import warnings
from functools import partial

import numpy as np
from _common import report
from scale import documents
from scipy import stats
from sklearn.dummy import DummyRegressor
from threadpoolctl import threadpool_limits

from sklearn_rer import (
    GibbsClassifier,
    GibbsClassifierCV,
    GibbsRegressor,
    ReverseKLClassifier,
    ReverseKLRegressor,
    integrate,
)
from sklearn_rer.compression import LearningProblem, Pools, diagnose, rate_distortion
from sklearn_rer.reference import Finite, Gaussian, Uniform

GIGABYTES, MINUTES = 16, 20


def table(n_rows, n_columns, n_classes=2):
    """Normal clouds that overlap, or with no classes a noisy plane."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    if not n_classes:
        return X, X @ rng.standard_normal(n_columns, np.float32) + rng.standard_normal(n_rows)
    for label in range(n_classes):
        X[label::n_classes] += rng.normal(0, np.sqrt(2 * np.log(n_classes) / n_columns), n_columns)
    return X, np.arange(n_rows) % n_classes


def fit(estimator, *shape, data=table):
    return partial(estimator.set_params(random_state=0).fit, *data(*shape))


def sampled(**options):
    return GibbsClassifier(solver="sampling", **options)


def hinge(margins):
    return np.maximum(1 - margins, 0)


def bowl(n_coefficients, **options):
    def risk(models):
        return np.vecdot(models - 1, models - 1)

    return partial(integrate, risk, Gaussian(), n_coefficients=n_coefficients, **options)


def finite(n_models, n_columns):
    return Finite(np.random.default_rng(0).normal(size=(n_models, n_columns + 1)))


def predictions(n_models, n_rows):
    classifier = fit(GibbsClassifier(reference=finite(n_models, 5)), 100, 5)()
    return partial(classifier.model_predictions, table(n_rows, 5)[0])


def diagnosis(n_rows, n_regions, **options):
    X, y = table(n_rows, 2, 0)
    return partial(diagnose, DummyRegressor(), X, y, regions=n_regions, random_state=0, **options)


def distortions(*shape):
    return partial(rate_distortion, np.random.default_rng(0).random(shape), slope=30.0)


def learning(n_regions, n_datasets, n_hypotheses, pools=None):
    rng = np.random.default_rng(0)
    learner = rng.dirichlet(np.ones(n_hypotheses), n_datasets)
    distortion = rng.random((n_regions, n_hypotheses))
    return lambda: LearningProblem(learner=learner, distortion=distortion).optimal(
        slope=30.0, pools=pools and pools()
    )


def pools():
    return Pools(np.random.default_rng(0).dirichlet(np.ones(5), 28), 15, size=3)


CORNERS = {
    "cells, long": lambda: fit(GibbsClassifier(), 3_000_000, 99),
    "cells and coefficients": lambda: fit(GibbsClassifier(), 30, 9_999_999),
    "cells and rows": lambda: fit(GibbsClassifier(), 20_000_000, 14),
    "rows, exact": lambda: fit(GibbsClassifier(), 20_000_000, 1),
    "classes": lambda: fit(GibbsClassifier(), 20_000, 249, 1000),
    "classes, log loss": lambda: fit(GibbsClassifier(loss="log_loss"), 20_000, 249, 1000),
    "cells x classes": lambda: fit(GibbsClassifier(), 300_000, 999, 16),
    "classes and coefficients": lambda: fit(GibbsClassifier(), 20_000, 9999, 1000, data=documents),
    "non-zeros": lambda: fit(GibbsClassifier(), 1_050_000, 9_999_999, 2, data=documents),
    "Type-II": lambda: fit(ReverseKLClassifier(), 17_300, 17_300),
    "regression, long": lambda: fit(GibbsRegressor(), 20_000_000, 14, 0),
    "regression, wide": lambda: fit(GibbsRegressor(), 30, 9_999_999, 0),
    "regression, Type-II": lambda: fit(ReverseKLRegressor(), 300_000, 999, 0),
    "regression, closed form": lambda: fit(GibbsRegressor(loss="squared_error"), 150_000, 1999, 0),
    "sampled, long": lambda: fit(sampled(), 3_000_000, 99),
    "sampled, wide": lambda: fit(sampled(), 12_000, 24_999),
    "sampled, classes": lambda: fit(sampled(), 8700, 82, 300),
    "sampled, box": lambda: fit(sampled(reference=Uniform(-1, 1)), 100, 24_999),
    "own loss, long": lambda: fit(sampled(loss=hinge), 250_000, 199),
    "own loss, narrow": lambda: fit(sampled(loss=hinge), 16_000_000, 2),
    "own law, wide": lambda: fit(sampled(reference=stats.laplace()), 50_000, 999),
    "quadrature": lambda: fit(GibbsClassifier(loss=hinge, solver="quadrature"), 100_000, 1),
    "n_models": lambda: fit(sampled(n_models=1_000_000), 200, 19),
    "n_models, wide": lambda: fit(sampled(n_models=800), 100, 24_999),
    "finite": lambda: fit(GibbsClassifier(reference=finite(100, 1)), 1000, 1, 3),
    "model_predictions": lambda: predictions(4000, 500_000),
    "lams": lambda: fit(GibbsClassifierCV(10_000), 200, 5),
    "integrate, n_models": lambda: bowl(20, n_models=1_000_000),
    "integrate, wide": lambda: bowl(500, n_models=40_000),
    "integrate, quadrature": lambda: bowl(2, n_models=1_000_000),
    "diagnose, sets": lambda: diagnosis(74_000, 200, n_resamples=1600),
    "diagnose, rows": lambda: diagnosis(3_000_000, 4),
    "rate_distortion": lambda: distortions(2000, 2000),
    "LearningProblem": lambda: learning(2000, 25_000, 10),
    "Pools": lambda: learning(28, 35, 10, pools),
}


def run(name, pipe):
    resource.setrlimit(resource.RLIMIT_AS, (GIGABYTES * 10**9,) * 2)
    with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
        try:
            work = CORNERS[name]()
            start = time.process_time()
            resource.setrlimit(resource.RLIMIT_CPU, (int(start) + 60 * MINUTES,) * 2)
            work()
        except (MemoryError, ValueError) as error:
            pipe.send((repr(error), False))
            return
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    warned = "".join(f"; {warning.category.__name__}" for warning in caught[:1])
    pipe.send((f"{seconds:.0f} s, {peak * 1024 / 1e9:.1f} GB{warned}", True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CORNERS, default=CORNERS, metavar="CORNER")
    for name in parser.parse_args().only:
        results, pipe = multiprocessing.Pipe(duplex=False)
        process = multiprocessing.Process(target=run, args=(name, pipe))
        process.start()
        process.join()
        measured, met = results.recv() if results.poll() else ("stopped", False)
        report(name, measured, f"{MINUTES} minutes, {GIGABYTES} GB", met)


if __name__ == "__main__":
    main()
