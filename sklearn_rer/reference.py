"""Reference measures: the law Q of the coefficients before any data is seen.

For a classifier the coefficients are in X's own units, with the intercept last. With more than two
classes a model has one row of coefficients a class, and the reference applies to each row.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.base import BaseEstimator

from ._models.laws import Atoms, Box, Joint, Law, Marginals, Normal
from ._models.quantiles import quantiles_of
from ._support.state import stored
from ._support.typing import Array

__all__ = ["Finite", "Gaussian", "Uniform"]

_MAX_COMBINATIONS = 1_000_000
_MULTIVARIATE_NORMAL: Any = type(stats.multivariate_normal())
_MULTIVARIATE_T: Any = type(stats.multivariate_t())


@stored("sklearn_rer.reference")
class Uniform(BaseEstimator):
    """The uniform law on a box.

    Parameters
    ----------
    low : float or array-like of shape (n_coefficients,)
        The lower corner. A scalar applies to every coefficient.
    high : float or array-like of shape (n_coefficients,)
        The upper corner, above `low` in every coefficient.

    Examples
    --------
    >>> from sklearn_rer.reference import Uniform
    >>> Uniform(-50, 50)
    Uniform(high=50, low=-50)
    """

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        self.low = low
        self.high = high

    def _law(self, size: int | None, n_blocks: int) -> Box:
        size = size or max(np.size(self.low), np.size(self.high))
        low, high = _vector("low", self.low, size), _vector("high", self.high, size)
        if not (low < high).all():
            raise ValueError(f"The reference box is empty: low must be below high in {self!r}.")
        return Box(low, high)


@stored("sklearn_rer.reference")
class Gaussian(BaseEstimator):
    """The normal law.

    Parameters
    ----------
    mean : float or array-like of shape (n_coefficients,), default=0.0
        The mean. A scalar applies to every coefficient.
    cov : float or array-like, default=1.0
        One variance for all coefficients, a vector with one for each, or a positive definite
        matrix of shape (n_coefficients, n_coefficients).

    Examples
    --------
    >>> from sklearn_rer.reference import Gaussian
    >>> Gaussian(mean=[1, 0], cov=4)
    Gaussian(cov=4, mean=[1, 0])
    """

    def __init__(self, mean: ArrayLike = 0.0, cov: ArrayLike = 1.0) -> None:
        self.mean = mean
        self.cov = cov

    def _law(self, size: int | None, n_blocks: int) -> Normal:
        cov = _numbers("cov", self.cov)
        size = size or max((np.size(self.mean), *cov.shape))
        mean = _vector("mean", self.mean, size)
        indefinite = ValueError("The reference's cov must be symmetric and positive definite.")
        if cov.ndim < 2:
            if (cov <= 0).any():
                raise indefinite
            return Normal(mean, np.sqrt(_vector("cov", cov, size)))
        if cov.shape != (size, size):
            raise _wrong_size("cov", cov.shape, size)
        try:
            factor = np.linalg.cholesky(cov)
        except np.linalg.LinAlgError:
            raise indefinite from None
        spread = np.sqrt(cov.diagonal())
        if (np.abs(cov - cov.T) > 1e-6 * np.outer(spread, spread)).any():
            raise indefinite
        return Normal(mean, factor)


@stored("sklearn_rer.reference")
class Finite(BaseEstimator):
    """A law on finitely many models, which every solver enumerates.

    Parameters
    ----------
    models : array-like of shape (n_models, n_coefficients) or (n_models, n_classes, n_coefficients)
        The models. With more than two classes, a 2-D array holds the rows that each class chooses
        from independently, and a 3-D array holds whole models.
    weights : array-like of shape (n_models,), default=None
        Non-negative masses, which are normalised. None is uniform.

    Examples
    --------
    >>> from sklearn_rer.reference import Finite
    >>> Finite([[1, 0], [0, 1]], weights=[3, 1])
    Finite(models=[[1, 0], [0, 1]], weights=[3, 1])
    """

    def __init__(self, models: ArrayLike, weights: ArrayLike | None = None) -> None:
        self.models = models
        self.weights = weights

    def _law(self, size: int | None, n_blocks: int) -> Atoms:
        models = _numbers("models", self.models)
        if not 1 <= models.ndim <= 3 or models.size == 0:
            raise ValueError(f"The reference needs a row for each model, got shape {models.shape}.")
        models = models.reshape(len(models), -1, models.shape[-1] if models.ndim > 1 else 1)
        if size not in (None, models.shape[2]):
            raise _wrong_size("models", np.shape(self.models), size)
        if models.shape[1] not in (1, n_blocks):
            raise ValueError(
                f"The reference's models have {models.shape[1]} rows of coefficients, but this "
                f"problem needs {n_blocks}: one for two classes, otherwise one a class."
            )
        log_mass = self._log_mass(len(models))
        if models.shape[1] == n_blocks:
            return Atoms(models, log_mass)
        if len(models) ** n_blocks > _MAX_COMBINATIONS:
            raise ValueError(
                f"{len(models)} rows for each of {n_blocks} classes make more than the limit of "
                f"{_MAX_COMBINATIONS:,} models. Give the reference whole models, of shape "
                "(n_models, n_classes, n_coefficients)."
            )
        choices = np.indices((len(models),) * n_blocks).reshape(n_blocks, -1).T
        return Atoms(models[choices, 0], log_mass[choices].sum(axis=1))

    def _log_mass(self, n_models: int) -> Array:
        weights = np.ones(n_models) if self.weights is None else _numbers("weights", self.weights)
        if weights.shape != (n_models,) or weights.min() < 0 or not weights.any():
            raise ValueError(
                f"The reference's weights must be {n_models} non-negative numbers, one a model, "
                "and not all zero."
            )
        with np.errstate(divide="ignore"):
            return np.log(weights)


def _resolve(reference: Any, size: int | None, n_blocks: int = 1) -> Law | Atoms:
    """Validate a reference of ours or scipy's, and fix its size; None takes its own."""
    reference = _as_ours(reference)
    if isinstance(reference, Uniform | Gaussian | Finite):
        return reference._law(size, n_blocks)
    if isinstance(reference, type):
        raise ValueError(f"reference must be a law, and {reference.__name__} is a class. Call it.")
    if hasattr(reference, "ppf") or hasattr(reference, "icdf"):
        return _marginals(reference, size)
    if _is_from_scipy(reference) or (hasattr(reference, "logpdf") and hasattr(reference, "dim")):
        return _joint(reference, size)
    raise ValueError(
        "reference must be a Uniform, Gaussian or Finite from sklearn_rer.reference, or a "
        f"scipy.stats distribution with quantiles, or with logpdf and dim; got {reference!r}."
    )


