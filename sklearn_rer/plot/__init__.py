"""Displays: they store numbers and draw on request. Drawing needs the ``plot`` extra."""

from ._risk_curve import RiskCurveDisplay

__all__ = ["RiskCurveDisplay"]
