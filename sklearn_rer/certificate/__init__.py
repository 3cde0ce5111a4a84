"""Risk certificates: PAC-Bayes bounds on the true error of a posterior."""

from ._certificate import Certificate
from ._certify import certify

__all__ = ["Certificate", "certify"]
