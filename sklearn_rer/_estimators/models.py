"""The models of a fit, as users and tools see them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._models.design import Design
from .._models.rows import stays_sparse
from .._models.sets import ModelSet
from .._models.units import Units
from .._models.votes import as_probabilities, softmax_shares, vote_shares
from .._support.checks import check_count
from .._support.pieces import slices
from .._support.seeding import generator
from .._support.state import stored
from .._support.typing import Array, Seed

_CELLS_AT_A_TIME = 1 << 20


@stored("sklearn_rer")
class LinearModels:
    """The models of a fitted estimator, its `models_`. They predict under any weights.

    `weights` line up with the risks of ``posterior_.profile``, as ``posterior_.weights`` do. Rows
    must be numeric arrays or CSR matrices, which are not validated again.

    Parameters
    ----------
    members : object
        What the solver found, in the units of the design matrix.
    units : object
        The map from rows to the design matrix.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_rer import GibbsClassifier
    >>> classifier = GibbsClassifier().fit([[-1], [1]], [0, 1])
    >>> reference = classifier.posterior_.profile.mass
    >>> classifier.models_.votes(np.array([[3.0]]), reference)
    array([[0.5, 0.5]])
    """

    def __init__(self, members: ModelSet, units: Units) -> None:
        self.members, self.units = members, units

    def votes(self, X: Any, weights: Any, *, soft: bool = False) -> Array:
        """Return the weight of the classifiers that vote for each class. A tie splits a vote.

        Parameters
        ----------
        X : {ndarray, sparse matrix} of shape (n_samples, n_features)
            The rows.
        weights : ndarray of shape (n_models,) or (n_measures, n_models)
            One measure on the models, or several.
        soft : bool, default=False
            Whether a model spreads its vote by the softmax of its scores, as under the log loss.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_measures, n_samples, n_classes)
            The shares.
        """
        shares = as_probabilities(
            self._average(X, weights, softmax_shares if soft else vote_shares)
        )
        return shares if np.ndim(weights) == 2 else shares[0]

    def scores(self, X: Any, weights: Any) -> Array:
        """Return the mean of the regressions' predictions.

        Parameters
        ----------
        X : {ndarray, sparse matrix} of shape (n_samples, n_features)
            The rows.
        weights : ndarray of shape (n_models,)
            A measure on the models.

        Returns
        -------
        ndarray of shape (n_samples,)
            The means, in y's units.
        """
        (mean,), units = self.members.mean(weights), self.units
        scores = np.concatenate([design.scores(mean) for design in self._designs(X)])
        return units.target_centre + units.target_scale * scores

    def deviations(self, X: Any, weights: Any) -> Array:
        """Return the standard deviation of the regressions' predictions.

        Parameters
        ----------
        X : {ndarray, sparse matrix} of shape (n_samples, n_features)
            The rows.
        weights : ndarray of shape (n_models,)
            A measure on the models.

        Returns
        -------
        ndarray of shape (n_samples,)
            The deviations, in y's units.
        """
        deviations = [self.members.deviations(weights, design) for design in self._designs(X)]
        return self.units.target_scale * np.concatenate(deviations)

    def mean(self, weights: Any) -> Array:
        """Return the mean model.

        Parameters
        ----------
        weights : ndarray of shape (n_models,)
            A measure on the models.

        Returns
        -------
        ndarray of shape (n_blocks, n_coefficients)
            The coefficients in X's units, with the intercept last. There is one block for each
            class if there are more than two, and otherwise one in all.
        """
        return self.units.coefficients(self.members.mean(weights))

    def draw(self, weights: Any, n: int, random_state: Seed = None) -> Array:
        """Draw models.

        Parameters
        ----------
        weights : ndarray of shape (n_models,)
            A measure on the models.
        n : int
            The number of draws.
        random_state : int, RandomState, Generator or None, default=None
            The source of randomness.

        Returns
        -------
        ndarray of shape (n, n_coefficients) or (n, n_classes, n_coefficients)
            The coefficients in X's units, with the intercept last. The second shape is for more
            than two classes.
        """
        models = self.members.draw(
            weights, check_count("The number of models", n), generator(random_state)
        )
        return self.units.coefficients(models[:, 0] if models.shape[1] == 1 else models)

    def log_density(self, weights: Any, models: Any) -> Array | None:
        """Return the logarithm of a measure's density, where the solver knows it exactly.

        Parameters
        ----------
        weights : ndarray of shape (n_models,)
            A measure on the models.
        models : ndarray of shape (n, n_coefficients)
            Where to evaluate it, in the form that `draw` returns.

        Returns
        -------
        ndarray of shape (n,) or None
            None unless the exact 0-1 solver made the fit, and every coefficient varies.
        """
        size = np.shape(models)[-1]
        if self.members.log_density(weights, np.zeros((1, 1, size))) is None:
            return None
        to_coefficients = self.units.coefficients(np.eye(size))
        sign, log_volume = np.linalg.slogdet(to_coefficients)
        if not sign:
            return None
        members = np.linalg.solve(to_coefficients.T, np.transpose(models)).T
        return self.members.log_density(weights, members[:, None]) - log_volume

    def _average(self, X: Any, weights: Any, share: Callable[[Array], Array]) -> Array:
        means = [self.members.average(np.atleast_2d(weights), d, share) for d in self._designs(X)]
        return np.concatenate(means, axis=2)

    def _designs(self, X: Any) -> Iterator[Design]:
        # Each batch reads all the coefficients, so one of a sparse table must have as many rows.
        least = X.shape[1] if stays_sparse(X) else 256
        for rows in slices(X.shape[0], max(least, _CELLS_AT_A_TIME // (X.shape[1] + 16))):
            yield self.units.design(X[rows])