def _as_ours(law: Any) -> Any:
    """Return scipy's normal and uniform laws as ours, for which the solvers have more methods."""
    family = getattr(law, "dist", law)
    if isinstance(law, _MULTIVARIATE_NORMAL):
        return Gaussian(law.mean, law.cov)
    if type(family) is type(stats.norm):
        return Gaussian(law.mean(), law.var())
    if isinstance(law, stats.Normal):
        return Gaussian(law.mean(), law.variance())
    if type(family) is type(stats.uniform) or isinstance(law, stats.Uniform):
        return Uniform(*law.support())
    return law


def _marginals(law: Any, size: int | None) -> Marginals:
    name = _name(law)
    if getattr(law, "numargs", 0):
        raise ValueError(f"The reference {name} needs its parameters: call it with {law.shapes}.")
    median = np.asarray(law.median(), float)
    if not np.isfinite(median).all():
        raise ValueError(f"The reference's parameters must be finite, and valid for {name}.")
    size = len(_vector("parameters", median, size or median.size))
    quantiles = quantiles_of(law, median, name)
    return Marginals(size, quantiles, name, quantiles.limits)


def _joint(law: Any, size: int | None) -> Joint:
    is_regular_t = isinstance(law, _MULTIVARIATE_T) and law.shape_info.rank == law.dim
    if _is_from_scipy(law) and not is_regular_t:
        raise ValueError(
            f"The reference {_name(law)} has no density on the whole space of coefficients. Of "
            "scipy's multivariate laws only multivariate_normal(...) and multivariate_t(...) have "
            "one, unless they are singular. For another law, pass draws from it to Finite."
        )
    if size not in (None, law.dim):
        raise _wrong_size("draws", (law.dim,), size)
    return Joint(law.dim, law)


def _is_from_scipy(law: Any) -> bool:
    return type(law).__module__ == _MULTIVARIATE_T.__module__


def _name(law: Any) -> str:
    family = getattr(law, "dist", law)
    kind = type(family).__name__.removesuffix("_frozen").removesuffix("_gen")
    return str(law) if hasattr(law, "icdf") else getattr(family, "name", kind)


def _numbers(name: str, values: ArrayLike) -> Array:
    try:
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The reference's {name} must hold numbers: {error}") from error
    if not np.isfinite(numbers).all():
        raise ValueError(f"The reference's {name} must be finite.")
    return numbers


def _vector(name: str, values: ArrayLike, size: int) -> Array:
    numbers = _numbers(name, values)
    if numbers.shape not in ((), (size,)):
        raise _wrong_size(name, numbers.shape, size)
    return np.full(size, numbers)


def _wrong_size(name: str, shape: tuple[int, ...], size: int | None) -> ValueError:
    return ValueError(
        f"The shape {shape} of the reference's {name} does not fit models of {size} coefficients. "
        "A classifier has one for each feature, then the intercept if it fits one."
    )
