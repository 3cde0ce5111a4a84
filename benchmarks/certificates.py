"""The tightness of certify at 95%, beside published bounds and the hold-out bound."""

import time

import numpy as np
from _common import argument_parser, report
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from sklearn_rer import GibbsClassifier, HOGTransformer
from sklearn_rer.certificate import certify
from sklearn_rer.datasets import load_mnist
from sklearn_rer.metrics import expected_risk

N_DRAWS = 10
# Germain, Lacasse, Laviolette and Marchand, ICML 2009, Table 1.
PUBLISHED_DIGITS = {(0, 8): 0.062, (1, 7): 0.050, (1, 8): 0.087, (2, 3): 0.105}
PUBLISHED_CANCER = 0.147


def hold_out_bound(estimator, X, y, certificate):
    """Fit on the prior's rows, and bound predict by its errors on the others (Clopper-Pearson)."""
    fitting, testing = certificate.prior_rows, certificate.certifying_rows
    fitted = clone(estimator).fit(X[fitting], y[fitting])
    errors = np.sum(fitted.predict(X[testing]) != y[testing])
    return stats.binomtest(errors, len(testing), alternative="less").proportion_ci(0.95).high


def measure(estimator, draws, prior_size):
    figures = []
    for seed, (X, X_test, y, y_test) in enumerate(draws):
        start = time.process_time()
        certificate = certify(estimator, X, y, prior_size=prior_size, random_state=seed)
        seconds = time.process_time() - start
        test_risk = expected_risk(y_test, certificate.estimator.predict_proba(X_test))
        hold_out = hold_out_bound(estimator, X, y, certificate)
        bound, vote = certificate.expected_risk_bound, certificate.vote_bound
        figures.append((bound, vote, hold_out, test_risk, bound - hold_out, seconds))
    return np.mean(figures, axis=0), stats.sem(figures, axis=0)


def describe(means, errors):
    bound, vote, hold_out, test_risk, gap, seconds = means
    return (
        f"bound {bound:.3f} ± {errors[0]:.3f}, vote {vote:.3f}, hold-out {hold_out:.3f} "
        f"(difference {gap:+.3f} ± {errors[4]:.3f}), test risk {test_risk:.3f}, {seconds:.2f} s"
    )


def compare(work, make_estimator, draws, published):
    means, errors = measure(make_estimator(30), draws, 0.5)
    report(work, describe(means, errors), f"below {published}", means[0] < published)
    print("       with 20 prior rows:", describe(*measure(make_estimator(5), draws, 20)))


def classifier(_n_components=None):
    return GibbsClassifier(random_state=0)


def digit_reader(n_components):
    return make_pipeline(HOGTransformer(), PCA(n_components, random_state=0), classifier())


def main():
    folder = argument_parser(__doc__).parse_args().mnist
    for digits, published in PUBLISHED_DIGITS.items():
        mnist = load_mnist(folder, digits=digits)
        draws = []
        for seed in range(N_DRAWS):
            rows = np.random.default_rng(seed).choice(len(mnist.y_train), 500, replace=False)
            draws.append((mnist.X_train[rows], mnist.X_test, mnist.y_train[rows], mnist.y_test))
        compare("MNIST {} against {}, 500 rows".format(*digits), digit_reader, draws, published)

    X, y = load_breast_cancer(return_X_y=True)
    draws = [train_test_split(X, y, train_size=285, random_state=seed) for seed in range(N_DRAWS)]
    compare("Breast cancer, 285 rows", classifier, draws, PUBLISHED_CANCER)


if __name__ == "__main__":
    main()
