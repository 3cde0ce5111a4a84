"""The posterior over a model space of two coefficients."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from .._estimators.fitted import final_classifier
from .._support.checks import check_choice, check_count
from .._support.seeding import generator
from .._support.state import stored
from .._support.typing import Array, Seed
from ..measures import Posterior
from ._axes import axes_or_new

_KINDS = ("auto", "density", "points")
_WHOLE_AREA = 5000  # in square points, of a model that holds all the mass
_HISTOGRAM_BINS, _EXACT_BINS = 100, 500
_FAINTEST = 1e-4  # of the peak: an exact density falls by hundreds of decades


@stored("sklearn_rer.plot")
class PosteriorDisplay:
    """A posterior over two coefficients, shown by its density or by draws from it.

    Parameters
    ----------
    models : array-like of shape (n_draws, 2)
        The draws.
    names : pair of str, default=("θ₀", "θ₁")
        The labels of the two axes.
    log_density : callable, default=None
        From models of shape (n, 2) to the logarithm of the density at each, if that is known. The
        draws then only set the frame.

    Attributes
    ----------
    artist_ : matplotlib QuadMesh or PathCollection
        The density, or the points.
    ax_ : matplotlib Axes
        The axes that hold it.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn_rer import GibbsClassifier
    >>> from sklearn_rer.plot import PosteriorDisplay
    >>> classifier = GibbsClassifier().fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    >>> display = PosteriorDisplay.from_estimator(classifier, n_draws=1000, random_state=0)
    >>> plt.close(display.figure_)
    """

    def __init__(
        self,
        models: ArrayLike,
        *,
        names: Sequence[str] = ("θ₀", "θ₁"),
        log_density: Callable[[Array], Any] | None = None,
    ) -> None:
        self.models = check_array(models, dtype=float, input_name="models")
        _check_two(self.models.shape[1])
        if isinstance(names, str) or len(names) != 2:
            raise ValueError(f"names must hold two labels, got {names!r}.")
        self.names = tuple(names)
        self.log_density = log_density

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        n_draws: int = 200_000,
        random_state: Seed = None,
        ax: Any = None,
        **plot_kw: Any,
    ) -> Self:
        """Draw the posterior of a binary classifier with two coefficients, the intercept included.

        Under the 0-1 loss and a normal or uniform reference, the density is the exact one.

        Parameters
        ----------
        estimator : estimator instance
            A fitted classifier of this package, or a search or a Pipeline that ends in one.
        n_draws : int, default=200_000
            The number of draws.
        random_state : int, RandomState, Generator or None, default=None
            Their source.
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.
        **plot_kw : dict
            Passed to :meth:`plot`.

        Returns
        -------
        PosteriorDisplay
            The display, drawn.
        """
        classifier = final_classifier(estimator)[1]
        _check_two(classifier.sample_models(1, 0).size)
        features = getattr(classifier, "feature_names_in_", range(classifier.n_features_in_))
        names = [f"Coefficient of feature {feature}" for feature in features]
        models = classifier.sample_models(n_draws, random_state)
        log_density = partial(classifier.models_.log_density, classifier.posterior_.weights)
        known = None if log_density(models[:1]) is None else log_density
        return cls(models, names=[*names, "Intercept"][:2], log_density=known).plot(ax, **plot_kw)

    @classmethod
    def from_posterior(
        cls,
        posterior: Posterior,
        *,
        n_draws: int = 200_000,
        random_state: Seed = None,
        ax: Any = None,
        **plot_kw: Any,
    ) -> Self:
        """Draw a posterior of a profile that :func:`~sklearn_rer.integrate` returned.

        Parameters
        ----------
        posterior : Posterior
            A solution on models of two coefficients.
        n_draws : int, default=200_000
            The number of draws.
        random_state : int, RandomState, Generator or None, default=None
            Their source.
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.
        **plot_kw : dict
            Passed to :meth:`plot`.

        Returns
        -------
        PosteriorDisplay
            The display, drawn.
        """
        models = getattr(getattr(posterior, "profile", None), "models", None)
        if models is None or models.ndim != 2:
            raise ValueError(
                "posterior must be gibbs(lam) or reverse_kl(lam) of a profile that integrate "
                "returned. For a classifier use from_estimator."
            )
        _check_two(models.shape[1])
        check_count("n_draws", n_draws)
        return cls(generator(random_state).choice(models, n_draws, p=posterior.weights)).plot(
            ax, **plot_kw
        )

    def plot(
        self,
        ax: Any = None,
        *,
        kind: str = "auto",
        bins: int | None = None,
        colorbar: bool = True,
        **artist_kw: Any,
    ) -> Self:
        """Draw the posterior.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.
        kind : {"auto", "density", "points"}, default="auto"
            "density" is in logarithmic colours: the exact one at the middle of each bin, or a
            histogram if that is unknown or too thin for the bins. "points" gives each distinct
            model an area in proportion to its mass, which shows atoms; "auto" takes it if most
            draws repeat.
        bins : int, default=None
            The number of bins along each axis. None is 500, or 100 for a histogram.
        colorbar : bool, default=True
            Whether the density gets a colour bar.
        **artist_kw : dict
            Passed to ``Axes.hist2d`` or ``Axes.scatter``.

        Returns
        -------
        PosteriorDisplay
            This display.
        """
        check_choice("kind", kind, _KINDS)
        ax = axes_or_new(ax)
        distinct, counts = np.unique(self.models @ [1, 1j], return_counts=True)
        if kind == "points" or (kind == "auto" and 2 * len(distinct) <= len(self.models)):
            style = {"s": _WHOLE_AREA * counts / counts.sum(), "linewidths": 0, "alpha": 0.8}
            self.artist_ = ax.scatter(distinct.real, distinct.imag, **style | artist_kw)
        else:
            style = {"norm": "log", "rasterized": True} | artist_kw
            exact = self._draw_exact(ax, bins, style)
            self.artist_ = exact or self._draw_histogram(ax, bins, style)
            if colorbar:
                ax.figure.colorbar(self.artist_, ax=ax, label="Posterior density")
        ax.set_xlabel(self.names[0], parse_math=False)
        ax.set_ylabel(self.names[1], parse_math=False)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _draw_histogram(self, ax: Any, bins: int | None, style: dict[str, Any]) -> Any:
        bins = _HISTOGRAM_BINS if bins is None else bins
        return ax.hist2d(*self.models.T, bins, **{"density": True} | style)[3]

    def _draw_exact(self, ax: Any, bins: int | None, style: dict[str, Any]) -> Any:
        """Return the mesh, or None if there is no density that these bins can show."""
        from matplotlib.ticker import MaxNLocator

        if self.log_density is None:
            return None
        # Round ends, so that the frame hardly depends on the draws.
        ticks = [MaxNLocator().tick_values(each.min(), each.max()) for each in self.models.T]
        frame = [(each[0], each[-1]) for each in ticks]
        bins = _EXACT_BINS if bins is None else bins
        counts, edges = np.histogramdd(self.models, bins, style.get("range", frame))
        x, y = np.meshgrid(*(each[:-1] / 2 + each[1:] / 2 for each in edges), indexing="ij")
        density = np.exp(self.log_density(np.column_stack([x.ravel(), y.ravel()])))
        # A wedge that is thinner than a bin falls between the middles, or is blown up by one.
        seen = density @ np.outer(*map(np.diff, edges)).ravel()
        drawn = counts.sum() / len(self.models)
        if drawn and not 1 / 2 < seen / drawn < 2:
            return None
        if style["norm"] == "log" and "vmin" not in style:
            style = style | {"vmin": max(density.min(), _FAINTEST * density.max()) or None}
        mesh = ax.hist2d(x.ravel(), y.ravel(), edges, weights=density, **style)[3]
        mesh.set_cmap(mesh.get_cmap().with_extremes(under="none"))
        return mesh


def _check_two(n_coefficients: int) -> None:
    if n_coefficients != 2:
        raise ValueError(
            f"PosteriorDisplay draws models of two coefficients, and these have {n_coefficients}. "
            "A classifier needs two classes, and either one feature, or two and no intercept."
        )
