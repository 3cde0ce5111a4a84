"""The parameters of a descriptor, checked, and the layout that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support.checks import check_choice, check_count, check_flag, check_n_jobs, is_count

BLOCK_NORMS = ("L1", "L1-sqrt", "L2", "L2-Hys")
EDGES = ("zero", "one_sided")


@dataclass(frozen=True)
class Settings:
    """The parameters of ``HOGTransformer``, as plain and valid values."""

    image_shape: tuple[int, ...] | None
    orientations: int
    pixels_per_cell: tuple[int, ...]
    cells_per_block: tuple[int, ...]
    block_norm: str
    transform_sqrt: bool
    edges: str
    resize: tuple[int, ...] | None
    n_jobs: int | None

    @classmethod
    def checked(cls, params: dict[str, Any]) -> Settings:
        """Build from a transformer's attributes, or raise an error that names the bad one."""
        image_shape, resize = params["image_shape"], params["resize"]
        return cls(
            None if image_shape is None else _check_image_shape(image_shape),
            check_count("orientations", params["orientations"]),
            _check_pair("pixels_per_cell", params["pixels_per_cell"]),
            _check_pair("cells_per_block", params["cells_per_block"]),
            check_choice("block_norm", params["block_norm"], BLOCK_NORMS),
            check_flag("transform_sqrt", params["transform_sqrt"]),
            check_choice("edges", params["edges"], EDGES),
            None if resize is None else _check_pair("resize", resize, "None or "),
            check_n_jobs(params["n_jobs"]),
        )

    def cells(self, size: Sequence[int]) -> tuple[int, int]:
        """Rows and columns of whole cells in an image of this height and width."""
        return size[0] // self.pixels_per_cell[0], size[1] // self.pixels_per_cell[1]

    def layout(self, size: Sequence[int]) -> tuple[int, ...]:
        """Shape of a descriptor: block row and column, cell row and column, orientation."""
        (rows, columns), block = self.cells(size), self.cells_per_block
        if rows < block[0] or columns < block[1]:
            cell = self.pixels_per_cell
            raise ValueError(
                f"Images of {size[0]} x {size[1]} pixels are too small: smaller than one block of "
                f"{block[0] * cell[0]} x {block[1] * cell[1]} pixels. Lower pixels_per_cell or "
                "cells_per_block, or enlarge them with resize. If X is a single image, pass [X]."
            )
        return rows - block[0] + 1, columns - block[1] + 1, *block, self.orientations


def _check_pair(name: str, value: Any, other: str = "") -> tuple[int, ...]:
    sides = _sides(value)
    if len(sides) != 2 or min(sides) < 1:
        expected = f"{other}two positive integers, (rows, columns)"
        raise ValueError(f"{name} must be {expected}, got {value!r}.")
    return sides


def _check_image_shape(value: Any) -> tuple[int, ...]:
    sides = _sides(value)
    if len(sides) not in (2, 3) or 0 in sides or sides.count(-1) > 1:
        raise ValueError(
            "image_shape must be None, (height, width) or (height, width, channels), with at most "
            f"one -1, got {value!r}."
        )
    return sides


def _sides(value: Any) -> tuple[int, ...]:
    """Return a sequence of integers from -1 up as a tuple, and anything else as an empty one."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    is_valid = isinstance(value, list | tuple) and all(is_count(side, -1) for side in value)
    return tuple(map(int, value)) if is_valid else ()
