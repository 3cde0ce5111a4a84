"""Tempered sampling, for every problem that no quadrature serves."""

from .run import sample

__all__ = ["sample"]
