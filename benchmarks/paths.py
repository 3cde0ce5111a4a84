"""The exact solver and the λ paths against their scikit-learn counterparts, on one thread."""

import time

import numpy as np
from _common import argument_parser, best_seconds, report
from _workloads import workload_b
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from threadpoolctl import threadpool_limits

from sklearn_rer import GibbsClassifier, HOGTransformer, ReverseKLClassifier
from sklearn_rer.datasets import load_mnist
from sklearn_rer.metrics import expected_risk_scorer
from sklearn_rer.model_selection import GibbsClassifierCV, ReverseKLClassifierCV, risk_curve
from sklearn_rer.reference import Uniform

LAMS = np.logspace(-4, 2, 50)
PAPER = {"reference": Uniform(-50, 50), "fit_intercept": False}
CLASSIFIERS = GibbsClassifier(**PAPER), ReverseKLClassifier(**PAPER)


def timed(work):
    """One long call on one thread: processor time leaves out the machine's other load."""
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def compare(work, ours, peer, peer_name, target):
    measured = f"{peer / ours:.1f}x {peer_name}, {ours:.3g} s against {peer:.3g} s"
    report(work, measured, f"{target}x", peer / ours >= target)


def papers_draws(folder):
    """Return the features of all sixes and sevens, their labels, and 100 splits."""
    mnist = load_mnist(folder, digits=(6, 7))
    features = make_pipeline(HOGTransformer(), PCA(2, random_state=0)).fit(mnist.X_train)
    X = features.transform(np.vstack([mnist.X_train, mnist.X_test]))
    n, rng = len(mnist.y_train), np.random.default_rng(0)
    draws = [
        (rng.permutation(n)[:8100], n + rng.permutation(len(X) - n)[:1300]) for _ in range(100)
    ]
    return X, np.r_[mnist.y_train, mnist.y_test], draws


def exact_fit(args):
    X, y, [(train, test), *_] = papers_draws(args.mnist)
    X_train, y_train, X_test = X[train], y[train], X[test]

    def seconds(model):
        return best_seconds(lambda: model.fit(X_train, y_train).predict_proba(X_test), repeats=50)

    for classifier in CLASSIFIERS:
        work = f"{type(classifier).__name__}, fit on 8,100 rows and predict_proba on 1,300"
        compare(work, seconds(classifier), seconds(LogisticRegression()), "LogisticRegression", 1)


def protocol(args):
    X, y, draws = papers_draws(args.mnist)
    seconds = best_seconds(
        lambda: [risk_curve(c, X, y, lams=LAMS, cv=draws) for c in CLASSIFIERS], repeats=2
    )
    work = "the paper's protocol after the features: both types, 100 draws, 50 values of lam"
    report(work, f"{seconds:.2f} s", "under 5 s", seconds < 5)


def pipeline(args):
    mnist = load_mnist(args.mnist, digits=(6, 7))
    X, y = mnist.X_train, mnist.y_train

    def measure(classifier):
        steps = {"hog": HOGTransformer(), "pca": PCA(2, random_state=0), "vote": classifier}
        pipe = Pipeline([*steps.items()])
        pipe.fit(X[:100], y[:100])  # loads the kernels
        ours, (train, test) = timed(lambda: risk_curve(pipe, X, y, lams=LAMS, cv=args.folds))
        options = {"scoring": expected_risk_scorer, "return_train_score": True, "refit": False}
        search = GridSearchCV(pipe, {"vote__lam": LAMS}, cv=args.folds, **options)
        peer, results = timed(lambda: search.fit(X, y).cv_results_)
        for rows, risks in (("train", train), ("test", test)):
            scores = [results[f"split{k}_{rows}_score"] for k in range(args.folds)]
            np.testing.assert_allclose(-risks.T, scores, rtol=0, atol=1e-9)
        work = f"risk_curve, HOG + PCA + {type(classifier).__name__}, 50 lams, {args.folds} folds"
        compare(work, ours, peer, "GridSearchCV", 30)

    for classifier in CLASSIFIERS:
        measure(classifier)


def cv_estimators(args):
    X, y = workload_b(args.mnist)
    lams = np.geomspace(1 / len(y), 1, 30)

    def measure(plain, with_cv):
        plain(random_state=0).fit(X[:100], y[:100])  # loads the kernels
        ours, chosen = timed(lambda: with_cv(lams, cv=args.folds, random_state=0).fit(X, y))
        search = GridSearchCV(plain(random_state=0), {"lam": lams}, cv=args.folds)
        peer, _ = timed(lambda: search.fit(X, y))
        work = f"{with_cv.__name__} on workload B, 30 lams from 1/n to 1, {args.folds} folds"
        compare(work, ours, peer, "GridSearchCV", 10)
        our_score = search.cv_results_["mean_test_score"][lams == chosen.lam_].item()
        print(
            f"       it chose {chosen.lam_:.2g} and GridSearchCV {search.best_params_['lam']:.2g}, "
            f"whose accuracies in GridSearchCV are {our_score:.4f} and {search.best_score_:.4f}"
        )

    measure(GibbsClassifier, GibbsClassifierCV)
    measure(ReverseKLClassifier, ReverseKLClassifierCV)


def main():
    parts = {part.__name__: part for part in (exact_fit, protocol, pipeline, cv_estimators)}
    parser = argument_parser(__doc__)
    parser.add_argument("--folds", type=int, default=5, help="for both sides (default: 5)")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    with threadpool_limits(1):
        for name in args.only:
            parts[name](args)


if __name__ == "__main__":
    main()
