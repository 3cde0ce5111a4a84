"""Displays of the compression diagnostics."""

from collections.abc import Mapping
from textwrap import fill
from typing import Any, Self

import numpy as np

from .._support.state import stored
from ..compression import Diagnosis, Estimate, RateDistortionCurve
from ._axes import axes_or_new

_HOLLOW = {"marker": "o", "linestyle": "", "fillstyle": "none"}
_MOST_DESCRIBED = 6  # regions; more descriptions would overlap


@stored("sklearn_rer.plot")
class RateDistortionDisplay:
    """A rate-distortion curve.

    Parameters
    ----------
    curve : RateDistortionCurve
        From :func:`~sklearn_rer.compression.rate_distortion_curve` or
        :meth:`~sklearn_rer.compression.LearningProblem.curve`.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The curve.
    ax_ : matplotlib Axes
        The axes that hold it.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn_rer.compression import rate_distortion_curve
    >>> from sklearn_rer.plot import RateDistortionDisplay
    >>> display = RateDistortionDisplay(rate_distortion_curve([[0, 1], [1, 0]])).plot()
    >>> plt.close(display.figure_)
    """

    def __init__(self, curve: RateDistortionCurve) -> None:
        self.curve = curve

    def plot(self, ax: Any = None, **line_kw: Any) -> Self:
        """Draw the curve, with a dot at `d_min` and at `d_max`.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.
        **line_kw : dict
            Passed to ``Axes.plot``.

        Returns
        -------
        RateDistortionDisplay
            This display.
        """
        ax = axes_or_new(ax)
        style = {"marker": "o", "markevery": [0, -1], **line_kw}
        (self.line_,) = ax.plot(self.curve.distortion, self.curve.rate, **style)
        ax.set(xlabel="Distortion d", ylabel="Rate R(d), nats")
        self.ax_, self.figure_ = ax, ax.figure
        return self


@stored("sklearn_rer.plot")
class DiagnosisDisplay:
    """The losses by region, their variation and the estimated R(d) of one or more diagnoses.

    Parameters
    ----------
    reports : dict of str to Diagnosis
        Reports with the same regions and loss, by the name to show.

    Attributes
    ----------
    axes_ : ndarray of 3 matplotlib Axes
        The three panels.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn_rer.compression import diagnose
    >>> from sklearn_rer.plot import DiagnosisDisplay
    >>> X, y = load_iris(return_X_y=True)
    >>> display = DiagnosisDisplay.from_report(diagnose(GaussianNB(), X, y, regions=y))
    >>> plt.close(display.figure_)
    """

    def __init__(self, reports: Mapping[str, Diagnosis]) -> None:
        kinds = {(tuple(r.regions), tuple(r.weights), r.loss_name) for r in reports.values()}
        if len(kinds) != 1:
            raise ValueError(
                "Give one or more reports with the same regions and loss. Clusters are the same "
                "for the same random_state."
            )
        self.reports = dict(reports)

    @classmethod
    def from_report(cls, report: Diagnosis | Mapping[str, Diagnosis], *, axes: Any = None) -> Self:
        """Draw one report, or several side by side.

        Parameters
        ----------
        report : Diagnosis or dict of str to Diagnosis
            From :func:`~sklearn_rer.compression.diagnose`.
        axes : sequence of 3 matplotlib Axes, default=None
            Where to draw. By default a new figure.

        Returns
        -------
        DiagnosisDisplay
            The display, drawn.
        """
        reports = {report.estimator_name: report} if isinstance(report, Diagnosis) else report
        return cls(reports).plot(axes)

    def plot(self, axes: Any = None) -> Self:
        """Draw the three panels.

        Parameters
        ----------
        axes : sequence of 3 matplotlib Axes, default=None
            Where to draw. By default a new figure.

        Returns
        -------
        DiagnosisDisplay
            This display.
        """
        self.axes_ = np.ravel(axes_or_new(axes, ncols=3, figsize=(12, 4.6)))
        if self.axes_.size != 3:
            raise ValueError(f"axes must hold 3 Axes, got {self.axes_.size}.")
        self._plot_losses(self.axes_[0])
        self._plot_variances(self.axes_[1])
        self._plot_curves(self.axes_[2])
        self.figure_ = self.axes_[0].figure
        return self

    def _plot_losses(self, ax: Any) -> None:
        handles, keys = [], {}
        for index, report in enumerate(self.reports.values()):
            rows, color = np.arange(len(report.regions)) + self._offset(index), f"C{index}"
            handles.append(_intervals(ax, rows, report.region_loss, color))
            if report.region_train_loss is not None:
                ax.plot(report.region_train_loss.value, rows, color=color, **_HOLLOW)
                keys["on training rows"] = ax.plot([], [], color="k", **_HOLLOW)[0]
            if report.region_excess is not None:
                baseline = report.region_loss.value - report.region_excess.value
                keys["baseline"] = ax.plot(baseline, rows, "k|", markersize=9)[0]
        handles, labels = [*handles, *keys.values()], [*map(str, self.reports), *keys]
        names = report.region_names if len(rows) <= _MOST_DESCRIBED else map(str, report.regions)
        _label_rows(ax, [fill(name, 28) for name in names])
        ax.set(title="Loss in each region", ylabel="Region")
        ax.set_xlabel(f"Loss ({report.loss_name}); filled dots are held out", parse_math=False)
        # Set after the legend is built, which would drop a name that starts with an underscore.
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.16), "frameon": False}
        legend = ax.legend(handles, ["name"] * len(handles), ncols=2, **below)
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, parse_math=False)

    def _plot_variances(self, ax: Any) -> None:
        names = max((list(report.variances) for report in self.reports.values()), key=len)
        for index, report in enumerate(self.reports.values()):
            for name, spread in report.standard_deviations.items():
                _intervals(ax, names.index(name) + self._offset(index), spread, f"C{index}")
        _label_rows(ax, names)
        ax.set(title="Where the loss varies", xlabel="Standard deviation")

    def _plot_curves(self, ax: Any) -> None:
        missing = []
        for index, (name, report) in enumerate(self.reports.items()):
            if report.curve is None:
                missing.append(str(name))
            else:
                RateDistortionDisplay(report.curve.points).plot(ax, color=f"C{index}")
        ax.set_title("Estimated R(d)")
        if len(missing) == len(self.reports):
            ax.set(xticks=[], yticks=[])
        if missing:
            note = "\n".join(["No curve beyond noise:", *missing])
            ax.text(
                0.97, 0.97, note, transform=ax.transAxes, ha="right", va="top", parse_math=False
            )

    def _offset(self, index: int) -> float:
        return 0.6 * ((index + 0.5) / len(self.reports) - 0.5)


def _intervals(ax: Any, rows: Any, estimate: Estimate, color: str) -> Any:
    ax.hlines(rows, estimate.low, estimate.high, color=color)
    return ax.plot(estimate.value, rows, "o", color=color)[0]


def _label_rows(ax: Any, labels: list[str]) -> None:
    ax.set_yticks(range(len(labels)), labels, parse_math=False)
    ax.set_ylim(len(labels) - 0.5, -0.5)
