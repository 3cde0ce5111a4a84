"""The parameters of a descriptor, checked, and the layout that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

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
        pair = "two positive integers, (rows, columns)"
        rules = {
            "image_shape": (
                lambda value: value is None or _is_image_shape(value),
                "None, (height, width) or (height, width, channels), with at most one -1",
            ),
            "orientations": (_is_count, "a positive integer"),
            "pixels_per_cell": (_is_pair, pair),
            "cells_per_block": (_is_pair, pair),
            "block_norm": (lambda value: value in BLOCK_NORMS, f"one of {BLOCK_NORMS}"),
            "transform_sqrt": (lambda value: isinstance(value, bool), "True or False"),
            "edges": (lambda value: value in EDGES, f"one of {EDGES}"),
            "resize": (lambda value: value is None or _is_pair(value), f"None or {pair}"),
            "n_jobs": (
                lambda value: value is None or (_is_integer(value) and value != 0),
                "None or an integer other than 0",
            ),
        }
        values = {name: _plain(params[name]) for name in rules}
        for name, (is_valid, expected) in rules.items():
            if not is_valid(values[name]):
                raise ValueError(f"{name} must be {expected}; got {params[name]!r}.")
        return cls(**values)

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


def _plain(value: Any) -> Any:
    """Turn numpy's scalars into Python's, and lists and arrays into tuples."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) else value


def _is_integer(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def _is_count(value: Any) -> bool:
    return _is_integer(value) and value > 0


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and all(map(_is_count, value))


def _is_image_shape(value: Any) -> bool:
    return (
        isinstance(value, tuple)
        and len(value) in (2, 3)
        and all(_is_integer(side) and (side > 0 or side == -1) for side in value)
        and value.count(-1) <= 1
    )
