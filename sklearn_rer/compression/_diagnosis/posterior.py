"""The models of a posterior, each with its loss on some rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_array

from ..._models.votes import winners
from ..._support.typing import Array
from .losses import Loss

_N_DRAWS = 100  # their mean keeps a hundredth of the learner's variance, which is allowed for


class Hypotheses(NamedTuple):
    """What a learner may return for one training set."""

    losses: Callable[[slice], Array]  # of some hypotheses, with shape (n_hypotheses, n_rows)
    weights: Array
    are_draws: bool  # independent ones, or else the whole law


def drawn(losses: Callable[[slice], Array], n: int) -> Hypotheses:
    return Hypotheses(losses, np.full(n, 1 / n), are_draws=True)


def posterior_hypotheses(model: Any, X: Any, y: Array, loss: Loss, seed: int) -> Hypotheses:
    """List the models of a fitted RERModel if it can, and otherwise draw some."""
    if not is_classifier(model):
        scores = _drawn_scores(model, X, seed)
        return drawn(lambda some: np.array([loss(y, s[:, 0]) for s in scores(some)]), _N_DRAWS)
    by_class = np.array([loss(y, np.full(len(y), label)) for label in model.classes_])
    table, rows = np.vstack([by_class, by_class.mean(axis=0)]), np.arange(len(y))  # a tie is -1
    try:
        labels, weights = model.model_predictions(X)
    except AttributeError, ValueError:  # it holds no finite set of models, or too large a one
        scores = _drawn_scores(model, X, seed)
        return drawn(lambda some: table[[winners(s.T) for s in scores(some)], rows], _N_DRAWS)
    return Hypotheses(lambda some: table[labels[some], rows], weights, are_draws=False)


def _drawn_scores(model: Any, X: Any, seed: int) -> Callable[[slice], list[Array]]:
    """Return what gives, for each of some draws, its scores of shape (n_rows, n_blocks)."""
    X = check_array(X, accept_sparse="csr")
    models = model.sample_models(_N_DRAWS, seed)
    models = models.reshape(_N_DRAWS, -1, models.shape[-1])
    slopes, intercepts = models[..., : X.shape[1]], models[..., X.shape[1] :].sum(axis=-1)
    return lambda some: [X @ slopes[i].T + intercepts[i] for i in range(_N_DRAWS)[some]]
