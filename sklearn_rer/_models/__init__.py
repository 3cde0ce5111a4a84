"""The model space: laws of coefficients, losses, and linear models on rows of data."""
