"""Finding exact copies among rows, so that a graph can give them one node."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fewlabel.threads import map_chunks

_CHUNK_BYTES = 2**19


def find_copies(X: Any, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each distinct kind, and for every row the position of its kind there."""
    kinds, hashes = pd.factorize(_row_hashes(X, n_jobs))
    rows = np.arange(len(kinds))
    if len(hashes) == len(kinds):
        return rows, rows
    firsts = np.empty(len(hashes), np.intp)
    firsts[kinds[::-1]] = rows[::-1]
    originals = firsts[kinds]
    suspects = np.flatnonzero(originals != rows)

    def differs(part: slice) -> np.ndarray:
        unequal = X[suspects[part]] != X[originals[suspects[part]]]
        return np.asarray(unequal.sum(axis=1)).ravel() > 0

    collided = suspects[np.concatenate(map_chunks(differs, len(suspects), 4096, n_jobs))]
    originals[collided] = collided
    is_first = originals == rows
    return rows[is_first], (np.cumsum(is_first) - 1)[originals]


def _row_hashes(X: Any, n_jobs: int | None) -> np.ndarray:
    factors = np.random.default_rng(0).integers(2**64, size=X.shape[1], dtype=np.uint64) | 1
    if sparse.issparse(X):
        terms = _spread(X.data.astype(np.float64).view(np.uint64)) * factors[X.indices]
        return np.diff(np.cumsum(np.insert(terms, 0, 0))[X.indptr])
    row_bytes = X.shape[1] * X.itemsize
    word = next(size for size in (8, 4, 2, 1) if row_bytes % size == 0)

    def hash_chunk(rows: slice) -> np.ndarray:
        chunk = X[rows] + 0.0 if X.dtype.kind == "f" else X[rows]  # -0.0 becomes 0.0
        words = np.ascontiguousarray(chunk).view(f"u{word}").astype(np.uint64, copy=False)
        return np.einsum("ij,j->i", _spread(words), factors[: words.shape[1]])

    chunk_size = max(_CHUNK_BYTES // row_bytes, 1)
    return np.concatenate(map_chunks(hash_chunk, len(X), chunk_size, n_jobs))


def _spread(words: np.ndarray) -> np.ndarray:
    """Round floats differ only in their top bits, which a product would push out of the word."""
    return words ^ (words >> 41)
