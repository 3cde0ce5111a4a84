"""Cross-validated accuracy with defaults on unscaled real tables, clean and with outliers."""

import numpy as np
from _common import report
from _workloads import table
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_rer import GibbsClassifier, ReverseKLClassifier

TABLES = [
    *("australian", "bupa", "crx", "ecoli1", "glass0", "haberman", "hepatitis", "ionosphere"),
    *("mammographic", "pima", "saheart", "spectf", "vehicle0", "wdbc", "wisconsin", "yeast1"),
]


def corrupt(X, y, rng):
    """Flip the labels of a tenth of the rows, and move them four times as far from the mean."""
    chosen = rng.permutation(len(y)) < len(y) // 10
    moved = X.mean(axis=0) + 4 * (X - X.mean(axis=0))
    return np.where(chosen[:, None], moved, X), np.where(chosen, 1 - y, y)


def accuracies(X, y, rng):
    """Return percentages: a row for clean and for corrupt training rows, a column a classifier."""
    classifiers = [
        make_pipeline(StandardScaler(), LogisticRegression()),
        GibbsClassifier(random_state=0),
        ReverseKLClassifier(random_state=0),
    ]
    scores = [
        [
            [classifier.fit(*rows).score(X[test], y[test]) for classifier in classifiers]
            for rows in ((X[train], y[train]), corrupt(X[train], y[train], rng))
        ]
        for train, test in RepeatedStratifiedKFold(n_repeats=2, random_state=0).split(X, y)
    ]
    return 100 * np.mean(scores, axis=0)


def main():
    rng, results = np.random.default_rng(0), []
    print("logistic, Gibbs, Type-II: clean, then with outliers")
    for name in TABLES:
        results.append(accuracies(*table(name), rng))
        print(f"{name:>14}", *results[-1].round(1), flush=True)
    clean, dirty = np.mean(results, axis=0)
    print(f"{'mean':>14}", clean.round(2), dirty.round(2))
    for work, lead, target in (
        ("Gibbs, clean", clean[1] - clean[0], -0.3),
        ("Type-II, clean", clean[2] - clean[0], -1.5),
        ("Gibbs, with outliers", dirty[1] - dirty[0], 6),
    ):
        report(work, f"{lead:+.2f} points on logistic regression", f"{target:+}", lead >= target)


if __name__ == "__main__":
    main()
