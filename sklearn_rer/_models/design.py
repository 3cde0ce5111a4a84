"""The design matrix: the rows in the models' own units, behind one interface.

Products take and give one model, or one vector over the rows, along the last axis.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support.pieces import product, row_pieces, slices
from .._support.state import part
from .._support.typing import Array

_TILE = 1 << 16  # scores at a time: they stay in the cache, and memory stays bounded


class Design(ABC):
    matrix: Any
    is_dense: bool

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The number of rows, and that of coefficients in a block."""

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def __getitem__(self, rows: slice | Array) -> Design: ...

    @abstractmethod
    def scores(self, coefficients: Array) -> Array:
        """Return ``coefficients @ design.T``."""

    @abstractmethod
    def weighted_sums(self, weights: Array) -> Array:
        """Return ``weights @ design``."""

    @abstractmethod
    def squared(self) -> Design:
        """Return the design of the squared entries, which carries variances to scores."""

    @abstractmethod
    def times(self, factor: Array) -> Design:
        """Return ``design @ factor``. A vector stands for a diagonal matrix."""

    @abstractmethod
    def dense(self) -> Array: ...

    @abstractmethod
    def pieces(self) -> Iterator[Design]:
        """Yield the rows in order, in parts whose copies take little more memory."""

    def squared_lengths(self) -> Array:
        """Return those of the rows. None is quite zero."""
        ones = np.ones(self.shape[1])
        return np.maximum(np.concatenate([p.squared().scores(ones) for p in self.pieces()]), 1e-200)

    def score_tiles(self, models: Array) -> Iterator[tuple[slice, slice, Array]]:
        """Yield a slice of the models, a slice of the rows, and their scores, block by block."""
        n_models, n_blocks, size = models.shape
        # Each tile of a sparse design reads all the coefficients, so it must have as many rows.
        least = 256 if self.is_dense else size
        n_rows = min(len(self), max(least, _TILE // (n_models * n_blocks)))
        for some in slices(n_models, _TILE // (n_rows * n_blocks)):
            stacked = models[some].transpose(1, 0, 2).reshape(-1, size)
            for rows in slices(len(self), n_rows):
                scores = self[rows].scores(stacked)
                yield some, rows, scores.reshape(n_blocks, -1, scores.shape[1])


@part("dense_design")
@dataclass
class DenseDesign(Design):
    matrix: Array
    is_dense = True

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]

    def __getitem__(self, rows: slice | Array) -> DenseDesign:
        return DenseDesign(self.matrix[rows])

    def scores(self, coefficients: Array) -> Array:
        return _product(coefficients, self.matrix.T)

    def weighted_sums(self, weights: Array) -> Array:
        return _product(weights, self.matrix)

    def squared(self) -> DenseDesign:
        return DenseDesign(np.square(self.matrix))

    def times(self, factor: Array) -> DenseDesign:
        if factor.ndim == 2:
            return DenseDesign(product(factor.T, self.matrix.T).T)
        return self if (factor == 1).all() else DenseDesign(self.matrix * factor)

    def dense(self) -> Array:
        return self.matrix

    def pieces(self) -> Iterator[Design]:
        return (self[rows] for rows in row_pieces(self.shape))


@dataclass
class SparseDesign(Design):
    """A CSR matrix plus one row that is added to all of its rows, so centring keeps it sparse."""

    matrix: Any
    offsets: Array
    is_dense = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def __getitem__(self, rows: slice | Array) -> SparseDesign:
        return SparseDesign(self.matrix[rows], self.offsets)

    def scores(self, coefficients: Array) -> Array:
        return _product(coefficients, self.matrix.T) + (coefficients @ self.offsets)[..., None]

    def weighted_sums(self, weights: Array) -> Array:
        return _product(weights, self.matrix) + weights.sum(axis=-1)[..., None] * self.offsets

    def squared(self) -> SparseDesign:
        entries = self.matrix.data + 2 * self.offsets[self.matrix.indices]
        return self._rescaled(entries, self.offsets)

    def times(self, factor: Array) -> Design:
        if factor.ndim == 2:
            return DenseDesign(self.scores(factor.T).T)
        return self._rescaled(factor[self.matrix.indices], factor)

    def dense(self) -> Array:
        return self.matrix.toarray() + self.offsets

    def pieces(self) -> Iterator[Design]:
        yield self  # each part would have its own copy of the offsets

    def _rescaled(self, of_entries: Array, of_offsets: Array) -> SparseDesign:
        matrix = self.matrix
        parts = matrix.data * of_entries, matrix.indices, matrix.indptr
        return SparseDesign(type(matrix)(parts, matrix.shape), self.offsets * of_offsets)


def _product(vectors: Array, matrix: Any) -> Array:
    """One product of two matrices is far faster than a stack of small ones."""
    return (vectors.reshape(-1, vectors.shape[-1]) @ matrix).reshape(*vectors.shape[:-1], -1)
