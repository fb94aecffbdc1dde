"""The space in which distances are measured: centred, scaled and, for wide data, projected."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize

from fewlabel.scaling import column_deviations, column_ranges, sample_rows
from fewlabel.threads import map_chunks

_CHUNK_CELLS = 2**17
_PCA_ROWS = 4096
_PCA_CHUNK = 1024
_OVERSAMPLING = 14
_POWER_STEPS = 3
_FURTHEST = 1e15  # its square still fits in float32


@dataclass(frozen=True)
class Space:
    """Maps a row x to `((x - centre) * factors) @ axes`, in float32 of about unit size."""

    cosine: bool
    centre: np.ndarray
    factors: np.ndarray
    axes: np.ndarray | None

    def transform(self, X: Any, n_jobs: int | None) -> np.ndarray:
        """The points of dense or CSR rows."""
        width = X.shape[1] if self.axes is None else self.axes.shape[1]
        points = np.empty((X.shape[0], width), np.float32)
        axes = None if self.axes is None else self.axes * self.factors[:, None]
        if sparse.issparse(X):
            axes = np.diag(self.factors) if axes is None else axes
            points[:] = self._directions(X) @ axes - self.centre @ axes
        else:
            self._transform_dense(X, points, n_jobs)
        return np.clip(points, -_FURTHEST, _FURTHEST, out=points)

    def _transform_dense(self, X: np.ndarray, points: np.ndarray, n_jobs: int | None) -> None:
        # Subtract in a type that holds the values exactly, or a huge offset would eat their digits.
        exact = np.float64 if self.cosine else np.result_type(X.dtype, np.float32)
        centre, factors = self.centre.astype(exact), self.factors.astype(exact)
        axes = self.axes
        if fused := axes is not None and exact == np.float32:
            axes = axes * factors[:, None]

        def transform_chunk(rows: slice) -> None:
            centred = self._directions(X[rows]).astype(exact)
            centred -= centre
            if not fused:
                centred = np.clip(centred * factors, -_FURTHEST, _FURTHEST).astype(np.float32)
            points[rows] = centred if axes is None else centred @ axes

        map_chunks(transform_chunk, len(X), max(_CHUNK_CELLS // X.shape[1], 64), n_jobs)

    def _directions(self, X: Any) -> Any:
        return normalize(X.astype(np.float64)) if self.cosine else X


def fit_space(
    X: Any,
    *,
    scale: bool,
    cosine: bool,
    max_width: int | None,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Space:
    """Learn the space from finite rows. `scale` gives every column the same spread.

    Rows of more than twice `max_width` columns are projected on that many principal components,
    which is faster and also drops noise.
    """
    sample = sample_rows(X, _PCA_ROWS)
    sample = normalize(sample.astype(np.float64)) if cosine else sample
    centre = _typical_row(sample)
    factors = np.full(X.shape[1], 1 / (np.median(_positive(column_ranges(sample))) or 1))
    if scale:
        deviations = column_deviations(normalize(X.astype(np.float64)) if cosine else X)
        factors = np.divide(1, deviations, out=np.zeros_like(factors), where=column_ranges(X) > 0)
    space = Space(cosine, centre, factors, None)
    if max_width is None or X.shape[1] <= 2 * max_width:
        return space
    if sparse.issparse(sample):
        scaled = (sample @ sparse.diags_array(factors)).astype(np.float32).tocsr()
    else:
        scaled = replace(space, cosine=False).transform(sample, n_jobs)
    return replace(space, axes=principal_axes(scaled, max_width, rng, n_jobs))


def principal_axes(X: Any, n_axes: int, rng: np.random.Generator, n_jobs: int | None) -> np.ndarray:
    """The leading principal axes of float32 rows, as columns, by randomised subspace iteration.

    The rows are centred implicitly, so sparse ones stay sparse.
    """
    n_rows, n_columns = X.shape
    mean = np.asarray(X.mean(axis=0), np.float32).ravel()
    chunks = [X[start : start + _PCA_CHUNK] for start in range(0, n_rows, _PCA_CHUNK)]

    def scatter_times(basis: np.ndarray) -> np.ndarray:
        def one_chunk(at: slice) -> np.ndarray:
            scores = chunks[at.start] @ basis - mean @ basis
            return chunks[at.start].T @ scores - np.outer(mean, scores.sum(axis=0))

        return np.sum(map_chunks(one_chunk, len(chunks), 1, n_jobs), axis=0)

    image = rng.standard_normal((n_columns, n_axes + _OVERSAMPLING), np.float32)
    for _ in range(_POWER_STEPS + 1):
        basis = linalg.qr(image, mode="economic", check_finite=False)[0]
        image = scatter_times(basis)
    _, rotation = np.linalg.eigh(basis.T @ image)
    return np.ascontiguousarray(basis @ rotation[:, ::-1][:, :n_axes])


def _typical_row(sample: Any) -> np.ndarray:
    """Column medians of a few rows: unlike the mean, no outlier drags them off the data."""
    if sparse.issparse(sample):
        return np.zeros(sample.shape[1])
    few = sample_rows(sample, 101)
    return np.sort(few.astype(np.float64), axis=0)[len(few) // 2]


def _positive(values: np.ndarray) -> np.ndarray:
    return values[values > 0] if values.any() else values
