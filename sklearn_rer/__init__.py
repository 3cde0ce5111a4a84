"""Empirical risk minimization with relative entropy regularization, for scikit-learn."""

from ._estimators import GibbsClassifier, ReverseKLClassifier, integrate
from .image import HOGTransformer
from .measures import RiskProfile

__version__ = "0.1.0"

__all__ = [
    "GibbsClassifier",
    "HOGTransformer",
    "ReverseKLClassifier",
    "RiskProfile",
    "integrate",
]
