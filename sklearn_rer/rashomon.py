"""Predictive multiplicity: how far the models that fit about equally well disagree.

The Rashomon set at a level δ holds the models whose training risk is at most δ. It is measured by
the reference Q, so neither λ nor the type of the posterior enters it.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ._estimators import LinearModels
from ._estimators.base import read_features
from ._estimators.fitted import final_classifier
from ._estimators.normal_form import normal_form
from ._models.losses import resolve_loss
from ._solvers.sweep.extremes import conflicts, outline
from ._solvers.sweep.plane import WedgeSet
from ._support.checks import check_count, check_number
from ._support.pipelines import features_of
from ._support.state import stored
from ._support.typing import Array, Seed
from .measures import RiskProfile
from .measures._normal import NoProfileError

__all__ = ["Multiplicity", "predictive_multiplicity"]

_MIN_EFFECTIVE = 10
_ROUNDING = 1e-12  # 7 errors in 100 rows are at most 0.07, however the sum was rounded


@stored("sklearn_rer.rashomon")
@dataclass(frozen=True, eq=False, repr=False)
class Multiplicity:
    """The result of :func:`predictive_multiplicity`. Printed, it says which figures are exact.

    A result that release 0.1.0 stored has None for `ambiguity`, `discrepancy` and the ranges.

    Parameters
    ----------
    delta : float
        The risk level δ.
    predictions : ndarray of shape (n_samples,)
        The posterior's majority vote, from ``predict_votes``.
    disagreement : ndarray of shape (n_samples,)
        For each row, the share of the Rashomon set that votes against the prediction. A tied model
        splits its vote. It is computed from the whole set, not from `models`.
    ambiguity : float
        The share of the rows on which some model of the set votes against the prediction.
    discrepancy : float
        The largest share of the rows on which one model does. A tie counts as a split vote.
    coefficient_ranges : ndarray of shape (2, n_coefficients) or (2, n_classes, n_coefficients)
        The least and the greatest value of each coefficient in the set, in the units of `models`.
        Under the 0-1 loss each model is first scaled to slopes of unit length, and several classes
        are centred, as :func:`~sklearn_rer.inspection.coefficient_table` says.
    log_mass : float
        The logarithm of the set's mass under Q.
    models : ndarray of shape (n_draws, n_coefficients) or (n_draws, n_classes, n_coefficients)
        Random draws from the set, in the units of the classifier's input, with the intercept last.
    method : {"exact", "quadrature", "sampling"}
        Where the figures come from. The last two give estimates from the models that the fit
        stored, and then `models` may repeat. `ambiguity`, `discrepancy` and `coefficient_ranges`
        are then inner estimates: the whole set reaches at least as far.
    n_effective : float
        The effective sample size of an estimate, or inf if it is exact. It ignores the correlation
        within a chain, so sqrt(p(1 - p) / n_effective) is an optimistic standard error for a
        share p.

    Examples
    --------
    >>> from sklearn_rer import GibbsClassifier
    >>> from sklearn_rer.rashomon import predictive_multiplicity
    >>> from sklearn_rer.reference import Gaussian
    >>> classifier = GibbsClassifier(reference=Gaussian()).fit([[-1], [1]], [0, 1])
    >>> predictive_multiplicity(classifier, [[0.5], [2]], delta=0)
    Rashomon set of the models with training risk <= 0
      mass under the reference   0.25 (exact)
      mean disagreement          0.1024 (exact)
      largest disagreement       0.2048 (exact)
      ambiguity                  0.5 (exact)
      discrepancy                0.5 (exact)
      models                     100 random draws
    """

    delta: float
    predictions: Array
    disagreement: Array
    ambiguity: float
    discrepancy: float
    coefficient_ranges: Array
    log_mass: float
    models: Array
    method: str
    n_effective: float

    @property
    def is_exact(self) -> bool:
        """Whether the figures are right to rounding error."""
        return self.method == "exact"

    def __repr__(self) -> str:
        mass = (
            f"{math.exp(self.log_mass):.4g}" if self.log_mass > -700 else f"e^{self.log_mass:.5g}"
        )
        kind, extreme, draws = "exact", "exact", f"{len(self.models):,} random draws"
        if not self.is_exact:
            kind, extreme = f"estimated by {self.method}", "inner estimate"
            draws += f", from an effective sample size of {self.n_effective:,.0f}"
        extremes = "".join(
            f"  {name:27}{value:.4g} ({extreme})\n"
            for name in ("ambiguity", "discrepancy")
            if (value := getattr(self, name)) is not None
        )
        return (
            f"Rashomon set of the models with training risk <= {self.delta:.6g}\n"
            f"  mass under the reference   {mass} ({kind})\n"
            f"  mean disagreement          {self.disagreement.mean():.4g} ({kind})\n"
            f"  largest disagreement       {self.disagreement.max():.4g} ({kind})\n"
            f"{extremes}  models                     {draws}"
        )


def predictive_multiplicity(
    estimator: Any, X: ArrayLike, delta: float, *, n_draws: int = 100, random_state: Seed = None
) -> Multiplicity:
    """Measure how far the models of a Rashomon set disagree, on rows and in their coefficients.

    The figures are exact for a `Finite` reference, and for the 0-1 loss on one or two coefficients.
    Otherwise they are estimated from the models that the fit stored, and a level at which their
    effective sample size is below 10 raises a ValueError.

    Parameters
    ----------
    estimator : GibbsClassifier, ReverseKLClassifier or Pipeline
        A fitted classifier, its cross-validated form, or a Pipeline that ends in one. A
        variational fit raises an error: fit with ``solver="sampling"``.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The rows, as `estimator` takes them.
    delta : float
        The highest training risk in the set, under the loss and the weights of the fit.
    n_draws : int, default=100
        The number of models to draw from the set.
    random_state : int, RandomState, Generator or None, default=None
        The source of the draws. It changes nothing else.

    Returns
    -------
    Multiplicity
        Each row's disagreement, the ambiguity, the discrepancy, the coefficients' ranges, the
        set's mass and the draws.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_rer import GibbsClassifier
    >>> from sklearn_rer.rashomon import predictive_multiplicity
    >>> X, y = load_iris(return_X_y=True)
    >>> classifier = GibbsClassifier().fit(X[:, [3]], y == 2)
    >>> result = predictive_multiplicity(classifier, [[1.0], [1.7], [2.2]], delta=0.05)
    >>> result.is_exact, (result.disagreement > 0.01).tolist()
    (True, [False, True, False])
    """
    transformers, classifier = final_classifier(estimator)
    delta = check_number("delta", delta)
    check_count("n_draws", n_draws)
    if classifier.solver_ == "variational":
        raise NoProfileError("A Rashomon set")
    profile, models = classifier.posterior_.profile, classifier.models_
    is_exact = classifier.solver_ == "quadrature" and not profile.errors.any()
    inside = profile.risks <= delta + _ROUNDING * abs(delta)
    if not (inside & profile.in_support).any():
        raise ValueError(
            f"No model{'' if is_exact else ' that the fit found'} has a training risk of at most "
            f"delta={delta:.6g}; the least is {profile.min_risk:.6g}."
        )
    delegates = models.members.delegates_of(np.arange(len(inside)))
    weights = _weights_of_stored_models(profile, delegates, inside)
    n_effective = math.inf if is_exact else float(weights.any() and 1 / (weights @ weights))
    if n_effective < _MIN_EFFECTIVE:
        raise ValueError(
            f"The stored models with a training risk of at most delta={delta:.6g} have an "
            f"effective sample size of {n_effective:.1f}, and {_MIN_EFFECTIVE} are needed. "
            "Raise delta, or fit a GibbsClassifier with a smaller lam or a larger n_models."
        )

    rows = features_of(transformers, X)
    winners = classifier.predict_votes(rows).argmax(axis=1)
    rows = read_features(classifier, rows)
    votes = models.votes(rows, weights)
    is_stored = inside & profile.in_support & (delegates == np.arange(len(inside)))
    is_contested, most, outermost = _extremes(models, is_stored, rows, winners)
    outermost = normal_form(classifier, models.units.coefficients(outermost))
    ranges = np.stack([np.fmin.reduce(outermost), np.fmax.reduce(outermost)])
    return Multiplicity(
        delta=delta,
        predictions=classifier.classes_[winners],
        disagreement=1 - votes[np.arange(len(votes)), winners],
        ambiguity=float(is_contested.mean()),
        discrepancy=float(most / len(winners)),
        coefficient_ranges=ranges[:, 0] if ranges.shape[1] == 1 else ranges,
        log_mass=profile.log_rashomon_mass(float(profile.risks[inside].max())),
        models=models.draw(weights, n_draws, random_state),
        method="exact" if is_exact else classifier.solver_,
        n_effective=n_effective,
    )


def _extremes(
    models: LinearModels, is_member: Array, X: Any, labels: Array
) -> tuple[Array, float, Array]:
    """Return the contested rows, the most that one member contests, and the outermost members."""
    design = models.units.design(X)
    if isinstance(plane := models.members, WedgeSet):
        return *conflicts(plane, is_member, design.dense(), labels), outline(plane, is_member)
    members, weights = models.members.voters(is_member.astype(float), design)
    members = members[weights > 0]
    is_contested, counts = np.zeros(len(labels), bool), np.zeros(len(members))
    for some, rows, scores in design.score_tiles(members):
        against = resolve_loss("zero_one")(labels[rows], scores)
        is_contested[rows] |= against.any(axis=0)
        counts[some] += against.sum(axis=1)
    return is_contested, counts.max(), members


def _weights_of_stored_models(profile: RiskProfile, delegates: Array, inside: Array) -> Array:
    """Return Q given the set, on models that are both stored and in it; zeros if there are none."""
    n = len(inside)
    # A minimiser that an optimiser found is no draw from Q, and cannot stand for the set.
    is_member = inside & (profile.log_mass > -np.inf)
    stored = np.flatnonzero(is_member & (delegates == np.arange(n)))
    if not len(stored):
        return np.zeros(n)
    # A member whose delegate lies outside the set goes to the stored member of the nearest risk.
    voters = delegates[is_member]
    voters = np.where(is_member[voters], voters, stored[profile.risks[stored].argmax()])
    return np.bincount(voters, special.softmax(profile.log_mass[is_member]), n)
