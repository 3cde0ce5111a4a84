"""Each row's prediction by a fit without it: from one fit where that serves, else from refits."""

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import check_consistent_length, column_or_1d

from .._estimators import RERModel
from .._estimators.base import read_features
from .._estimators.fitted import final_model, without_search
from .._estimators.labels import apply_class_weight
from .._solvers.left_out import N_FOLDS, deal_folds
from .._support.checks import check_no_missing_label, is_auto
from .._support.pipelines import features_of, fitted_beforehand, split_pipeline, take
from .._support.typing import Array
from ..measures._divergences import is_gibbs
from ._left_out import LeftOut
from ._suspicion import label_suspicion, row_wildness

_MOST_EXACT_REFITS = 200
_OWN_PACKAGES = "sklearn", "sklearn_rer"
_PREDICTING = {"fit", "predict", "predict_proba", "predict_votes"}

#: By name, an array with one entry for each row. NaN marks what is not known yet.
type Table = dict[str, Array]


def leave_one_out(estimator: Any, X: Any, y: Any) -> LeftOut:
    """Predict each row from the other rows, and rank the targets by how wrong they look.

    A Type-I posterior without a row is the fitted one, reweighted. It equals a refit on the other
    rows under the same reference, with λ divided by their share of the weight, so that each row
    costs what it did. Where reweighting does not serve, the rows are left out a tenth at a time.
    The result lists its `approximations`.

    Parameters
    ----------
    estimator : estimator or Pipeline
        A classifier or regressor of this package, a search over one, or a Pipeline that ends in
        one. It is cloned, and need not be fitted. No step that predicts a row has seen its target.
    X : {array-like, sparse matrix} of shape (n_samples, ...)
        The input of `estimator`.
    y : array-like of shape (n_samples,)
        The targets.

    Returns
    -------
    LeftOut
        Each row's prediction, votes, probabilities and `suspicion`, and the expected risk and the
        generalization gap.

    Notes
    -----
    The estimator is refitted, usually ten times, for any divergence but Type-I's, for a Pipeline
    whose steps read y, for a subclass with its own `fit` or predictions, and for the rows on which
    too few of a sample's models would carry the weight.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_rer import GibbsClassifier
    >>> from sklearn_rer.model_selection import leave_one_out
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> left_out = leave_one_out(GibbsClassifier(random_state=0), X, y)
    >>> int(left_out.suspicion.argmax()), int(left_out.predictions[7])
    (7, 0)
    """
    _check_estimator(estimator)
    check_no_missing_label("y", y)
    y, notes = column_or_1d(y, warn=True), []
    check_consistent_length(X, y)
    if len(y) < 2:
        raise ValueError(f"leave_one_out needs at least two rows, got {len(y)}.")
    transformers, final = split_pipeline(estimator)
    if transformers is not None and (features := _without_targets(transformers, X)) is not None:
        estimator, X = final, features
        notes.append("The Pipeline's steps were fitted once, on all rows but on no target.")

    transformers, model, obstacle, table = _fit_once(estimator, X, y)
    guarded_proba = table.pop("guarded_proba", None)
    if not obstacle:
        notes += _held_fixed(estimator, model)
        estimator = clone(model).set_params(lam=model.lam_)
        if not is_classifier(model):
            estimator.set_params(scale=model.scale_)
    weights = np.ones(len(y))
    if is_classifier(model):
        labels = np.unique(y, return_inverse=True)[1]
        weights = apply_class_weight(model.class_weight, model.classes_, labels, weights)

    is_open = {name: np.isnan(v.reshape(len(y), -1)[:, 0]) for name, v in table.items()}
    notes += _shortcuts(model, [name for name, rows in is_open.items() if not rows.all()])
    rows = np.flatnonzero(np.any([*is_open.values()], axis=0))
    folds = _folds(rows, y, is_cheap=_is_exact(model))
    for fold in folds:
        for name, values in _refit(estimator, X, y, fold, weights, model).items():
            table[name][fold[is_open[name][fold]]] = values[is_open[name][fold]]
    if len(folds) < len(rows):
        notes.append(
            f"{len(rows):,} rows were left out in {len(folds)} folds and not one by one, because "
            f"{obstacle or _why_refitted(model, is_open['losses'])}."
        )
    if folds and not _is_exact(model):
        notes.append("Each refit has the error of its solver.")

    if is_classifier(model):
        # With an obstacle, X is not what the classifier sees, and need not be numeric.
        wildness = np.zeros(len(y)) if obstacle else row_wildness(read_features(model, X))
        predictions = model.classes_[table["proba"].argmax(axis=1)]
        proba = table["proba"] if guarded_proba is None else guarded_proba
        suspicion = label_suspicion(proba, table["votes"], y[:, None] == model.classes_, wildness)
        training_risk = model.posterior_.expected_risk
    else:
        predictions = table["predictions"]
        suspicion = np.abs(y.astype(float) - predictions) / model.scale_
        # The posterior's own risk lacks the rows that a regressor set aside.
        training_risk = model.expected_losses(features_of(transformers, X), y).mean()
    risk = float(np.average(table["losses"], weights=weights))
    return LeftOut(
        predictions=predictions,
        votes=table.get("votes"),
        proba=table.get("proba"),
        classes=getattr(model, "classes_", None),
        suspicion=suspicion,
        losses=table["losses"],
        expected_risk=risk,
        gap=float(risk - training_risk),
        n_refits=len(folds),
        approximations=tuple(notes),
    )


