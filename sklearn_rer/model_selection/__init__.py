"""Choosing λ. One integration a split serves a whole path of values."""

from ._classifiers import GibbsClassifierCV, ReverseKLClassifierCV
from ._risk_curve import risk_curve

__all__ = ["GibbsClassifierCV", "ReverseKLClassifierCV", "risk_curve"]
