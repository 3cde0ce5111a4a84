"""The display of risks along a path of λ."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._estimators.settings import check_lams
from .._support.checks import check_choice
from .._support.state import stored
from ..model_selection import risk_curve
from ._axes import axes_or_new, legend_text

_AXIS_LABELS = {
    "both": "Expected risk",
    "train": "Training risk",
    "test": "Test risk",
    "gap": "Test risk − training risk",
}


@stored("sklearn_rer.plot")
class RiskCurveDisplay:
    """The mean training risk, test risk or gap between them, against λ.

    Parameters
    ----------
    lams : array-like of shape (n_lams,)
        The values of λ, in any order.
    train_risks : array-like of shape (n_lams, n_splits)
        The first result of :func:`~sklearn_rer.model_selection.risk_curve`.
    test_risks : array-like of shape (n_lams, n_splits)
        The second.
    name : str, default=None
        The name in the legend.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        The means.
    bands_ : list of matplotlib PolyCollection
        The bands around them. One split gives none.
    ax_ : matplotlib Axes
        The axes that hold them.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_rer import GibbsClassifier
    >>> from sklearn_rer.plot import RiskCurveDisplay
    >>> X, y = load_iris(return_X_y=True)
    >>> display = RiskCurveDisplay.from_estimator(
    ...     GibbsClassifier(), X[:, [3]], y == 2, lams=[0.01, 0.1, 1]
    ... )
    >>> plt.close(display.figure_)
    """

    def __init__(
        self,
        lams: ArrayLike,
        train_risks: ArrayLike,
        test_risks: ArrayLike,
        *,
        name: str | None = None,
    ) -> None:
        self.lams = check_lams(lams)
        self.train_risks = np.array(train_risks, dtype=float)
        self.test_risks = np.array(test_risks, dtype=float)
        self.name = name
        shape = self.train_risks.shape
        if shape != self.test_risks.shape or shape[:-1] != self.lams.shape or 0 in shape:
            raise ValueError(
                f"The risks must both have shape ({len(self.lams)}, n_splits), "
                f"got {shape} and {self.test_risks.shape}."
            )

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike,
        *,
        lams: ArrayLike,
        cv: Any = None,
        groups: ArrayLike | None = None,
        params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        name: str | None = None,
        ax: Any = None,
        kind: str = "both",
        band: str | None = "std",
        **line_kw: Any,
    ) -> Self:
        """Compute the risks with :func:`~sklearn_rer.model_selection.risk_curve`, and draw.

        Parameters
        ----------
        estimator : estimator
            A classifier of this package, or a Pipeline that ends in one.
        X : array-like of shape (n_samples, ...)
            Its input.
        y : array-like of shape (n_samples,)
            The labels.
        lams : array-like of shape (n_lams,)
            The values of λ.
        cv : int, splitter or iterable of (train, test), default=None
            The splits. None is five stratified folds.
        groups : array-like of shape (n_samples,), default=None
            The groups for the splitter.
        params : dict, default=None
            The parameters of the fit, or the metadata to route.
        n_jobs : int or None, default=None
            The number of splits that run at once.
        name : str, default=None
            The name in the legend.
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.
        kind : {"both", "train", "test", "gap"}, default="both"
            As for :meth:`plot`.
        band : {"std", "sem"} or None, default="std"
            As for :meth:`plot`.
        **line_kw : dict
            Passed to ``Axes.plot``.

        Returns
        -------
        RiskCurveDisplay
            The display.
        """
        _check_style(kind, band)  # before the fits, which may be long
        risks = risk_curve(
            estimator, X, y, lams=lams, cv=cv, groups=groups, params=params, n_jobs=n_jobs
        )
        return cls(lams, *risks, name=name).plot(ax, kind=kind, band=band, **line_kw)

    def plot(
        self, ax: Any = None, *, kind: str = "both", band: str | None = "std", **line_kw: Any
    ) -> Self:
        """Draw the means over the splits.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.
        kind : {"both", "train", "test", "gap"}, default="both"
            What to draw. "both" is the training and the test risk, and "gap" the second minus the
            first, split by split.
        band : {"std", "sem"} or None, default="std"
            The half-width of the band: one standard deviation over the splits, or one standard
            error of their mean. The second is right only for splits that were drawn independently,
            which K folds are not.
        **line_kw : dict
            Passed to ``Axes.plot``.

        Returns
        -------
        RiskCurveDisplay
            This display.
        """
        _check_style(kind, band)
        ax = axes_or_new(ax)
        train, test = self.train_risks, self.test_risks
        curves = {"train": train, "test": test, "gap": test - train}
        order, n_splits = self.lams.argsort(), train.shape[1]
        self.lines_, self.bands_ = [], []
        for part in ("train", "test") if kind == "both" else (kind,):
            lams, risks = self.lams[order], curves[part][order]
            mean = risks.mean(axis=1)
            label = _label(self.name, part, is_alone=kind != "both")
            (line,) = ax.plot(lams, mean, **{"label": label, **line_kw})
            self.lines_.append(line)
            if band and n_splits > 1:
                width = risks.std(axis=1, ddof=1) / np.sqrt(n_splits if band == "sem" else 1)
                shade = {"color": line.get_color(), "alpha": 0.25, "linewidth": 0}
                self.bands_.append(ax.fill_between(lams, mean - width, mean + width, **shade))
        ax.set(xscale="log", xlabel="λ", ylabel=_AXIS_LABELS[kind])
        ax.legend()
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _check_style(kind: str, band: str | None) -> None:
    check_choice("kind", kind, _AXIS_LABELS)
    if band is not None:
        check_choice("band", band, ("std", "sem"))


def _label(name: str | None, part: str, is_alone: bool) -> str:
    if name is None:
        return part
    return legend_text(name if is_alone else f"{name}, {part}")
