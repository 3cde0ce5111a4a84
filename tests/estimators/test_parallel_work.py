"""Threads, processes and a cluster give the same results, and Ctrl-C stops them."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack

import joblib
import numpy as np
import pytest
from estimator_tasks import PLAIN, SEARCHES, X, X_test, all_four, each_of, fit, y
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_rer._support import pieces
from sklearn_rer._support.workers import Errand, workers
from sklearn_rer.compression import diagnose
from sklearn_rer.model_selection import risk_curve

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as local,
        distributed.Client(local) as client,
    ):
        yield client


@pytest.fixture(params=["threading", *(pytest.param(b, marks=slow) for b in ("loky", "dask"))])
def backend(request):
    if request.param == "dask":
        request.getfixturevalue("cluster")
    return request.param


def process_id(model, X, y):
    return os.getpid()


@all_four
def test_fits(estimator, backend):
    with joblib.parallel_config(backend):
        model = fit(estimator, n_jobs=2)
    alone = fit(estimator)
    np.testing.assert_array_equal(model.predict_proba(X_test), alone.predict_proba(X_test))
    np.testing.assert_array_equal(getattr(model, "scores_", 0), getattr(alone, "scores_", 0))


@each_of(PLAIN)
def test_risk_curve(estimator, backend):
    with joblib.parallel_config(backend):
        curves = risk_curve(estimator, X, y, lams=[0.01, 0.1], cv=3, n_jobs=2)
    np.testing.assert_allclose(curves, risk_curve(estimator, X, y, lams=[0.01, 0.1], cv=3), 1e-12)


def test_diagnose(backend):
    options = {"regions": 2, "n_resamples": 4, "n_focused": 1, "baseline": None, "random_state": 0}
    with joblib.parallel_config(backend):
        report = diagnose(PLAIN[0], X, y, n_jobs=2, **options)
    assert str(report) == str(diagnose(PLAIN[0], X, y, **options))


def test_the_folds_run_where_the_backend_says(backend):
    with joblib.parallel_config(backend):
        processes = fit(SEARCHES[0], n_jobs=2, scoring=process_id).scores_
    assert (os.getpid() in processes) == (backend == "threading")


@each_of(SEARCHES)
@pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")  # other tests' threads
def test_a_backend_that_returns_its_results_all_at_once(estimator):
    with joblib.parallel_config("multiprocessing"):
        model = fit(estimator, n_jobs=2)
    np.testing.assert_array_equal(model.scores_, fit(estimator).scores_)


def blas_threads():
    return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    """As in a new process, where no living thread has set the limit."""
    with ThreadPoolExecutor(1) as passing:
        limit = passing.submit(threadpool_limits, 2, "blas").result()
    yield
    with limit:  # leaving it restores the limits, and lets other threads set them
        pass


@pytest.mark.usefixtures("two_blas_threads")
@pytest.mark.parametrize("first_to_end", [0, 1])
def test_blas_has_one_thread_until_the_last_of_two_fits_ends(first_to_end):
    before, fits = blas_threads(), [ExitStack(), ExitStack()]
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        threads = [one, other]
        for thread, stack in zip(threads, fits, strict=True):
            thread.submit(stack.enter_context, workers(1)).result()
        for index in (first_to_end, 1 - first_to_end):
            assert threads[index].submit(blas_threads).result() <= {1}
            threads[index].submit(fits[index].close).result()
        assert blas_threads() == one.submit(blas_threads).result() == before


@pytest.mark.usefixtures("two_blas_threads")
def test_a_search_leaves_blas_as_it_found_it():
    before = blas_threads()
    fit(SEARCHES[0], n_jobs=2)
    assert blas_threads() == before
    with threadpool_limits(3, "blas"):
        before = blas_threads()
        with workers(1):
            assert blas_threads() <= {1}
        fit(SEARCHES[0], n_jobs=2)
        assert blas_threads() == before


def test_threads_count_this_machine_and_not_the_backend():
    class Cluster(joblib.parallel.ThreadingBackend):
        def effective_n_jobs(self, n_jobs):
            return 1000

    with joblib.parallel_config(Cluster()), workers(None) as one, workers(-1) as every:
        assert (one.n_threads, every.n_threads) == (1, joblib.cpu_count())


def coefficients(estimator):
    return fit(estimator, n_jobs=2).coef_


@all_four
@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")  # other tests' threads
def test_a_fork_after_a_fit(estimator):
    expected = coefficients(estimator)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(coefficients, [estimator]).get(60), expected)


def test_an_abandoned_errand_stops_at_its_next_task():
    done = []

    def work():
        with workers(1) as threads:
            threads.run(done.append, range(3))

    with Errand(work) as errand:
        errand()
    with pytest.raises(CancelledError):
        errand()
    work()
    assert done == [0, 1, 2, 0, 0, 1, 2]


def test_when_one_fold_fails_the_other_stops():
    """Left alone, the fold that does not fail would call the loss thousands of times."""
    threads, calls_after_the_failure, has_failed = {}, [], threading.Event()

    def loss(margins):
        if threads.setdefault(threading.get_ident(), len(threads)) == 1:
            raise ZeroDivisionError
        has_failed.wait(60)
        calls_after_the_failure.append(threading.current_thread())
        return np.abs(1 - margins)

    with pytest.raises(ZeroDivisionError):
        fit(SEARCHES[0], loss=loss, n_jobs=2)
    has_failed.set()
    while not calls_after_the_failure:
        time.sleep(0.01)
    calls_after_the_failure[0].join(60)
    assert len(calls_after_the_failure) < 5


def test_work_in_pieces_equals_work_at_once(monkeypatch):
    whole = fit(PLAIN[0]).coef_
    monkeypatch.setattr(pieces, "_WORK_TO_COPY", 1)
    monkeypatch.setattr(pieces, "_WORK_PER_PIECE", 63)
    np.testing.assert_allclose(fit(PLAIN[0]).coef_, whole)
    np.testing.assert_allclose(pieces.gram(X.T), X.T @ X)
    np.testing.assert_allclose(pieces.product(X[:2], X.T), X[:2] @ X.T, atol=1e-14)


# The child prints the work that its threads still do. Processor time, unlike the clock,
# does not depend on what else the machine runs.
INTERRUPTED = """
import sys, time
import numpy as np
import sklearn_rer

