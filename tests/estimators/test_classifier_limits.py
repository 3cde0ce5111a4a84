import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from estimator_tasks import PLAIN, SEARCHES, all_four, fit
from scipy import sparse, stats

from sklearn_rer import GibbsClassifier, integrate
from sklearn_rer._estimators import limits
from sklearn_rer.model_selection import leave_one_out
from sklearn_rer.reference import Finite, Gaussian

# The cap counts from what the imports have mapped, which depends on the machine's cores.
UNDER_A_CAP = """
import resource
import numpy as np
from scipy import sparse
import sklearn_rer

X, y = sparse.eye_array(20_000, 100_000, format="csr"), np.arange(20_000) % 2
small = sklearn_rer.GibbsClassifier(n_models=20, random_state=0).fit(X[:40, :500], y[:40])
with open("/proc/self/statm") as sizes:
    cap = int(sizes.read().split()[0]) * resource.getpagesize() + 2**28
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for name in "GibbsClassifier ReverseKLClassifier GibbsClassifierCV ReverseKLClassifierCV".split():
    try:
        getattr(sklearn_rer, name)(solver="sampling").fit(X, y)
    except ValueError as error:
        print(error)
print(len(small.predict(sparse.eye_array(100_000, 500))))  # 400 MB if it were dense
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the cap needs Linux")
def test_under_a_memory_cap():
    result = subprocess.run([sys.executable, "-c", UNDER_A_CAP], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    *refusals, n_predicted = result.stdout.splitlines()
    assert ["100,001 coefficients" in line and "PCA" in line for line in refusals] == [True] * 4
    assert n_predicted == "100000"


@all_four
@pytest.mark.parametrize(
    ("shape", "n_classes", "params", "message"),
    [
        ((50, 10_000_000), 2, {}, "10,000,001 coefficients.*PCA"),
        ((50, 1_000_000), 10, {}, "10,000,010 coefficients.*PCA"),
        ((200_000, 2), 1_000, {}, "rows × classes.*fewer rows or classes"),
        ((4004, 2), 1_001, {}, "1,001 classes"),
        ((50, 25_000), 2, {"solver": "sampling"}, "25,001 coefficients to sample.*PCA"),
        ((20_000, 20_000), 2, {"solver": "sampling"}, "cells in X as a dense matrix.*fewer rows"),
        ((2000, 2), 1_000, {"solver": "sampling"}, r"\(features \+ classes\) to sample"),
        ((50, 1_000), 2, {"loss": np.square}, "1,001 coefficients to sample under this loss"),
        ((50, 1_000), 2, {"reference": stats.laplace()}, "1,001 coefficients to sample under"),
        ((50, 1_000), 2, {"n_models": 1_000_000}, "Lower n_models"),
    ],
)
def test_oversized_fits_are_refused(estimator, shape, n_classes, params, message):
    with pytest.raises(ValueError, match=message):
        fit(estimator, sparse.eye_array(*shape), np.arange(shape[0]) % n_classes, **params)


@pytest.mark.parametrize(
    ("n_rows", "n_entries", "message"),
    [(20_000_001, 10, "20,000,001 rows"), (10**6, 50_000_001, "50,000,001 non-zeros")],
)
def test_too_many_rows_or_non_zeros_are_refused(n_rows, n_entries, message):
    limits.check_size(min(n_rows, 20_000_000), 10**6, 1, min(n_entries, 50_000_000))
    with pytest.raises(ValueError, match=message):
        limits.check_size(n_rows, 10**6, 1, n_entries)


def test_a_long_fit_holds_three_copies_of_the_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 250))
    tracemalloc.start()
    GibbsClassifier(0.01).fit(X, X[:, 0] > 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3.5 * X.nbytes


def test_other_limits():
    x = np.arange(100_001.0)[:, None]
    table = sparse.random_array((60_000, 900), density=0.01, rng=0)
    with pytest.raises(ValueError, match="100,001 rows for an adaptive quadrature"):
        fit(PLAIN[0], x, x[:, 0] > 9, loss="hinge", solver="quadrature")
    assert fit(PLAIN[0], x, x[:, 0] > 9, solver="quadrature").posterior_.min_risk == 0
    with pytest.raises(ValueError, match="rows × coefficients to sample under this loss"):
        fit(PLAIN[0], table, np.arange(60_000) % 2, loss=np.square)
    with pytest.raises(ValueError, match="stored cells × classes"):
        fit(PLAIN[0], np.ones((20_000, 300), np.float32), np.arange(20_000) % 1000)
    with pytest.raises(ValueError, match="limit of 10,000"):
        fit(SEARCHES[0], lams=10**12)
    with pytest.raises(ValueError, match="whole models"):
        fit(PLAIN[0], y=np.arange(200) % 3, reference=Finite(np.ones((101, 4))))
    model = fit(PLAIN[0], reference=Finite(np.ones((20_001, 4))))
    with pytest.raises(ValueError, match="Pass fewer rows"):
        model.model_predictions(np.ones((100_000, 3)))


@pytest.mark.parametrize(
    ("reference", "params", "message"),
    [
        (Gaussian(), {"n_coefficients": 10**12}, "at most 500"),
        (Gaussian(np.zeros(501)), {}, "at most 500"),
        (Gaussian(np.zeros(500)), {"n_models": 1_000_000}, "Lower n_models"),
    ],
)
def test_oversized_integrals_are_refused(reference, params, message):
    with pytest.raises(ValueError, match=message):
        integrate(lambda models: models[:, 0] ** 2, reference, **params)


def test_a_finite_reference_may_have_any_size():
    profile = integrate(
        lambda models: models.sum(axis=1), Finite(np.eye(2, 900)), n_coefficients=900
    )
    assert profile.risks.tolist() == [1, 1]


def test_leaving_rows_out_needs_no_more_than_the_fit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_QUADRATURE_ROWS", 10)
    x = np.arange(100.0)[:, None] % 10
    classifier = GibbsClassifier(0.01, loss="hinge", solver="quadrature", reference=Gaussian())
    assert leave_one_out(classifier, x, x[:, 0] > 4).predictions.tolist() == list(x[:, 0] > 4)
