"""The sampler against BlackJAX, its accuracy by default, and Type-II's search. Linux only."""

import os
import time
import warnings
from functools import partial
from itertools import product

import numpy as np
from _common import argument_parser, best_seconds, report
from _workloads import noisy_table, table, workload_a, workload_b
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegressionCV
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from sklearn_rer import GibbsClassifier, ReverseKLClassifier
from sklearn_rer.reference import Gaussian

# log Z, the expected risk, and the allowed error of log Z, from long runs of other samplers.
KNOWN = {"A": (-26.802, 0.02234, 0.2), "B": (-446.90, 0.04758, 0.5)}
# log Z from five runs of release 0.1.0 with 20,000 models each.
EARLIER = {"C": -187.310, "D": -84.651}
PEER_SIZES = [(300, 200), (1000, 50)]  # particles and steps; the better one counts


def posterior(X, y, seed, **params):
    classifier = GibbsClassifier(1 / len(y), reference=Gaussian(), solver="sampling", **params)
    return classifier.set_params(random_state=seed).fit(X, y).posterior_


def timed_runs(run, n_seeds):
    run(n_seeds)  # compiles
    start = time.process_time()
    results = [run(seed) for seed in range(n_seeds)]
    return results, (time.process_time() - start) / n_seeds


def long_run(name, X, y):
    runs = [posterior(X, y, 1000 + seed, n_models=20_000).log_partition for seed in range(5)]
    error = np.std(runs, ddof=1) / np.sqrt(len(runs))
    report(f"{name}, long runs", f"log Z = {np.mean(runs):.3f} ± {error:.3f}", 0.03, error < 0.03)
    return np.mean(runs)


def compare(name, X, y, n_seeds):
    from _blackjax_peer import make_sampler  # JAX sizes its thread pool on import

    truth = KNOWN[name][0] if name in KNOWN else EARLIER.get(name) or long_run(name, X, y)
    runs, seconds = timed_runs(partial(posterior, X, y), n_seeds)
    errors = np.array([run.log_partition - truth for run in runs])
    ours, peers = np.mean(errors**2) * seconds, []
    print(f"       {name}, ours: error {np.mean(errors**2) ** 0.5:.3f} in {seconds:.2f} s")
    for size in PEER_SIZES:
        values, seconds = timed_runs(make_sampler(X, y, *size), n_seeds)
        square = np.mean((np.array(values) - truth) ** 2)
        print(f"       {name}, BlackJAX {size}: error {square**0.5:.3f} in {seconds:.2f} s")
        peers.append(square * seconds)
    ratio = min(peers) / ours
    report(f"{name}, squared error × seconds", f"{ratio:.0f}x better", "50x", ratio >= 50)

    covered = np.mean(np.abs(errors) <= [2 * run.log_partition_error for run in runs])
    report(f"{name}, within two stated errors", f"{covered:.0%}", "about 90%", covered >= 0.85)
    if name in KNOWN:
        _, risk, allowed = KNOWN[name]
        error = np.mean(errors**2) ** 0.5
        report(f"{name}, error of log Z", f"{error:.3f}", allowed, error <= allowed)
        worst = max(abs(run.expected_risk - risk) for run in runs)
        report(f"{name}, largest error of the risk", f"{worst:.5f}", 0.0003, worst <= 0.0003)


def two_jobs(X, y):
    one, two = (best_seconds(partial(posterior, X, y, 0, n_jobs=jobs), 3) for jobs in (1, 2))
    first, second = (posterior(X, y, 0, n_jobs=jobs).weights for jobs in (1, 2))
    same = np.array_equal(first, second)
    report(
        "B, two jobs", f"{one / two:.2f}x, same result: {same}", "1.6x", one > 1.6 * two and same
    )


def lowest_risk(name, X, y, target, n_seeds):
    def errors(seed):
        classifier = ReverseKLClassifier(reference=Gaussian(), solver="sampling", random_state=seed)
        return round(classifier.fit(X, y).posterior_.min_risk * len(y))

    counts, seconds = timed_runs(errors, n_seeds)
    measured = f"median {np.median(counts):g}, {min(counts)} to {max(counts)}, in {seconds:.2f} s"
    report(f"{name}, Type-II's fewest errors", measured, target, np.median(counts) <= target)


def small_fits(name, n_models, n_seeds):
    X, y = table(name)

    def fit(seed):
        return GibbsClassifier(solver="sampling", n_models=n_models, random_state=seed).fit(X, y)

    fits, seconds = timed_runs(lambda seed: fit(seed).posterior_, n_seeds)
    with warnings.catch_warnings(action="ignore"):
        _, peer = timed_runs(lambda _: LogisticRegressionCV(scoring="accuracy").fit(scale(X), y), 3)
    spread = np.std([fit.log_partition for fit in fits], ddof=1)
    stated = np.mean([fit.log_partition_error**2 for fit in fits]) ** 0.5
    measured = f"{seconds * 1e3:.0f} ms, {seconds / peer:.2f} of LogisticRegressionCV's; "
    measured += f"log Z varies by {spread:.2f}, stated {stated:.2f}"
    report(f"{name}, {n_models} models", measured, "under 1", seconds < peer)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--only", metavar="LETTERS", help="just compare these workloads")
    options = parser.parse_args()
    a, b = workload_a(), workload_b(options.mnist)
    images, digits = load_digits(return_X_y=True)
    d, f = ((scale(X), y) for X, y in map(table, ("pc1", "yeast1")))
    workloads = dict(A=a, B=b, C=(scale(images), digits % 2), D=d, E=noisy_table(), F=f)

    if not options.only:
        two_jobs(*b)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with threadpool_limits(1):
        for name in options.only or workloads:
            compare(name, *workloads[name], options.seeds)
        if not options.only:
            lowest_risk("A", *a, 0, options.seeds)
            lowest_risk("B", *b, 356, options.seeds)
            for name, n_models in product(("haberman", "pima", "wdbc", "vehicle0"), (100, 300)):
                small_fits(name, n_models, options.seeds)


if __name__ == "__main__":
    main()
