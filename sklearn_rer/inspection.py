"""What the posterior says of each feature."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import special
from sklearn.pipeline import Pipeline

from ._estimators import RERModel
from ._estimators.fitted import final_model
from ._estimators.normal_form import feature_scales, is_scale_free, normal_form
from ._models.sets import Cloud, NormalModels
from ._support.checks import check_number
from ._support.typing import Array

__all__ = ["coefficient_table"]

_COLUMNS = ("mean", "lower", "upper", "sign_probability")
_N_DRAWS = 40_000  # from the exact solver, which stores no models


def coefficient_table(
    estimator: Any,
    *,
    credible_level: float = 0.95,
    feature_names: Sequence[str] | None = None,
) -> dict[str, Array]:
    """Give each coefficient's posterior mean, an interval, and the probability of its sign.

    The 0-1 loss has no scale, so each model is first scaled to slopes of unit length: the squares
    of coefficient × `scale` add up to 1. With more than two classes, a coefficient is measured
    from its mean over the classes. The figures describe the posterior, and not a calibrated
    classifier's `coef_`. They are not confidence intervals. See :doc:`/coefficients`.

    Parameters
    ----------
    estimator : estimator of sklearn_rer, or a Pipeline that ends in one
        A fitted classifier or regressor. A search stands for its best estimator.
    credible_level : float, default=0.95
        The posterior mass of each interval, which leaves out equal tails.
    feature_names : sequence of str, default=None
        The names of the final estimator's features. By default those that the Pipeline or the fit
        knows, or else x0, x1 and so on.

    Returns
    -------
    dict of ndarray
        Columns that ``pandas.DataFrame`` takes, with a row for each feature, or for each class
        and feature if there are more than two classes.

        - ``feature``, and with more than two classes ``class``.
        - ``mean``, ``lower``, ``upper``: per unit of the feature. With two classes, a positive
          coefficient favours the second.
        - ``sign_probability``: the probability that the coefficient has the sign of its mean.
        - ``scale``: under ``reference="auto"``, the unit by which the fit divided the feature,
          and otherwise 1. Times this, coefficients can be compared. A feature that the fit ignored
          has 0 in every column.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_rer import GibbsClassifier
    >>> from sklearn_rer.inspection import coefficient_table
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> table = coefficient_table(GibbsClassifier(random_state=0).fit(X, y == 2))
    >>> table["feature"][table["sign_probability"].argmax()]
    'petal width (cm)'
    """
    transformers, model = final_model(estimator)
    tail = (1 - check_number("credible_level", credible_level, 0, 1)) / 2
    names = _names(transformers, model, feature_names)
    summarise = _of_normal_law if isinstance(model.models_.members, NormalModels) else _of_models
    columns = summarise(model, tail)
    n_blocks = len(columns[0])
    table = {"feature": np.tile(names, n_blocks)}
    if n_blocks > 1:
        table["class"] = model.classes_.repeat(len(names))
    table |= {name: values.ravel() for name, values in zip(_COLUMNS, columns, strict=True)}
    return table | {"scale": np.tile(feature_scales(model), n_blocks)}


def _of_models(model: RERModel, tail: float) -> tuple[Array, ...]:
    members, units, size = model.models_.members, model.models_.units, model.n_features_in_
    if isinstance(members, Cloud):
        models, weights = members.models, members.kept_weights(model.posterior_.weights)
        models = units.coefficients(models)
    else:
        models, weights = model.sample_models(_N_DRAWS, 0)[:, None], np.full(_N_DRAWS, 1 / _N_DRAWS)
    slopes = np.nan_to_num(normal_form(model, models)[..., :size])
    mean = np.tensordot(weights, slopes, 1)
    lower, upper = np.quantile(slopes, [tail, 1 - tail], 0, method="inverted_cdf", weights=weights)
    return mean, lower, upper, np.tensordot(weights, slopes * np.sign(mean) > 0, 1).clip(0, 1)


def _of_normal_law(model: RERModel, tail: float) -> tuple[Array, ...]:
    """A closed form, for any width. The law is scaled as a whole, to a mean square length of 1."""
    law: Any = model.models_.members
    deviations = law.factor if law.factor.ndim == 1 else np.linalg.norm(law.factor, axis=1)
    mean, deviations = (
        model.models_.units.coefficients(values)[..., : model.n_features_in_]
        for values in np.broadcast_arrays(law.means, np.abs(deviations))
    )
    if len(mean) > 1:
        mean, deviations = mean - mean.mean(axis=0), deviations * np.sqrt(1 - 1 / len(mean))
    if is_scale_free(model):
        length = np.linalg.norm(np.hypot(mean, deviations) * feature_scales(model)) or 1.0
        mean, deviations = mean / length, deviations / length
    reach = -special.ndtri(tail) * deviations
    z = np.divide(np.abs(mean), deviations, out=np.full(mean.shape, -np.inf), where=deviations > 0)
    return mean, mean - reach, mean + reach, special.ndtr(z)


def _names(transformers: Pipeline | None, model: RERModel, given: Sequence[str] | None) -> Array:
    size, names = model.n_features_in_, given
    if names is None:
        names = getattr(model, "feature_names_in_", None)
    if names is None and transformers is not None:
        with suppress(AttributeError):  # a step that does not name its output
            names = transformers.get_feature_names_out()
    found = np.array([f"x{j}" for j in range(size)] if names is None else names, dtype=object)
    if found.shape != (size,):
        raise ValueError(
            f"feature_names must name the {size} features of the final estimator, got shape "
            f"{found.shape}."
        )
    return found
