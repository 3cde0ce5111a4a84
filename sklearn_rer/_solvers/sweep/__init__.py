"""The exact solver for two coefficients and the 0-1 loss."""

from .fan import Fan

__all__ = ["Fan"]
