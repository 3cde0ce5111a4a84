"""The Display of a table of coefficients."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from .._support.checks import check_count
from .._support.state import stored
from ..inspection import coefficient_table
from ._axes import axes_or_new


@stored("sklearn_rer.plot")
class CoefficientDisplay:
    """The largest coefficients, with their intervals and the probabilities of their signs.

    Each is multiplied by its feature's `scale`, so that they can be compared.

    Parameters
    ----------
    table : dict or DataFrame
        From :func:`~sklearn_rer.inspection.coefficient_table`, or some of its rows.

    Attributes
    ----------
    points_ : matplotlib Line2D
        The means, from the largest down.
    intervals_ : matplotlib LineCollection
        Their intervals.
    ax_ : matplotlib Axes
        The axes that hold them.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_rer import GibbsClassifier
    >>> from sklearn_rer.plot import CoefficientDisplay
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> display = CoefficientDisplay.from_estimator(GibbsClassifier().fit(X, y == 2))
    >>> plt.close(display.figure_)
    """

    def __init__(self, table: Mapping[str, Any]) -> None:
        self.table = table

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        credible_level: float = 0.95,
        feature_names: Sequence[str] | None = None,
        max_rows: int = 20,
        ax: Any = None,
    ) -> Self:
        """Draw the coefficients of a fitted classifier or regressor.

        Parameters
        ----------
        estimator : estimator of sklearn_rer, or a Pipeline that ends in one
            It must be fitted.
        credible_level : float, default=0.95
            The posterior mass of each interval.
        feature_names : sequence of str, default=None
            The names of the final estimator's features. By default those that it knows.
        max_rows : int, default=20
            The most coefficients to draw.
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.

        Returns
        -------
        CoefficientDisplay
            The display, drawn.
        """
        table = coefficient_table(
            estimator, credible_level=credible_level, feature_names=feature_names
        )
        return cls(table).plot(ax, max_rows=max_rows)

    def plot(self, ax: Any = None, *, max_rows: int = 20) -> Self:
        """Draw the coefficients whose means lie furthest from zero.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.
        max_rows : int, default=20
            The most coefficients to draw.

        Returns
        -------
        CoefficientDisplay
            This display.
        """
        sizes = np.abs(np.asarray(self.table["mean"]) * np.asarray(self.table["scale"]))
        shown = (-sizes).argsort(kind="stable")[: check_count("max_rows", max_rows)]
        table = {name: np.asarray(self.table[name])[shown] for name in self.table}
        mean, lower, upper = (table[name] * table["scale"] for name in ("mean", "lower", "upper"))
        names, rows = [*map(str, table["feature"])], np.arange(len(shown))
        if "class" in table:
            names = [
                f"{name}, class {label}" for name, label in zip(names, table["class"], strict=True)
            ]

        ax = axes_or_new(ax, figsize=(6.4, 1.2 + 0.25 * max(len(rows), 6)))
        ax.axvline(0, color="0.7", linewidth=1)
        (self.points_,) = ax.plot(mean, rows, "o")
        self.intervals_ = ax.hlines(rows, lower, upper, color=self.points_.get_color())
        ax.set_yticks(rows, names, parse_math=False)
        unit = "Coefficient" if (table["scale"] == 1).all() else "Standardised coefficient"
        ax.set(xlabel=unit, ylim=(len(rows) - 0.5, -0.5))
        if len(rows) < len(sizes):
            ax.set_title(f"The {len(rows):,} largest of {len(sizes):,}")
        signs = ax.secondary_yaxis("right")
        signs.set_yticks(rows, [f"{p:.2f}" for p in table["sign_probability"]])
        signs.set_ylabel("Probability of the sign")
        self.ax_, self.figure_ = ax, ax.figure
        return self
