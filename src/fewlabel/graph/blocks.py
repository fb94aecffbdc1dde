"""The solver's three passes over a block of columns, plain and compiled. Σ sums each column."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from fewlabel.graph.neighbors import EXACT_ROWS
from fewlabel.threads import map_chunks

Array = np.ndarray

_LANE_COUNTS = (2, 4, 8, 16)
_CACHE_LINE = 64
_CHUNK_CELLS = 2**17


class PlainBlocks:
    """The passes in NumPy: for small graphs, and the reference for the compiled ones."""

    max_columns = 256

    def __init__(self, weights: sparse.csr_array, dtype: Any, n_jobs: int | None) -> None:
        self.weights, self.dtype, self.n_jobs = weights.astype(dtype, copy=False), dtype, n_jobs

    def zeros(self, n_rows: int, n_columns: int) -> Array:
        """An empty block of at least `n_columns` columns."""
        return np.zeros((n_rows, n_columns), self.dtype)

    def block(self, values: Array) -> Array:
        """A block that holds `values` in its first columns."""
        block = self.zeros(*values.shape)
        block[:, : values.shape[1]] = values
        return block

    def multiply(self, diagonal: Array, factors: Array, block: Array, out: Array) -> Array:
        """out = factors * (diagonal * block + weights @ block). Returns Σ block * out."""
        np.multiply(self.weights @ block + diagonal[:, None] * block, factors[:, None], out=out)
        return np.einsum("ij,ij->j", block, out)

    def descend(self, steps: Array, inverse: Array, residual: Array, image: Array) -> Array:
        """residual -= steps * image. Returns Σ inverse * residual²."""
        residual -= steps * image
        return inverse @ (residual * residual)

    def turn(
        self, steps: Array, turns: Array, inverse: Array, residual: Array,
        direction: Array, solution: Array, coarse: Array, owners: Array,
    ) -> None:  # fmt: skip
        """solution += steps * direction, then direction = turns * direction + the fresh part."""
        solution += steps * direction
        direction *= turns
        direction += inverse[:, None] * residual
        if len(coarse) > 1:
            direction += coarse.take(owners, axis=0)


class CompiledBlocks(PlainBlocks):
    """The same passes as vector loops over row ranges, on threads."""

    max_columns = _LANE_COUNTS[-1]

    def __init__(self, weights: sparse.csr_array, dtype: Any, n_jobs: int | None) -> None:
        from fewlabel.graph import solver_kernels

        self.kernels, self.dtype, self.n_jobs = solver_kernels, dtype, n_jobs
        self.matrix = (weights.indptr, weights.indices, weights.data.astype(dtype, copy=False))

    def zeros(self, n_rows: int, n_columns: int) -> Array:
        """An empty block, padded to a vector width and aligned to cache lines."""
        width = next(count for count in _LANE_COUNTS if count >= n_columns)
        memory = np.zeros(n_rows * width + _CACHE_LINE, self.dtype)
        skip = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
        return memory[skip : skip + n_rows * width].reshape(n_rows, width)

    def multiply(self, diagonal: Array, factors: Array, block: Array, out: Array) -> Array:
        return self._run(self.kernels.multiply, block, *self.matrix, diagonal, factors, block, out)

    def descend(self, steps: Array, inverse: Array, residual: Array, image: Array) -> Array:
        return self._run(self.kernels.descend, residual, steps, inverse, residual, image)

    def turn(self, *arrays: Array) -> None:
        self._run(self.kernels.turn, arrays[3], *arrays)

    def _run(self, kernel: Callable[..., None], block: Array, *arrays: Array) -> Array:
        n_rows, width = block.shape
        lanes = (0,) * width

        def run_chunk(rows: slice) -> Array:
            total = np.zeros(width, self.dtype)
            kernel(rows.start, rows.stop, lanes, total, *arrays)
            return total

        n_chunks = 2 * max(round(n_rows * max(width, 8) / _CHUNK_CELLS / 4), 1)
        totals = map_chunks(run_chunk, n_rows, -(-n_rows // n_chunks), self.n_jobs)
        return np.sum(totals, axis=0)


def is_large(weights: sparse.csr_array) -> bool:
    """Whether a graph is worth loading the compiled kernels for."""
    return bool(weights.shape[0] > EXACT_ROWS)


def blocks_for(weights: sparse.csr_array, dtype: Any, n_jobs: int | None) -> PlainBlocks:
    """The faster implementation for a graph of this size."""
    return (CompiledBlocks if is_large(weights) else PlainBlocks)(weights, dtype, n_jobs)
