"""The regressors with defaults on unscaled real tables, clean and with bad leverage points.

``python regression.py [tuning] [held_out] [last] [outliers] [time]`` runs these parts, or all.
"""

import sys
import time
import warnings

import numpy as np
from _common import report
from _data import HELD_OUT, LAST_REGRESSIONS, TUNING, load
from scipy import stats
from sklearn.linear_model import HuberRegressor, RANSACRegressor, RidgeCV, TheilSenRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.robust.resistant_linear_model import RLMDetSMM

from sklearn_rer import GibbsRegressor, ReverseKLRegressor

# The known outliers of these tables from Rousseeuw and Leroy (1987), counted from 1.
OUTLIERS = {
    "starsCYG": [11, 20, 30, 34],
    "hbk": range(1, 11),
    "telef": range(15, 21),
    "wood": [4, 6, 8, 19],
}


class DetSMM:
    def fit(self, X, y):
        self.params = RLMDetSMM(y, np.c_[np.ones(len(X)), X]).fit().params
        return self

    def predict(self, X):
        return self.params[0] + X @ self.params[1:]


OURS = {"Gibbs": GibbsRegressor(random_state=0), "Type-II": ReverseKLRegressor(random_state=0)}
ROBUST = {
    "Huber": make_pipeline(StandardScaler(), HuberRegressor()),
    "Theil-Sen": TheilSenRegressor(max_subpopulation=1000, random_state=0),
    "RANSAC": RANSACRegressor(random_state=0),
}
MODELS = {**OURS, "RidgeCV": RidgeCV(), **ROBUST, "RLMDetSMM": DetSMM()}


def corrupt(X, y, rng):
    """Move a tenth of the rows four times as far from the mean, with y reflected and as far."""
    chosen = rng.permutation(len(y)) < len(y) // 10
    moved, reflected = X.mean(axis=0) + 4 * (X - X.mean(axis=0)), y.mean() - 4 * (y - y.mean())
    return np.where(chosen[:, None], moved, X), np.where(chosen, reflected, y)


def measure(model, train, X, y):
    """Return R², CPU seconds, and the coverage and width of the 90% intervals."""
    start = time.process_time()
    if model in OURS.values():
        seconds = model.fit(*train) and time.process_time() - start
        low, high = model.predict_interval(X).T
        covered = np.mean((low <= y) & (y <= high))
        return r2_score(y, model.predict(X)), seconds, covered, np.mean(high - low)
    try:
        with warnings.catch_warnings(action="ignore"):
            seconds = model.fit(*train) and time.process_time() - start
            return r2_score(y, model.predict(X)), seconds, np.nan, np.nan
    except ValueError, IndexError, ZeroDivisionError:  # RLMDetSMM, on most tables with dummies
        return (np.nan,) * 4


def cross_validate(name):
    """Return an array of shape (n_folds, 2, n_models, 4): clean training rows, then corrupt."""
    (X, y), rng = load(name), np.random.default_rng(0)
    return [
        [
            [measure(model, rows, X[test], y[test]) for model in MODELS.values()]
            for rows in ((X[train], y[train]), corrupt(X[train], y[train], rng))
        ]
        for train, test in KFold(5, shuffle=True, random_state=0).split(X)
    ]


