"""The compiled loops of the descriptor.

Each takes C-contiguous arrays of fixed dtypes and so compiles once, except that blocks are
float32 or float64. Indices are unsigned where it counts, which spares numba's test for negative
ones.
"""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from .._support.jit import kernel
from .._support.typing import Array

UNDECIDED = -1
_EDGE_MARGIN = 1e-5  # half turns; well above the error of the polynomial

# arctan(t) / (π t) as a polynomial in t², highest power first
_ARCTAN = tuple(
    Chebyshev.interpolate(lambda s: np.arctan(s**0.5) / (np.pi * s**0.5), 6, domain=[0, 1])
    .convert(kind=Polynomial)
    .coef[::-1]
)


@kernel
def strongest_channel(
    down: Array, right: Array, single_precision: bool, best_down: Array, best_right: Array
) -> None:
    """Keep for each pixel the first channel with the longest gradient.

    Squared lengths decide, except in near ties, where the rounding of ``hypot`` does.
    """
    near = 1e-6 if single_precision else 1e-14
    for pixel in range(down.shape[0]):
        y, x = down[pixel, 0], right[pixel, 0]
        for channel in range(1, down.shape[1]):
            v, u = down[pixel, channel], right[pixel, channel]
            held = y * y + x * x
            gain = v * v + u * u - held
            longer = gain > 0
            if (abs(gain) < near * held) & ((v != y) | (u != x)):
                if single_precision:
                    rival = math.hypot(np.float32(v), np.float32(u))
                    longer = rival > math.hypot(np.float32(y), np.float32(x))
                else:
                    longer = math.hypot(v, u) > math.hypot(y, x)
            y, x = (v if longer else y), (u if longer else x)
        best_down[pixel], best_right[pixel] = y, x


@kernel(fastmath={"contract"})
def polar_votes(
    down: Array, right: Array, orientations: int, compass_bins: Array, lengths: Array, bins: Array
) -> None:
    """Find each gradient's length and bin, or ``UNDECIDED`` if it is too near a bin edge.

    A polynomial stands in for arctan, so that the loop runs on vector instructions. Gradients
    at exactly 0, 45, 90 and 135 degrees are common and often on an edge: ``compass_bins``
    has their bins.
    """
    bin_0, bin_45, bin_90, bin_135 = compass_bins
    margin = _EDGE_MARGIN * orientations
    for pixel in range(down.size):
        y, x = down[pixel], right[pixel]
        tangent = (abs(y) - abs(x)) / (abs(y) + abs(x))  # of the angle from the diagonal
        series = 0.0
        for coefficient in _ARCTAN:
            series = series * (tangent * tangent) + coefficient
        half_turns = 0.25 + series * tangent
        position = orientations * (half_turns if (y < 0) == (x < 0) else 1 - half_turns)
        found = np.floor(position)
        found = found if abs(position - found - 0.5) < 0.5 - margin else UNDECIDED
        found = bin_45 if y == x else found
        found = bin_135 if y == -x else found
        found = bin_90 if x == 0 else found
        found = bin_0 if y == 0 else found
        bins[pixel] = np.int32(found)
        lengths[pixel] = math.sqrt(y * y + x * x)


@kernel
def sum_votes(
    lengths: Array, bins: Array, row_starts: Array, column_starts: Array, histograms: Array
) -> None:
    """Add each pixel's length to its bin in the histogram of its cell.

    A cell starts at the sum of its row's and its column's start. Pixels past the last start
    fill no whole cell, and are left out.
    """
    for image in range(lengths.shape[0]):
        for row in range(row_starts.size):
            row_start = row_starts[row]
            for column in range(column_starts.size):
                slot = row_start + column_starts[column] + np.uint64(bins[image, row, column])
                histograms[image, slot] += lengths[image, row, column]


@kernel
def gather_blocks(histograms: Array, block_starts: Array, members: Array, out: Array) -> None:
    """Copy each block's bins, which lie at its start plus ``members``."""
    for image in range(out.shape[0]):
        for block in range(block_starts.size):
            start = block_starts[block]
            for k in range(members.size):
                out[image, block, k] = histograms[image, start + members[k]]


@kernel(fastmath={"reassoc", "contract"})
def normalize(blocks: Array, l1: bool, eps: float) -> None:
    """Divide each block, in place, by its L1 or L2 norm softened by ``eps``."""
    for image in range(blocks.shape[0]):
        for block in range(blocks.shape[1]):
            total = 0.0
            for k in range(blocks.shape[2]):
                value = np.float64(blocks[image, block, k])
                total += value if l1 else value * value
            scale = 1 / (total + eps if l1 else math.sqrt(total + eps * eps))
            for k in range(blocks.shape[2]):
                blocks[image, block, k] *= scale
