"""Features of images: histograms of oriented gradients."""

from sklearn_rer.image._transformer import HOGTransformer

__all__ = ["HOGTransformer"]
