"""Tempered sampling, for every problem that no quadrature serves."""
