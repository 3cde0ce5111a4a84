"""The solvers, for any model and any risk."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from .._models.risk import FunctionRisk
from .._models.sets import Cloud
from .._solvers.solve import solve
from .._support.checks import check_count
from .._support.state import stored
from .._support.typing import Array, Seed
from ..measures import RiskProfile, check_lam
from ..measures._divergences import Depth
from ..reference import Finite, _resolve
from .limits import check_storage
from .settings import check_settings

_MODELS_AT_A_TIME = 1024  # a risk usually builds an array of models by rows
_MAX_COEFFICIENTS = 500


@stored("sklearn_rer")
class ModelProfile(RiskProfile):
    """A :class:`RiskProfile` that keeps its models. :func:`integrate` returns it.

    Parameters
    ----------
    profile : RiskProfile
        The risks and the masses.
    models : ndarray of shape (n_models, n_coefficients)
        The coefficients of each model. They line up with a posterior's `weights`.

    Examples
    --------
    >>> from sklearn_rer import integrate
    >>> from sklearn_rer.reference import Finite
    >>> profile = integrate(lambda models: models[:, 0] ** 2, Finite([[0.0], [2.0]]))
    >>> profile.models.ravel(), profile.risks
    (array([0., 2.]), array([0., 4.]))
    """

    def __init__(self, profile: RiskProfile, models: Array) -> None:
        vars(self).update(vars(profile), models=models)


def integrate(
    risk: Callable[[Array], ArrayLike],
    reference: Any,
    *,
    n_coefficients: int | None = None,
    min_lam: float | None = None,
    solver: str = "auto",
    n_models: int | str = "auto",
    n_jobs: int | None = None,
    random_state: Seed = None,
    verbose: int = 0,
) -> ModelProfile:
    """Find the law of any risk under a reference, and with it both posteriors along a path of λ.

    Parameters
    ----------
    risk : callable
        It maps models of shape (n, n_coefficients) to their n risks, which must be finite and
        bounded below.
    reference : Uniform, Gaussian, Finite or scipy.stats distribution
        The law Q of the models. A univariate distribution applies to each coefficient.
    n_coefficients : int, default=None
        The size of a model. None takes it from the reference's parameters: 1 if all are scalars.
    min_lam : float, default=None
        The least λ that is needed, for a Gibbs posterior only. None goes on to the lowest risk,
        which takes longer and serves both types.
    solver : {"auto", "quadrature", "sampling"}, default="auto"
        "auto" takes quadrature for a `Finite` reference and for one or two coefficients.
    n_models : int or "auto", default="auto"
        The effort, as for :class:`GibbsClassifier`. A quadrature stops at 200 nodes for each.
    n_jobs : int or None, default=None
        The number of threads from which the sampler calls `risk`.
    random_state : int, RandomState, Generator or None, default=None
        The sampler's source of randomness.
    verbose : int, default=0
        If positive, the sampler reports each stage on standard error.

    Returns
    -------
    ModelProfile
        Its attribute `models`, of shape (n, n_coefficients), lines up with its `risks` and with a
        posterior's `weights`. Its `min_lam` is the least λ whose Gibbs posterior it covers.

    Examples
    --------
    >>> from scipy import stats
    >>> from sklearn_rer import integrate
    >>> profile = integrate(lambda models: (models[:, 0] - 1) ** 2, stats.norm())
    >>> posterior = profile.gibbs(lam=1.0)
    >>> (posterior.weights @ profile.models).round(6)
    array([0.666667])
    """
    if not callable(risk):
        raise ValueError(f"risk must be a function from models to risks, got {risk!r}.")
    if n_coefficients is not None:
        check_count("n_coefficients", n_coefficients)
    settings = check_settings(solver, n_models, n_jobs, random_state, verbose)
    goal = Depth(0.0, True) if min_lam is None else Depth(check_lam(min_lam), False)
    if not isinstance(reference, Finite):  # before a vector of that size is made
        _check_size(n_coefficients or 0, n_models)
    law = _resolve(reference, n_coefficients)
    _check_size(getattr(law, "size", 0), n_models)

    def checked_risk(models: Array) -> Array:
        parts = np.split(models[:, 0], range(_MODELS_AT_A_TIME, len(models), _MODELS_AT_A_TIME))
        return np.concatenate([_check_risks(risk(part.copy()), part) for part in parts])

    profile, cloud, _, shortfall = solve(FunctionRisk(checked_risk), law, goal, settings)
    if shortfall:
        warnings.warn(shortfall, ConvergenceWarning, stacklevel=2)
    assert isinstance(cloud, Cloud)
    return ModelProfile(profile, cloud.models[:, 0])


def _check_size(n_coefficients: int, n_models: int | str) -> None:
    if n_coefficients > _MAX_COEFFICIENTS:
        raise ValueError(
            f"A risk without gradients can be sampled over at most {_MAX_COEFFICIENTS} "
            "coefficients. Use a smaller model, or a Finite reference."
        )
    check_storage(n_models, n_coefficients)


def _check_risks(values: ArrayLike, models: Array) -> Array:
    risks = np.asarray(values, dtype=float)
    if risks.shape not in ((len(models),), (len(models), 1)):
        raise ValueError(
            f"risk must return one number for each model: given shape {models.shape}, it returned "
            f"shape {risks.shape}. Is n_coefficients right?"
        )
    if not np.isfinite(risks).all():
        bad = np.isfinite(risks).argmin()
        raise ValueError(f"risk must be finite, but it is {risks.flat[bad]} at {models[bad]}.")
    return risks.ravel()
