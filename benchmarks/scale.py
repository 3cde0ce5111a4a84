"""The time and memory of default fits, beside LogisticRegressionCV, on one thread."""

import time
import tracemalloc
import warnings

import numpy as np
from _common import argument_parser, best_seconds, report
from _contest import GROUPS, logistic, scaled
from _data import load
from scipy import sparse, stats
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegressionCV
from threadpoolctl import threadpool_limits

from sklearn_rer import GibbsClassifier
from sklearn_rer.datasets import load_mnist


def gibbs():
    return GibbsClassifier(random_state=0)


def timed(classifier, X, y):
    """Processor time leaves out the machine's other load."""
    start = time.process_time()
    classifier.fit(X, y)
    return time.process_time() - start, classifier


def timed_peer(X, y):
    peer = LogisticRegressionCV(scoring="accuracy")
    peer = peer if sparse.issparse(X) else scaled(peer)
    with warnings.catch_warnings(action="ignore"):
        return timed(peer, X, y)


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def tables(args):
    for group, kinds in GROUPS.items():
        ratios = {}
        for kind in ("two_class", "imbalanced", "multiclass", "long"):
            for name in kinds[kind]:
                X, y = load(name)
                with warnings.catch_warnings(action="error"):
                    ratios[name] = timed(gibbs(), X, y)[0] / timed_peer(X, y)[0]
        mean, worst = stats.gmean([*ratios.values()]), max(ratios, key=ratios.get)
        measured = f"{mean:.2f}x its time; {worst} {ratios[worst]:.2f}x; no warning"
        report(
            f"{len(ratios)} {group} tables", measured, "1x; 4x", mean <= 1 and ratios[worst] <= 4
        )


def many_classes(args):
    x = np.random.default_rng(1).normal(size=(1000, 1))
    ordered = x, np.digitize(x[:, 0], stats.norm.ppf(np.arange(1, 10) / 10))
    options = {"n_informative": 10, "n_redundant": 0, "n_clusters_per_class": 1, "random_state": 1}
    fifty = make_classification(2500, 10, n_classes=50, **options)
    for work, rows in ("ten ordered classes", ordered), ("2,500 x 10 in 50 classes", fifty):
        seconds = timed(gibbs(), *rows)[0]
        report(work, f"{seconds:.2f} s", "2 s", seconds < 2)


def contest(work, X, y, X_test, y_test, most=1):
    (ours, model), (theirs, peer) = timed(gibbs(), X, y), timed_peer(X, y)
    accuracies = " against ".join(f"{each.score(X_test, y_test):.2%}" for each in (model, peer))
    report(
        work,
        f"{ours:.1f} s against {theirs:.1f} s; {accuracies}",
        f"{most}x its time",
        ours <= most * theirs,
    )
    return ours


def documents(n_rows, n_words, n_classes):
    """Fifty words a row, by Zipf's law, with labels from a noisy linear rule."""
    rng = np.random.default_rng(0)
    words = (n_words ** rng.random(50 * n_rows)).astype(int)
    rows = np.arange(n_rows).repeat(50)
    X = sparse.csr_array((np.ones(len(words)), (rows, words)), (n_rows, n_words)).sign()
    scores = X @ rng.normal(size=(n_words, n_classes))
    return X, (scores - scores.mean(axis=0) + rng.gumbel(size=scores.shape)).argmax(axis=1)


def text(args):
    for n_rows, n_words, n_classes in (100_000, 1_000_000, 2), (10_000, 100_000, 20):
        X, y = documents(n_rows + 5000, n_words, n_classes)
        X, y, test = X[:n_rows], y[:n_rows], (X[n_rows:], y[n_rows:])
        work = f"{n_rows:,} x {n_words:,} with {X.nnz:,} non-zeros, {n_classes} classes"
        seconds = contest(work, X, y, *test)
        peak = peak_megabytes(lambda X=X, y=y: gibbs().fit(X, y))
        report("    its arrays at the peak", f"{peak:.0f} MB", "2,000 MB", peak < 2000)
        growth = seconds / timed(gibbs(), *documents(n_rows // 10, n_words, n_classes))[0]
        report("    ten times the non-zeros", f"{growth:.1f}x the time", "12x", growth <= 12)


def long_table(args):
    X, y = make_classification(1_050_000, 20, n_informative=10, random_state=1)
    tenth, whole = (
        contest(f"{n:,} x 20", X[:n], y[:n], X[-50_000:], y[-50_000:], 4)
        for n in (100_000, 1_000_000)
    )
    report("ten times the rows", f"{whole / tenth:.1f}x the time", "12x", whole <= 12 * tenth)


def mnist(args):
    data = load_mnist(args.mnist)
    contest("MNIST, 60,000 x 784", data.X_train, data.y_train, data.X_test, data.y_test)


def prediction(args):
    ratios = {}
    for name in ("pima", "wdbc", "lending_club", "letter", "digits", "fine_foods_tfidf"):
        X, y = load(name)
        rows = X[np.arange(50_000) % len(y)]
        with warnings.catch_warnings(action="ignore"):
            fits = gibbs().fit(X, y), logistic().set_params(max_iter=10).fit(X, y)
        ours, peer = (best_seconds(lambda f=f, rows=rows: f.predict_proba(rows)) for f in fits)
        ratios[name] = ours / peer
    measured = f"{min(ratios.values()):.1f}x to {max(ratios.values()):.1f}x LogisticRegression's"
    report("predict_proba on 50,000 rows", measured, "5x", max(ratios.values()) <= 5)


def main():
    parts = {f.__name__: f for f in (tables, many_classes, prediction, long_table, text, mnist)}
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    with threadpool_limits(1):
        for name in ("pima", "wine", "digits"):  # loads the kernels
            gibbs().fit(*load(name))
        for name in args.only:
            parts[name](args)


if __name__ == "__main__":
    main()
