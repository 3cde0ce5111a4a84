"""Histograms of oriented gradients, for a batch of images at a time.

The steps are gradients, the strongest channel, one vote a pixel, a histogram a cell, and a norm
a block. The values are those of ``skimage.feature.hog``. Votes are discontinuous in the pixels,
so that takes its rounding too: differences in the precision of the image, sums in float32,
and numpy's own arctan for the gradients next to an edge.
"""

import math

import numpy as np

from .._support.typing import Array
from . import _kernels
from ._settings import Settings

_EPS = 1e-5
_HYS_CEILING = 0.2
_RESIZED_STEP = 2.0**-22  # of a resized image's range: just above the rounding of float32 pixels


class Descriptor:
    """Describes images of one height and width. Threads may share it."""

    def __init__(self, settings: Settings, size: tuple[int, ...]) -> None:
        self.settings = settings
        n_bins = settings.orientations
        self.edges = 180 / n_bins * np.arange(n_bins + 1)
        self.compass_bins = self._bins(np.array([0.0, 45, 90, 135])).astype(np.float64)

        # Where each cell and block finds its bins among an image's flattened histograms.
        cells = settings.cells(size)
        self.n_slots = math.prod(cells) * n_bins
        slots = np.arange(self.n_slots, dtype=np.uint64).reshape(*cells, n_bins)
        block_rows, block_columns, rows, columns, _ = settings.layout(size)
        self.row_starts = slots[:, 0, 0].repeat(settings.pixels_per_cell[0])
        self.column_starts = slots[0, :, 0].repeat(settings.pixels_per_cell[1])
        self.block_starts = slots[:block_rows, :block_columns, 0].flatten()
        self.members = slots[:rows, :columns].flatten()

    def describe(self, images: Array, out: Array) -> None:
        """Fill ``out`` from float images of shape (n_images, height, width, channels)."""
        votes = self._votes(*self._gradients(images))
        lengths, bins = (values.reshape(images.shape[:3]) for values in votes)
        histograms = np.zeros((len(images), self.n_slots), np.float32)
        _kernels.sum_votes(lengths, bins, self.row_starts, self.column_starts, histograms)
        blocks = out.reshape(len(images), self.block_starts.size, self.members.size)
        _kernels.gather_blocks(histograms, self.block_starts, self.members, blocks)
        self._normalize(blocks)

    def _gradients(self, images: Array) -> tuple[Array, Array]:
        """Differences down and to the right, one value a pixel."""
        if self.settings.transform_sqrt:
            images = np.sqrt(images)
        one_sided = self.settings.edges == "one_sided"
        down, right = (_differences(images, axis, one_sided) for axis in (1, 2))
        if self.settings.resize:
            # Interpolation's rounding must not tip a level gradient from the first bin to the last.
            down, right = (np.rint(d / _RESIZED_STEP) * _RESIZED_STEP for d in (down, right))
        channels = images.shape[3]
        if channels == 1:
            return down.ravel(), right.ravel()
        best_down, best_right = np.empty((2, images.size // channels))
        _kernels.strongest_channel(
            down.reshape(-1, channels),
            right.reshape(-1, channels),
            images.dtype == np.float32,
            best_down,
            best_right,
        )
        return best_down, best_right

    def _votes(self, down: Array, right: Array) -> tuple[Array, Array]:
        """Length and bin of each gradient."""
        n_bins = self.settings.orientations
        lengths, bins = np.empty(down.size), np.empty(down.size, np.int32)
        _kernels.polar_votes(down, right, n_bins, self.compass_bins, lengths, bins)
        close = np.flatnonzero(bins == _kernels.UNDECIDED)
        found = self._bins(np.rad2deg(np.arctan2(down[close], right[close])) % 180)
        # An angle that rounds up to the last edge has no bin in scikit-image.
        lengths[close[found == n_bins]] = 0
        bins[close] = found % n_bins
        return lengths, bins

    def _bins(self, degrees: Array) -> Array:
        return self.edges.searchsorted(degrees, side="right") - 1

    def _normalize(self, blocks: Array) -> None:
        norm = self.settings.block_norm
        # The histograms hold sums, where eps is meant for means over a cell.
        eps = _EPS * math.prod(self.settings.pixels_per_cell)
        _kernels.normalize(blocks, norm.startswith("L1"), eps)
        if norm == "L1-sqrt":
            np.sqrt(blocks, out=blocks)
        elif norm == "L2-Hys":
            np.minimum(blocks, _HYS_CEILING, out=blocks)
            _kernels.normalize(blocks, False, _EPS)


def _differences(images: Array, axis: int, one_sided: bool) -> Array:
    """Next pixel minus previous pixel along an axis, as float64."""
    result = np.empty(images.shape)
    # One long subtraction is the fastest. It wraps around only at the borders, set below.
    step, flat = math.prod(images.shape[axis + 1 :]), images.ravel()
    np.subtract(flat[2 * step :], flat[: -2 * step], out=result.ravel()[step:-step])
    lines, differences = images.swapaxes(0, axis), result.swapaxes(0, axis)
    if one_sided and len(lines) > 1:
        differences[0], differences[-1] = lines[1] - lines[0], lines[-1] - lines[-2]
    else:
        differences[0] = differences[-1] = 0
    return result
