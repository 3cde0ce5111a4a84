"""The classifiers: scikit-learn's contract around the solvers."""

from .base import RERClassifier
from .classifiers import GibbsClassifier, ReverseKLClassifier
from .integrate import integrate

__all__ = ["GibbsClassifier", "RERClassifier", "ReverseKLClassifier", "integrate"]
