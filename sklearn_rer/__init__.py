"""Empirical risk minimization with relative entropy regularization, for scikit-learn."""

__version__ = "0.1.0"