name, solver = sys.argv[1:3]
n_rows, n_features, n_classes, n_jobs = map(int, sys.argv[3:])
X = np.random.default_rng(0).normal(size=(n_rows, n_features))
y = (X[:, :n_classes] + X[::-1, :n_classes]).argmax(axis=1)
sklearn_rer.ReverseKLClassifier(n_models=20).fit(X[:200, :n_classes], y[:200])  # compiles
model = getattr(sklearn_rer, name)(solver=solver, n_models=5000, n_jobs=n_jobs)
try:
    print("fitting", flush=True)
    model.fit(X, y)
except KeyboardInterrupt:
    print("stopped", flush=True)
    start = time.process_time()
    time.sleep(2)
    print(time.process_time() - start, hasattr(model, "classes_"))
"""


@slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
@pytest.mark.parametrize(
    "fit_of",
    [
        "GibbsClassifier sampling 300000 20 2 1",
        "GibbsClassifier sampling 3000 800 2 2",
        "GibbsClassifier variational 200000 60 40 2",
        "ReverseKLClassifier sampling 5000 60 10 2",
        "GibbsClassifierCV sampling 5000 60 10 2",
    ],
)
def test_ctrl_c_ends_all_work(fit_of):
    command = [sys.executable, "-W", "ignore", "-c", INTERRUPTED, *fit_of.split()]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background job's is off
    ) as child:
        try:
            assert child.stdout.readline() == "fitting\n"
            time.sleep(1.5)
            child.send_signal(signal.SIGINT)
            word, seconds_of_work, is_fitted = child.communicate(timeout=30)[0].split()
        finally:
            child.kill()
    assert (word, is_fitted) == ("stopped", "False")
    assert float(seconds_of_work) < 1