def tables(names):
    print("R² clean, then corrupt:", *MODELS)
    results = np.array([cross_validate(name) for name in names])
    r2, seconds, coverage, width = np.moveaxis(results, -1, 0)
    for name, row in zip([*names, "mean"], [*r2.mean(axis=1), r2.mean(axis=(0, 1))], strict=True):
        print(f"{name:>22}", *row.round(3))
    clean, dirty = r2[:, :, 0], r2[:, :, 1]
    ran = ~np.isnan(r2[..., -1])
    print(f"RLMDetSMM ran in {ran.sum()} of {ran.size} fits")
    for k, name in enumerate(OURS):
        leads = (clean[..., k] - clean[..., list(MODELS).index("RidgeCV")]).mean(axis=1)
        measured = f"{leads.mean():+.3f} on RidgeCV, at worst {leads.min():+.3f}"
        report(
            f"{name}, clean", measured, "-0.01, -0.05", leads.mean() > -0.01 and leads.min() > -0.05
        )
        means = dict(zip(MODELS, np.nanmean(dirty, axis=(0, 1)), strict=True))
        lead = means[name] - max(means[rival] for rival in ROBUST)
        report(f"{name}, corrupt", f"{lead:+.3f} on the best of three", "+0.05", lead >= 0.05)
        leads = (dirty[..., k] - dirty[..., -1])[ran[:, :, 1]]
        measured = f"{leads.mean():+.3f} ± {stats.sem(leads):.3f} on RLMDetSMM in {len(leads)} fits"
        report(f"{name}, corrupt", measured, "0", leads.mean() >= 0)
        ratios = (seconds[..., -1] / seconds[..., k])[ran]
        ratio = seconds[..., -1][ran].sum() / seconds[..., k][ran].sum()
        measured = f"{ratio:.0f}x faster than RLMDetSMM, at least {ratios.min():.0f}x"
        report(f"{name}, time", measured, "5x", ratio >= 5)
        for rows, shares in zip(("clean", "corrupt"), coverage[..., k].mean(axis=1).T, strict=True):
            measured = f"{shares.mean():.1%}, from {shares.min():.1%} to {shares.max():.1%}"
            report(
                f"{name}, coverage, {rows}", measured, "87 to 93%", abs(shares - 0.9).max() <= 0.03
            )
        growth = np.divide(*width[..., k].mean(axis=1).T[::-1]) - 1
        measured = f"{growth.mean():+.1%}, at most {growth.max():+.1%}"
        report(f"{name}, width when corrupt", measured, "+25%", growth.max() < 0.25)


def cluster(seed, n_moved, distance, drop):
    """200 rows of ten columns with slopes of 1, of which 60 sit in one spot below the plane."""
    rng = np.random.default_rng(seed)
    X, noise = rng.normal(size=(200, 10)), rng.normal(size=200)
    X[:60], noise[:60] = X[:60] / 10 + distance * (np.arange(10) < n_moved), noise[:60] / 10 - drop
    return X, X.sum(axis=1) + noise


def outliers():
    for name, model in OURS.items():
        for place in (
            (10, 10, 100),
            (10, 5, 20),
            (10, 3, 15),
            (1, 10, 20),
            (10, 2, 20),
            (1, 5, 15),
            (1, 5, 10),
        ):
            errors = [abs(model.fit(*cluster(s, *place)).coef_ - 1).max() for s in range(20)]
            n_right = np.sum(np.less(errors, 0.35))  # four standard errors
            work = "{}, cluster out in {} columns by {}, {} below".format(name, *place)
            report(work, f"the true slopes in {n_right} of 20", "19", n_right >= 19)
        for table, rows in OUTLIERS.items():
            flagged = (np.flatnonzero(~model.fit(*load(table)).inlier_mask_) + 1).tolist()
            report(f"{name}, {table}", f"flags {flagged}", [*rows], set(rows) <= set(flagged))
        (slope,) = model.fit(*load("starsCYG")).coef_
        report(f"{name}, the stars' slope", f"{slope:.2f}", "positive", slope > 0)


def growth():
    rng = np.random.default_rng(0)
    for name, model in OURS.items():
        seconds = []
        for n_rows in (100_000, 400_000):
            X = rng.normal(size=(n_rows, 20))
            rows = corrupt(X, X @ rng.normal(size=20) + rng.normal(size=n_rows), rng)
            seconds.append(min(measure(model, rows, X[:10], X[:10, 0])[1] for _ in range(3)))
        report(f"{name}, 100,000 x 20", f"{seconds[0]:.1f} s", "5 s", seconds[0] < 5)
        ratio = seconds[1] / seconds[0]
        report(f"{name}, four times the rows", f"{ratio:.1f}x the time", "about 4x", ratio < 5)


PARTS = {
    "tuning": lambda: tables(TUNING["regression"]),
    "held_out": lambda: tables(HELD_OUT["regression"]),
    "last": lambda: tables(LAST_REGRESSIONS),
    "outliers": outliers,
    "time": growth,
}

if __name__ == "__main__":
    np.set_printoptions(suppress=True, linewidth=200)
    for part in sys.argv[1:] or PARTS:
        print(f"\n{part}")
        PARTS[part]()
