"""Matrices that need no reading column by column: those in one unit, and sparse ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fewlabel.features.cells import infinite_cell, refuse_infinity
from fewlabel.scaling import column_ranges, shares_one_unit

_CHUNK_CELLS = 2**18
_FAR_RANGES = 16  # an offset of this many ranges costs float32 four of its 24 bits
_SAFE_RANGES = 1e-6, 1e9  # squared distances stay well inside float32
_LARGEST = 1e15


@dataclass(frozen=True)
class OneUnit:
    """`(x - offset) * factor` with gaps filled, which keeps the ratios of all distances."""

    fill: np.ndarray
    offset: np.ndarray
    factor: float

    def transform(self, X: np.ndarray, names: list[str] | None = None) -> np.ndarray:
        """Finite float32 in C order. Input that needs no change is returned, even as uint8."""
        if self.factor == 1 and not self.offset.any():
            if X.dtype == np.uint8:
                return np.ascontiguousarray(X)
            with np.errstate(over="ignore"):
                plain = np.ascontiguousarray(X, dtype=np.float32)
            if plain.min(initial=0) >= -_LARGEST and plain.max(initial=0) <= _LARGEST:
                return plain
        out = np.empty(X.shape, np.float32)
        step = max(_CHUNK_CELLS // X.shape[1], 1)
        for start in range(0, len(X), step):
            chunk = X[start : start + step].astype(np.float64)
            refuse_infinity(chunk, names, start)
            with np.errstate(over="ignore"):
                chunk = (np.where(np.isnan(chunk), self.fill, chunk) - self.offset) * self.factor
            out[start : start + step] = np.clip(chunk, -_LARGEST, _LARGEST)
        return out


def fit_one_unit(sample: np.ndarray, *, standardise: bool = False) -> OneUnit | None:
    """The transform for a sample of rows, or None if its columns do not share a unit.

    With `standardise`, the average column gets a variance of 1, to stand beside other columns.
    """
    sample = sample.astype(np.float64)
    gaps = ~np.isfinite(sample)
    sample[gaps] = 0
    fill = sample.sum(axis=0) / np.maximum((~gaps).sum(axis=0), 1)
    sample = np.where(gaps, fill, sample)
    if not shares_one_unit(sample):
        return None
    widest = float(column_ranges(sample).max()) or 1.0
    if standardise:
        deviation = widest * np.sqrt(((sample - fill) / widest).var(axis=0).mean())
        return OneUnit(fill, fill, 1 / float(deviation or 1))
    offset = np.where(np.abs(fill) > _FAR_RANGES * widest, fill, 0)
    return OneUnit(fill, offset, _safe_factor(widest))


@dataclass(frozen=True)
class SparseScale:
    """A factor for each column of a sparse matrix. Zeros stay zeros, and gaps become zeros."""

    factors: np.ndarray
    is_one_unit: bool

    def transform(self, X: Any) -> Any:
        """A finite float32 CSR matrix."""
        X = _without_gaps(X)
        with np.errstate(over="ignore"):
            values = np.clip(X.data * self.factors[X.indices], -_LARGEST, _LARGEST)
        return type(X)((values.astype(np.float32), X.indices, X.indptr), X.shape)


def fit_sparse_scale(X: Any) -> SparseScale:
    """Leave columns of one unit alone; otherwise give each a range of 1."""
    X = _without_gaps(X).astype(np.float64)
    ranges = column_ranges(X)
    if shares_one_unit(X):
        return SparseScale(np.full(X.shape[1], _safe_factor(ranges.max() or 1.0)), True)
    return SparseScale(1 / np.where(ranges > 0, ranges, np.inf), False)


def _safe_factor(widest: float) -> float:
    return 1.0 if _SAFE_RANGES[0] <= widest <= _SAFE_RANGES[1] else 1 / float(widest)


def _without_gaps(X: Any) -> Any:
    """A canonical CSR copy with zeros for NaN."""
    X = X.tocsr(copy=True) if sparse.issparse(X) else sparse.csr_array(X)
    X.sum_duplicates()
    if len(infinite := np.flatnonzero(np.isinf(X.data))):
        row = np.searchsorted(X.indptr, infinite[0], side="right") - 1
        raise infinite_cell(int(row), f"x{X.indices[infinite[0]]}")
    X.data[np.isnan(X.data)] = 0
    return X
