"""The Display of a risk certificate."""

from typing import Any, Self

from numpy.typing import ArrayLike

from .._support.state import stored
from .._support.typing import Array
from ..certificate import Certificate
from ._axes import axes_or_new


@stored("sklearn_rer.plot")
class CertificateDisplay:
    """A certificate's bound against λ, beside the training and the test risk.

    All curves are error rates of a model drawn at random from the posterior. The training risk is
    that on the certifying rows. A level line marks the bound on the certificate's predictor.

    Parameters
    ----------
    certificate : Certificate
        From :func:`~sklearn_rer.certify`.
    test_risks : ndarray of shape (n_lams,), default=None
        The risk on other rows at each of the certificate's `lams`. None leaves that curve out.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        The bound, the training risk and, if there is one, the test risk.
    marker_ : matplotlib Line2D
        The dot at the least bound.
    predictor_line_ : matplotlib Line2D or None
        The line at `error_bound`, if the certificate has one.
    ax_ : matplotlib Axes
        The axes that hold them.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_rer import GibbsClassifier
    >>> from sklearn_rer.certificate import certify
    >>> from sklearn_rer.plot import CertificateDisplay
    >>> X, y = load_iris(return_X_y=True)
    >>> certificate = certify(GibbsClassifier(), X[::2], y[::2], random_state=0)
    >>> display = CertificateDisplay.from_certificate(certificate, X[1::2], y[1::2])
    >>> plt.close(display.figure_)
    """

    def __init__(self, certificate: Certificate, *, test_risks: Array | None = None) -> None:
        self.certificate = certificate
        self.test_risks = test_risks

    @classmethod
    def from_certificate(
        cls,
        certificate: Certificate,
        X_test: ArrayLike | None = None,
        y_test: ArrayLike | None = None,
        *,
        ax: Any = None,
    ) -> Self:
        """Draw a certificate, with the test risk if test rows are given.

        Parameters
        ----------
        certificate : Certificate
            From :func:`~sklearn_rer.certify`.
        X_test : array-like, sparse matrix or list, default=None
            Rows that `certify` did not see, in any form that the estimator takes.
        y_test : array-like of shape (n_samples,), default=None
            Their labels.
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.

        Returns
        -------
        CertificateDisplay
            The display, drawn.
        """
        if X_test is None and y_test is None:
            return cls(certificate).plot(ax)
        if X_test is None or y_test is None:
            raise ValueError("Give both X_test and y_test, or neither.")
        return cls(certificate, test_risks=certificate.expected_risks(X_test, y_test)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the curves, with a dot at the certified λ.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.

        Returns
        -------
        CertificateDisplay
            This display.
        """
        ax = axes_or_new(ax)
        certificate = self.certificate
        bound = f"{100 * certificate.confidence_level:.12g}% bound"
        curves = [
            (certificate.bounds, "-", f"{bound}, drawn model"),
            (certificate.empirical_risks, "--", "training risk"),
            (self.test_risks, "-.", "test risk"),
        ]
        self.lines_ = [
            ax.plot(certificate.lams, risks, style, label=label)[0]
            for risks, style, label in curves
            if risks is not None
        ]
        (self.marker_,) = ax.plot(
            certificate.lam,
            certificate.expected_risk_bound,
            "o",
            color=self.lines_[0].get_color(),
            label=f"certified, λ = {certificate.lam:.2g}",
        )
        self.predictor_line_ = None
        if certificate.predictor is not None:
            self.predictor_line_ = ax.axhline(
                certificate.error_bound, color="black", linestyle=":", label=f"{bound}, predictor"
            )
            ax.update_datalim([(certificate.lam, certificate.error_bound)])
        ax.set(xscale="log", xlabel="λ", ylabel="Error rate")
        ax.update_datalim([(certificate.lam, 0.0)])
        ax.autoscale_view()
        ax.legend()
        self.ax_, self.figure_ = ax, ax.figure
        return self
