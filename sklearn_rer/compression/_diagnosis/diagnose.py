"""Measure overfitting and inductive-bias mismatch for any estimator."""

from collections.abc import Callable
from functools import cache, partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags, indexable

from ..._support.checks import (
    WrongEstimatorError,
    check_count,
    check_limit,
    check_n_jobs,
    check_number,
    check_verbose,
)
from ..._support.pipelines import split_pipeline
from ..._support.seeding import generator, reseeded, seed_names
from ..._support.typing import Seed
from ..._support.workers import run_jobs
from ...reference import Finite
from .._theory.information import mutual_information
from .baseline import baseline_losses, compare_with_baseline
from .candidates import draw_candidates, estimate_curve
from .components import Components
from .features import numeric_features
from .groups import group_codes
from .inputs import check_targets
from .losses import Loss, resolve_loss
from .refits import Scores, refit, training_means
from .regions import Regions, describe_regions, hold_out, region_labels
from .report import Diagnosis
from .task import Task

MAX_DATASETS = 2_000
MAX_LOSSES = 100_000_000


def diagnose(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    regions: Any = 4,
    groups: Any = None,
    train_size: int | float | None = None,
    baseline: Any = "auto",
    loss: str | Callable = "auto",
    test_size: int | float = 1 / 3,
    n_resamples: int = 40,
    n_seeds: int = 2,
    n_focused: int = 2,
    confidence_level: float = 0.95,
    n_jobs: int | None = None,
    random_state: Seed = None,
    verbose: int = 0,
) -> Diagnosis:
    """Find whether an estimator overfits, cannot express some regions, or varies with its seed.

    A share of each region is held out for scoring. The other rows are the pool, from which the
    estimator is refitted on many training sets. Rows that depend on each other need `groups`.

    Parameters
    ----------
    estimator : classifier, regressor or Pipeline
        It is cloned, and each ``random_state`` in it is replaced by new seeds. A classifier's
        training set that holds a single class predicts that class, without a fit.
    X : array-like, DataFrame or sparse matrix of shape (n_samples, ...)
        Whatever the estimator accepts.
    y : array-like of shape (n_samples,)
        The targets.
    regions : int, str, clusterer or array-like of shape (n_samples,), default=4
        A number of k-means clusters of the scaled features, the name of a column of X (which
        stays in X), an object with ``fit_predict``, or a label for each row. Clusters are found
        on all of X and never see y. There may be up to 200 regions, each with at least 5 held-out
        rows; a k-means cluster that falls short takes in the nearest rows. Rows whose label is
        missing form the region "(missing)"; if they are too few to score, they only train.
    groups : str or array-like of shape (n_samples,), default=None
        A column's name or a label for each row, such as the patient that it measures. A group is
        never in both a training set and the held-out rows, and the intervals count it as one
        observation. None groups the equal rows of X, unless chance explains them, as it does in a
        table of a few categories.
    train_size : int or float, default=None
        The rows in a training set, or their share of all rows. The default and the most is half
        the pool, because variances are measured between disjoint sets.
    baseline : estimator, "auto" or None, default="auto"
        A flexible model, fitted once on the pool, whose loss stands in for each region's noise.
        "auto" is extremely randomised trees on up to 20,000 rows. None measures no mismatch.
    loss : str or callable, default="auto"
        "zero_one" or "log_loss" for a classifier, and "squared_error" or "absolute_error" for a
        regressor. "auto" is the first of each. A function ``loss(y_true, y_pred)`` returns a
        non-negative value for each row.
    test_size : int or float, default=1/3
        The rows to hold out, or their share. Each region's part is rounded down.
    n_resamples : int, default=40
        The number of random training sets: even, and at least 4.
    n_seeds : int, default=2
        The fits on each training set, at least 2. This package's estimators are fitted once,
        and their hypothesis is one model drawn from the posterior, not `predict`. Their log loss
        is that of `predict_votes`, refitted for each seed.
    n_focused : int, default=2
        Further training sets for each region that lean toward it. They serve only as candidates
        for the rate-distortion curve.
    confidence_level : float, default=0.95
        The nominal coverage of the intervals, and the level of the verdicts and of the curve.
    n_jobs : int, default=None
        The number of joblib workers. It does not change the result.
    random_state : int, RandomState, Generator or None, default=None
        Fixes the regions, the split, the training sets and the seeds.
    verbose : int, default=0
        If positive, show a progress bar.

    Returns
    -------
    Diagnosis
        The report, which prints its verdicts and then its tables.

    Examples
    --------
    A line fits the right half of this task, and not the left.

    >>> import numpy as np
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn_rer.compression import diagnose
    >>> X = np.random.default_rng(0).uniform(-1, 1, (900, 1))
    >>> left = X[:, 0] < 0
    >>> y = X[:, 0] + left * np.cos(8 * np.pi * X[:, 0])
    >>> sides = np.where(left, "left", "right")
    >>> diagnose(LinearRegression(), X, y, regions=sides, random_state=0).mismatch_regions
    ['left']
    """
    classifier = _check_estimators(estimator, baseline)
    checked_loss = resolve_loss(loss, classifier)
    _check_probabilities(checked_loss, estimator, baseline)
    confidence_level = check_number("confidence_level", confidence_level, 0, 1)
    if check_count("n_resamples", n_resamples, low=4) % 2:
        raise ValueError(f"n_resamples must be even, as sets come in pairs, got {n_resamples}.")
    check_count("n_seeds", n_seeds, low=2)
    check_count("n_focused", n_focused, low=0)
    n_jobs, verbose = check_n_jobs(n_jobs), check_verbose(verbose)
    X, targets = indexable(X, check_targets(y, classifier))
    n_rows = len(targets)

    rng = generator(random_state)
    features = cache(partial(numeric_features, X))
    test_share = _share(test_size, "test_size", n_rows)
    labels = region_labels(regions, X, n_rows, features, test_share, int(rng.integers(2**30)))
    split = hold_out(labels, group_codes(groups, X, targets), test_share, rng)
    size = _train_size(train_size, split)
    n_datasets = n_resamples + n_focused * len(split.names)
    check_limit(n_datasets, MAX_DATASETS, "training sets", "Lower n_resamples or n_focused.")
    n_stored = n_datasets * (len(split.test) + size)
    check_limit(n_stored, MAX_LOSSES, "losses and rows to store", "Lower test_size and train_size.")
    datasets, focus = draw_candidates(split, size, n_resamples // 2, n_focused, rng)
    seeds = rng.integers(2**30, size=(n_datasets, n_seeds))
    baseline_rng, noise_rng = rng.spawn(2)

    task = Task(X, targets, classifier, checked_loss, split)
    noise = None if baseline is None else baseline_losses(baseline, task, features, baseline_rng)
    seeded = partial(reseeded, estimator, seed_names(estimator))
    jobs = [(seeded, task, *job) for job in zip(datasets, seeds, strict=True)]
    fits = run_jobs(refit, jobs, n_jobs, "Refitting", show=verbose)
    scores = Scores(*map(np.array, zip(*(fit.scores for fit in fits), strict=True)))

    random = Scores(*(part[:n_resamples] for part in scores))
    train = training_means(random)
    zero_one = checked_loss.name == "zero_one"
    pool_share, max_loss = size / len(split.pool), 1.0 if zero_one else np.inf
    components = Components(split, pool_share, confidence_level, zero_one, max_loss)
    train_loss, region_train_loss = components.training(train)
    final = split_pipeline(estimator)[1]
    return Diagnosis(
        estimator_name=type(final).__name__,
        loss_name=checked_loss.name,
        confidence_level=confidence_level,
        regions=split.names,
        weights=split.weights,
        loss=components.overall(random.loss),
        region_loss=components.by_region(random.loss),
        between_variance=components.between(random.loss),
        sampling_variance=components.sampling(random),
        learner_variance=components.learner(random),
        information=_information(final, [fit.weights for fit in fits[:n_resamples]]),
        curve=estimate_curve(scores, split, confidence_level, noise_rng),
        datasets=datasets,
        focus=focus,
        test_rows=split.test,
        train_loss=train_loss,
        region_train_loss=region_train_loss,
        gap=components.overall(random.loss, train, floor=-np.inf),
        descriptions=describe_regions(regions, split, features),
        uses_posterior=any(fit.uses_posterior for fit in fits),
        **({} if noise is None else compare_with_baseline(random.loss, train, noise, components)),
    )


def _check_estimators(estimator: Any, baseline: Any) -> bool:
    """Return whether the task is classification."""
    if not hasattr(estimator, "predict") or not (
        is_classifier(estimator) or is_regressor(estimator)
    ):
        raise WrongEstimatorError(
            f"estimator must be a classifier or a regressor, got {estimator!r}."
        )
    if get_tags(estimator).input_tags.pairwise:
        raise WrongEstimatorError(
            "diagnose resamples rows, so it cannot take a precomputed kernel."
        )
    classifier = is_classifier(estimator)
    if hasattr(baseline, "predict"):
        valid = is_classifier(baseline) == classifier
    else:
        valid = baseline is None or (isinstance(baseline, str) and baseline == "auto")
    if not valid:
        kind = "classifier" if classifier else "regressor"
        raise WrongEstimatorError(f"baseline must be 'auto', None or a {kind}, got {baseline!r}.")
    return classifier


def _check_probabilities(loss: Loss, *models: Any) -> None:
    for model in models if loss.takes_probabilities else ():
        if hasattr(model, "predict") and not hasattr(model, "predict_proba"):
            raise WrongEstimatorError(
                f"loss='log_loss' needs predict_proba, and {model!r} has none."
            )


def _share(size: int | float, name: str, n_rows: int) -> float:
    if not isinstance(size, Integral):
        return check_number(name, size, 0, 1)
    if check_count(name, size) >= n_rows:
        raise ValueError(f"{name}={size} must be less than the {n_rows} rows of X.")
    return size / n_rows


def _train_size(train_size: int | float | None, regions: Regions) -> int:
    n_rows, n_pool = len(regions.codes), len(regions.pool)
    # The first set of a pair may take one row of the largest group, and waste the others.
    most = (n_pool + 1 - np.bincount(regions.groups[regions.pool], minlength=1).max()) // 2
    size = most if train_size is None else round(_share(train_size, "train_size", n_rows) * n_rows)
    if not 1 <= size <= most:
        raise ValueError(
            f"train_size gives {size} rows, and must give from 1 to {most}: two disjoint training "
            f"sets, which share no group, must fit in the {n_pool} rows that test_size leaves."
        )
    return int(size)


def _information(final: Any, kernel: list) -> float | None:
    """Return I(T;H) if every fit gave a posterior on the same finite set of models."""
    shared = isinstance(getattr(final, "reference", None), Finite)
    if not shared or any(weights is None for weights in kernel):
        return None
    return mutual_information(np.full(len(kernel), 1 / len(kernel)), np.array(kernel))
