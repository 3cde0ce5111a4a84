"""Features of images: histograms of oriented gradients."""

from ._transformer import HOGTransformer

__all__ = ["HOGTransformer"]
