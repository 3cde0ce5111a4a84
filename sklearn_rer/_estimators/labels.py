"""The labels of a fit: their classes, the classes' weights, and the λ that goes with them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .._models.losses import Loss
from .._models.votes import count_blocks
from .._support.checks import check_no_missing_label
from .._support.typing import Array
from .._support.weights import near_one
from .training import TrainingRows, read_rows


def read_labelled_rows(
    classifier: Any, X: Any, y: Any, sample_weight: ArrayLike | None
) -> tuple[Array, TrainingRows]:
    """Return the classes, and rows whose targets are indices into them."""
    check_no_missing_label("y", y)
    rows = read_rows(classifier, X, y, sample_weight)
    check_classification_targets(rows.targets)
    classes, labels = np.unique(rows.targets, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes[0]}; a classifier needs at least two.")
    rows.check_limits(classifier, count_blocks(len(classes)))
    return classes, rows._replace(targets=labels)


def label_indices(classes: Array, y: Any) -> Array:
    """Return the position of each label among the classes of a fit."""
    y = column_or_1d(y)
    matches = y[:, None] == classes
    if len(unseen := y[~matches.any(axis=1)]):
        raise ValueError(
            f"y has the label {unseen[0]}, which the fit never saw, so the loss of that row is not "
            f"defined. The classes are {classes.tolist()}."
        )
    return matches.argmax(axis=1)


def auto_lam(rows: TrainingRows, n_classes: int, loss: Loss) -> float:
    """1/n makes the log loss Bayesian. The factor of the 0-1 loss was chosen by accuracy."""
    if loss.is_scale_free:
        return 4 / n_classes / rows.n_effective
    return 1 / max(rows.n_effective, float(rows.observations().sum()))


def apply_class_weight(class_weight: Any, classes: Array, labels: Array, counts: Array) -> Array:
    """Return weights in proportion to the counts times the factor of each row's class."""
    weights = near_one(counts)
    if class_weight is None:
        return weights
    if isinstance(class_weight, str) and class_weight == "balanced":
        # compute_class_weight would divide by zero for a class whose rows have no weight.
        totals = np.bincount(labels, weights)
        return weights / np.where(totals > 0, totals, 1)[labels]
    if not isinstance(class_weight, dict):
        raise ValueError(f'class_weight must be a dict, "balanced" or None, got {class_weight!r}.')
    names = classes.tolist()
    # As in scikit-learn, a label that a fold lacks may be named if all the others are.
    if (unknown := class_weight.keys() - names) and (unnamed := names - class_weight.keys()):
        raise ValueError(
            f"class_weight names {[*unknown]}, which y does not have, and not {[*unnamed]}."
        )
    factors = np.array([class_weight.get(name, 1) for name in names], dtype=float)
    if not (
        np.isfinite(factors).all() and factors.min() >= 0 and factors[labels[counts > 0]].any()
    ):
        raise ValueError(
            "class_weight must be finite and non-negative, and leave some row a positive weight; "
            f"got {class_weight!r}."
        )
    return weights * near_one(factors[labels])