def _check_estimator(estimator: Any) -> None:
    if not hasattr(split_pipeline(estimator)[1], "refit"):  # a search shows its best once fitted
        without_search(estimator)
    if name := fitted_beforehand(estimator):
        raise ValueError(
            f"{name!r} was fitted beforehand, so it may have seen these rows' targets. Pass it "
            "unfitted. If it owes nothing to them, apply it to X before calling leave_one_out."
        )


class _HiddenTargets:
    """Stands for y. Unlike None, it stops a step that would use y if it had it."""

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("The targets are hidden from this step.")


def _without_targets(transformers: Any, X: Any) -> Any:
    """Return the features, or None if a step reads y."""
    try:
        return clone(transformers).fit_transform(take(X), _HiddenTargets())
    except Exception:  # any other fault comes back in the fit that has y
        return None


def _fit_once(estimator: Any, X: Any, y: Array) -> tuple[Any, Any, str | None, Table]:
    """Fit on all rows. Return the steps, the final estimator, any obstacle, and what it tells."""
    fitted = clone(estimator)
    if isinstance(fitted, RERModel) and not _is_extended(fitted):
        return None, fitted, None, fitted.fit_left_out(X, y)
    transformers, model = final_model(fitted.fit(take(X), y))
    if transformers is not None:
        obstacle = "a step of the Pipeline may read the targets"
    elif _is_extended(model) or _is_extended(fitted):
        obstacle = "a subclass has its own way to fit or to predict"
    else:
        return None, model, None, model.fit_left_out(X, y)
    names = ("votes", "proba") if is_classifier(model) else ("predictions",)
    shape = (len(y), len(model.classes_)) if is_classifier(model) else y.shape
    unknown = {name: np.full(shape, np.nan) for name in names}
    return transformers, model, obstacle, unknown | {"losses": np.full(len(y), np.nan)}


def _is_extended(estimator: Any) -> bool:
    return any(
        kind.__module__.partition(".")[0] not in _OWN_PACKAGES and _PREDICTING & vars(kind).keys()
        for kind in type(estimator).__mro__
    )


def _is_exact(model: Any) -> bool:
    if model.solver_ == "quadrature":
        return bool(model.posterior_.profile.min_lam == 0)
    return bool(model.solver_ == "conjugate")


def _folds(rows: Array, y: Array, *, is_cheap: bool) -> list[Array]:
    n_folds = len(rows) if is_cheap and len(rows) <= _MOST_EXACT_REFITS else N_FOLDS
    folds = deal_folds(y[rows], max(n_folds, 1))
    return [rows[folds == fold] for fold in np.unique(folds)]


def _refit(estimator: Any, X: Any, y: Array, fold: Array, weights: Array, whole: Any) -> Table:
    """Fit without the fold, at the same cost of a row, and return the fold's part of the table."""
    others, refit = np.delete(np.arange(len(y)), fold), clone(estimator)
    if is_classifier(whole) and len(np.unique(y[others][weights[others] > 0])) < 2:
        raise ValueError(
            f"Without the rows {fold.tolist()}, y has only one class, so nothing can be refitted. "
            "Each of two classes needs two rows or more."
        )
    final = split_pipeline(refit)[1]
    if not is_auto(getattr(final, "lam", "auto")):
        final.set_params(lam=final.lam * weights.sum() / weights[others].sum())
    refit.fit(take(X, others), y[others])
    transformers, model = final_model(refit)
    features = features_of(transformers, X, fold)
    if not is_classifier(whole):
        losses = model.expected_losses(features, y[fold])
        return {"predictions": refit.predict(take(X, fold)), "losses": losses}
    # A class that the refit never saw gets no share.
    columns = model.classes_[:, None] == whole.classes_
    votes = model.predict_votes(features) @ columns
    if model.loss == "zero_one":
        losses = 1 - votes[y[fold, None] == whole.classes_]
    else:
        losses = model.expected_losses(features, y[fold])
    return {"votes": votes, "proba": refit.predict_proba(take(X, fold)) @ columns, "losses": losses}


def _held_fixed(estimator: Any, model: Any) -> Iterator[str]:
    """Name what one fit on all rows has settled for every left-out row."""
    if not isinstance(estimator, RERModel):
        yield "The search chose its parameters once, on all rows."
    elif is_auto(model.lam) and is_auto(model.reference):
        yield 'lam="auto" was chosen once, on all rows.'
    if is_auto(model.reference):
        yield 'reference="auto" was fitted once, on all rows.'
    if is_auto(getattr(model, "scale", None)):
        yield "The scale of the residuals was estimated on all rows."
    if isinstance(getattr(model, "class_weight", None), str):
        yield "The classes' weights were balanced on all rows."


def _shortcuts(model: Any, found: list[str]) -> Iterator[str]:
    """Name the approximations in the columns of the table that one fit gave."""
    if "losses" in found and model.solver_ == "variational":
        yield f"The normal law was fitted without each of {N_FOLDS} folds, and not each row."
    elif "losses" in found and not _is_exact(model):
        yield f"The reweighted models have the error of their solver, {model.solver_}."
    if "proba" in found and model.is_calibrated_:
        yield (
            f"The calibrated probabilities come from {N_FOLDS} folds, through one link that was "
            "fitted on all of their scores."
        )


def _why_refitted(model: Any, lacks_loss: Array) -> str:
    if not is_gibbs(model.get_divergence()):
        return "reweighting serves only Type-I"
    if lacks_loss.any():
        return "reweighting is unreliable where a row has so much influence"
    return "the calibrated probabilities need it under this reference and loss"
