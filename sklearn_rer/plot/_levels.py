"""The mass at each risk level, under the reference and its posteriors."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._estimators.fitted import final_classifier
from .._support.checks import is_auto, is_count
from .._support.state import stored
from .._support.typing import Array
from ..measures import Divergence, RiskProfile
from ..measures._divergences import resolve_divergence
from ._axes import axes_or_new, legend_text

_REFERENCE = "reference"
_BOTH_TYPES = ("gibbs", "reverse_kl")
_MAX_LEVELS = 200
_AUTO_BINS = 40
_TAIL = 1e-3  # of Q, which the bins leave out: an unbounded risk would squeeze all else into one


@stored("sklearn_rer.plot")
class RiskLevelsDisplay:
    """The mass at each risk level, under the reference and its posteriors.

    Parameters
    ----------
    risks : array-like of shape (n_levels,)
        The levels, or the centres of their bins.
    log_mass : dict of str to array-like of shape (n_levels,)
        The natural logarithms of the masses, under the key "reference" and the names of
        divergences, such as "gibbs" and "reverse_kl".
    bin_width : float, default=None
        The width of the bins, if the levels were binned.
    labels : dict of str to str, default=None
        The legend's text for each posterior, by key. It marks one that `log_mass` lacks as not
        covered. None is Type-I, Type-II and the other named divergences in `log_mass`.

    Attributes
    ----------
    lines_ : dict of str to matplotlib Line2D
        The curve of each measure.
    ax_ : matplotlib Axes
        The axes that hold them.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn_rer import RiskProfile
    >>> from sklearn_rer.plot import RiskLevelsDisplay
    >>> display = RiskLevelsDisplay.from_profile(RiskProfile([0.1, 0.2, 0.2, 0.5]), lam=0.1)
    >>> display.risks
    array([0.1, 0.2, 0.5])
    >>> plt.close(display.figure_)
    """

    labels: dict[str, str] | None = None

    def __init__(
        self,
        risks: ArrayLike,
        log_mass: Mapping[str, ArrayLike],
        *,
        bin_width: float | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        self.risks = np.asarray(risks, dtype=float)
        self.log_mass = {name: np.asarray(logs, dtype=float) for name, logs in log_mass.items()}
        self.bin_width = bin_width
        self.labels = None if labels is None else dict(labels)
        keys = [_REFERENCE, *self._labels()]
        shapes = {logs.shape for logs in self.log_mass.values()}
        if not self.log_mass.keys() <= set(keys) or shapes != {(self.risks.size,)}:
            raise ValueError(
                f"log_mass must map one or more of {keys} to a value for each risk level."
            )

    def _labels(self) -> dict[str, str]:
        if self.labels is not None:
            return self.labels
        keys = [*_BOTH_TYPES, *(key for key in self.log_mass if key != _REFERENCE)]
        return {key: resolve_divergence(key, "each key of log_mass").label for key in keys}

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        divergences: Iterable[str | Divergence] | None = None,
        bins: int | str | None = "auto",
        ax: Any = None,
        **plot_kw: Any,
    ) -> Self:
        """Draw the training risk's law under a classifier's reference and posteriors at its λ.

        Parameters
        ----------
        estimator : estimator
            A fitted classifier of this package, or a Pipeline that ends in one. A fit that was
            not solved exactly may not cover other divergences than its own.
        divergences : list of str or Divergence, default=None
            The posteriors to draw. None is Type-I, Type-II and the classifier's own.
        bins : int, "auto" or None, default="auto"
            As for :meth:`from_profile`.
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.
        **plot_kw : dict
            Passed to :meth:`plot`.

        Returns
        -------
        RiskLevelsDisplay
            The display, drawn.
        """
        classifier = final_classifier(estimator)[1]
        if divergences is None:
            own = classifier.get_divergence()
            is_new = all(resolve_divergence(key).name != own.name for key in _BOTH_TYPES)
            divergences = [*_BOTH_TYPES, own] if is_new else _BOTH_TYPES
        profile, lam = classifier.posterior_.profile, classifier.lam_
        return cls.from_profile(profile, lam, divergences=divergences, bins=bins, ax=ax, **plot_kw)

    @classmethod
    def from_profile(
        cls,
        profile: RiskProfile,
        lam: float,
        *,
        divergences: Iterable[str | Divergence] = _BOTH_TYPES,
        bins: int | str | None = "auto",
        ax: Any = None,
        **plot_kw: Any,
    ) -> Self:
        """Draw a profile and those of its posteriors that its models cover.

        Parameters
        ----------
        profile : RiskProfile
            The risks and their masses under Q.
        lam : float
            The regularization factor λ of the posteriors.
        divergences : list of str or Divergence, default=("gibbs", "reverse_kl")
            Their regularizers, as for :meth:`.RiskProfile.tilt`.
        bins : int, "auto" or None, default="auto"
            None shows each distinct risk. A number of equal bins spans the risks up to Q's 99.9%
            quantile, and the mass above that is not shown. "auto" is None for up to 200 distinct
            risks, and otherwise 40.
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.
        **plot_kw : dict
            Passed to :meth:`plot`.

        Returns
        -------
        RiskLevelsDisplay
            The display, drawn.
        """
        if not isinstance(profile, RiskProfile):
            raise ValueError(f"profile must be a RiskProfile, got {type(profile).__name__}.")
        if not (bins is None or is_auto(bins) or is_count(bins, 1)):
            raise ValueError(f'bins must be a positive integer, "auto" or None, got {bins!r}.')
        by_key = _by_key(divergences)
        labels = {key: divergence.label for key, divergence in by_key.items()}
        risks, mass, log_reference = profile.levels()
        log_mass = {_REFERENCE: log_reference} | {
            key: profile.tilt(lam, divergence).levels().log_mass
            for key, divergence in by_key.items()
            if profile.covers(lam, divergence)
        }
        if is_auto(bins):
            bins = _AUTO_BINS if len(risks) > _MAX_LEVELS else None
        if not isinstance(bins, int | np.integer):
            return cls(risks, log_mass, labels=labels).plot(ax, **plot_kw)

        top = risks[mass.cumsum().searchsorted(1 - _TAIL)]
        edges = np.histogram_bin_edges([profile.min_risk, top], bins)
        binned = {name: _bin(risks, logs, edges) for name, logs in log_mass.items()}
        centres, width = (edges[:-1] + edges[1:]) / 2, edges[1] - edges[0]
        return cls(centres, binned, bin_width=width, labels=labels).plot(ax, **plot_kw)

    def plot(self, ax: Any = None, *, log: bool = True, **line_kw: Any) -> Self:
        """Draw a curve for each measure.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.
        log : bool, default=True
            Whether to show log₁₀ of the mass, which serves masses too small for a float. The axis
            ends a little below the first measure's least mass.
        **line_kw : dict
            Passed to ``Axes.plot``.

        Returns
        -------
        RiskLevelsDisplay
            This display.
        """
        ax = axes_or_new(ax)
        shape = {"marker": ".", "drawstyle": "steps-mid" if self.bin_width else "default"}
        self.lines_ = {}
        styles = {_REFERENCE: {"label": "Reference Q", "color": "0.4"}} | {
            key: {"label": legend_text(label), "color": f"C{index}"}
            for index, (key, label) in enumerate(self._labels().items())
        }
        for name, style in styles.items():
            if name in self.log_mass:
                logs = self.log_mass[name]
                heights = logs / np.log(10) if log else np.exp(logs)
                (self.lines_[name],) = ax.plot(self.risks, heights, **shape | style | line_kw)
            else:
                ax.plot([], [], " ", label=f"{style['label']}: not covered")
        if log:
            first = next(iter(self.lines_.values())).get_ydata()
            bottom = 1.1 * first[first > -np.inf].min(initial=0) - 2
            ax.set_ylim(bottom, -0.03 * bottom)
        where = f"in a bin of width {self.bin_width:.3g}" if self.bin_width else "at the level"
        ax.set(xlabel="Risk", ylabel=f"{'log₁₀ of the mass' if log else 'Mass'} {where}")
        ax.legend()
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _by_key(divergences: Iterable[str | Divergence]) -> dict[str, Divergence]:
    if isinstance(divergences, str) or not isinstance(divergences, Iterable):
        raise ValueError(f"divergences must be a list, got {divergences!r}.")
    by_key = {}
    for given in divergences:
        divergence = resolve_divergence(given, "each of divergences")
        key = given if isinstance(given, str) else divergence.name
        if key in by_key or key == _REFERENCE:
            raise ValueError(f"Two curves are named {key!r}. Give each divergence its own name.")
        by_key[key] = divergence
    return by_key


def _bin(risks: Array, log_mass: Array, edges: Array) -> Array:
    shown = (edges[0] <= risks) & (risks <= edges[-1])
    binned = np.full(len(edges) - 1, -np.inf)
    np.logaddexp.at(binned, edges[1:-1].searchsorted(risks[shown], "right"), log_mass[shown])
    return binned
