"""Displays: they store numbers and draw on request. Drawing needs the ``plot`` extra."""

from ._certificate import CertificateDisplay
from ._levels import RiskLevelsDisplay
from ._posterior import PosteriorDisplay
from ._risk_curve import RiskCurveDisplay

__all__ = ["CertificateDisplay", "PosteriorDisplay", "RiskCurveDisplay", "RiskLevelsDisplay"]
