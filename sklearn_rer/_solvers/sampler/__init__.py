"""Tempered sampling, for every problem that no quadrature serves."""

from .effort import is_large_problem
from .run import sample

__all__ = ["is_large_problem", "sample"]
