"""What a new process pays: the import, and a first fit with and without numba's cache."""

import os
import subprocess
import sys
import tempfile
from statistics import median

from _common import report

REPEATS = 5
SETUP = """
from sklearn.datasets import load_digits, load_iris
from sklearn_rer import GibbsClassifier, HOGTransformer, ReverseKLClassifier
from sklearn_rer.reference import Uniform
X, y = load_iris(return_X_y=True)
images = load_digits().images
"""
FIRST_CALLS = {
    "sampler, two classes": "GibbsClassifier(random_state=0).fit(X, y == 2).predict(X)",
    "sampler, three classes": "GibbsClassifier(random_state=0).fit(X, y).predict(X)",
    "sampler, Type-II": "ReverseKLClassifier(random_state=0).fit(X, y).predict(X)",
    "exact solver": "GibbsClassifier(reference=Uniform(-50, 50), fit_intercept=False)"
    ".fit(X[:, 2:], y == 2).predict(X[:, 2:])",
    "HOG": "HOGTransformer().fit_transform(images)",
}


def seconds_in_new_process(setup, work, cache):
    script = (
        f"{setup}\nimport time\nt = time.perf_counter()\n{work}\nprint(time.perf_counter() - t)"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": "1"}
    return float(subprocess.check_output([sys.executable, "-c", script], env=env))


def report_seconds(work, seconds, limit):
    report(work, f"{seconds:.2f} s", f"at most {limit} s", seconds <= limit)


def main():
    with tempfile.TemporaryDirectory() as cache:
        steps = "import sklearn.linear_model", "import sklearn_rer"
        seconds = median(seconds_in_new_process(*steps, cache) for _ in range(REPEATS))
    report_seconds("import, after sklearn.linear_model", seconds, 0.5)

    for name, call in FIRST_CALLS.items():
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (seconds_in_new_process(SETUP, call, cache) for _ in range(1 + REPEATS))
        report_seconds(f"{name}, empty cache", first, 6)
        report_seconds(f"{name}, later process", median(later), 1)


if __name__ == "__main__":
    main()
