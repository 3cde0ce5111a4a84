"""Wide, long and many-class fits with defaults and two jobs, beside logistic regression."""

import pickle
import time
import tracemalloc

import numpy as np
from _common import argument_parser, best_seconds, report
from _workloads import workload_b
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_rer import GibbsClassifier
from sklearn_rer.datasets import load_mnist


def gibbs():
    return GibbsClassifier(n_jobs=2, random_state=0)


def logistic():
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def trial(classifier, X_train, X_test, y_train, y_test):
    """Return the seconds of the fit, the accuracy in percent, and the pickle's megabytes."""
    start = time.perf_counter()
    classifier.fit(X_train, y_train)
    seconds = time.perf_counter() - start
    return seconds, 100 * classifier.score(X_test, y_test), len(pickle.dumps(classifier)) / 1e6


def contest(work, splits, max_seconds, max_loss):
    (seconds, accuracy, size), (peer_seconds, peer_accuracy, _) = (
        np.mean([trial(make(), *split) for split in splits], axis=0) for make in (gibbs, logistic)
    )
    report(
        work,
        f"{seconds:.1f} s, {accuracy:.2f}%, {size:.1f} MB; "
        f"logistic {peer_seconds:.2f} s, {peer_accuracy:.2f}%",
        f"{max_seconds} s, within {max_loss} points, 25 MB",
        seconds < max_seconds and accuracy >= peer_accuracy - max_loss and size < 25,
    )
    return seconds


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def small(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    ours, peer = best_seconds(lambda: gibbs().fit(X, y)), best_seconds(lambda: logistic().fit(X, y))
    report(name, f"{ours:.3f} s; logistic {peer:.3f} s", "0.1 s", ours < 0.1)


def long_tables():
    X, y = datasets.make_classification(1_050_000, 20, n_informative=10, random_state=1)
    tenth, whole = (
        contest(f"{n:,} rows", [(X[:n], X[-50_000:], y[:n], y[-50_000:])], 30, 0.3)
        for n in (100_000, 1_000_000)
    )
    report("ten times the rows", f"{whole / tenth:.1f}x the time", "12x", whole <= 12 * tenth)
    X, y = X[:1_000_000], y[:1_000_000]
    data = X.nbytes / 1e6
    peak, allowed = data + peak_megabytes(lambda: gibbs().fit(X, y)), 4 * data + 400
    report("arrays at the peak, X included", f"{peak:.0f} MB", f"{allowed:.0f} MB", peak < allowed)


def prediction(folder):
    X, y = workload_b(folder)
    classifier, rows = gibbs().fit(X, y), np.resize(X, (100_000, X.shape[1]))
    seconds = best_seconds(lambda: classifier.predict_proba(rows))
    peak = peak_megabytes(lambda: classifier.predict_proba(rows))
    report("predict_proba, 100,000 rows", f"{seconds:.2f} s, {peak:.0f} MB", "1 s", seconds < 1)


def main():
    folder = argument_parser(__doc__).parse_args().mnist
    for name in ("iris", "wine", "breast_cancer"):
        small(name)
    X, y = datasets.load_digits(return_X_y=True)
    contest("digits", [train_test_split(X, y, random_state=seed) for seed in range(10)], 10, 1)
    mnist = load_mnist(folder, digits=(4, 9))
    contest("4 against 9", [(mnist.X_train, mnist.X_test, mnist.y_train, mnist.y_test)], 20, 0.3)
    long_tables()
    prediction(folder)


if __name__ == "__main__":
    main()
