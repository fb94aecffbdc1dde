"""The three sources of edge weights. Each also weighs new rows against the graph's nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from fewlabel.graph.exact import smallest_columns
from fewlabel.graph.neighbors import Index
from fewlabel.graph.space import Space
from fewlabel.rows import count_rows, take_rows

_SHARPNESS = 4.0
_ONE_SIDED = 0.1
_ALL_PAIRS_RANK = 10  # the neighbour that sets the width when every row is a neighbour
_SAME_POINT = 1e-8  # of the squared distance to the furthest neighbour
_KERNEL_CELLS = 2**22


@dataclass(frozen=True)
class GaussianAffinity:
    """Gaussian weights between points, with a fixed width or one from each point's neighbours."""

    space: Space
    index: Index
    n_neighbors: int
    width: float | None

    def among_nodes(self, n_jobs: int | None) -> sparse.csr_array:
        """Directed weights from each node to its neighbours."""
        n_nodes = len(self.index.points)
        if n_nodes == 1:
            return sparse.csr_array((1, 1))
        squared, nearest = self.index.search_self(min(self.n_neighbors, n_nodes - 1), n_jobs)
        weights = np.exp(-self._exponents(squared))
        if self.width is None:
            # Edges that only one end asks for are the ones that leak between classes.
            theirs = squared / self._squared_radii(squared)[:, 0].take(nearest)
            returned = np.exp(-_SHARPNESS * theirs) * (theirs <= 1 + 1e-5)
            weights = _ONE_SIDED * weights + (1 - _ONE_SIDED) * np.minimum(weights, returned)
        return edges(weights, nearest, n_nodes)

    def to_nodes(self, X: Any, n_jobs: int | None) -> sparse.csr_array:
        """Weights from new rows to nodes."""
        return self.points_to_nodes(self.space.transform(X, n_jobs), n_jobs)

    def points_to_nodes(self, points: np.ndarray, n_jobs: int | None) -> sparse.csr_array:
        """Weights from points to nodes. A copy of a node is tied to that node alone."""
        n_nodes = len(self.index.points)
        squared, nearest = self.index.search(points, min(self.n_neighbors, n_nodes), n_jobs)
        exponents = self._exponents(squared)
        weights = np.exp(exponents[:, :1] - exponents)  # relative, so far rows do not underflow
        weights[squared[:, 0] <= _SAME_POINT * squared[:, -1], 1:] = 0
        return edges(weights, nearest, n_nodes)

    def _exponents(self, squared: np.ndarray) -> np.ndarray:
        if self.width is not None:
            return squared.astype(np.float64) / (2 * self.width**2)
        return _SHARPNESS * squared / self._squared_radii(squared)

    def _squared_radii(self, squared: np.ndarray) -> np.ndarray:
        joins_all = self.n_neighbors >= len(self.index.points)
        return np.maximum((squared[:, :_ALL_PAIRS_RANK] if joins_all else squared)[:, -1:], 1e-30)


@dataclass(frozen=True)
class KernelAffinity:
    """A user's function from two lists of objects to the matrix of their similarities."""

    kernel: Callable[[Any, Any], Any]
    objects: Any
    n_neighbors: int

    def among_nodes(self, n_jobs: int | None) -> sparse.csr_array:
        """Directed weights from each node to the most similar others."""
        return self._strongest(self.objects, skip_self=True)

    def to_nodes(self, X: Any, n_jobs: int | None) -> sparse.csr_array:
        """Weights from new objects to the most similar nodes."""
        return self._strongest(X, skip_self=False)

    def _strongest(self, X: Any, *, skip_self: bool) -> sparse.csr_array:
        n_rows, n_nodes = count_rows(X), count_rows(self.objects)
        parts = []
        for rows in np.array_split(np.arange(n_rows), n_rows * n_nodes // _KERNEL_CELLS + 1):
            block = self.kernel(take_rows(X, rows), self.objects)
            block = np.array(block.toarray() if sparse.issparse(block) else block, dtype=float)
            if block.shape != (len(rows), n_nodes):
                raise ValueError(
                    f"kernel(A, B) returned shape {block.shape} for {len(rows)} and {n_nodes} "
                    "objects. It must return the similarity of each object in A to each in B."
                )
            check_weights(block, "The kernel")
            if skip_self:
                block[np.arange(len(rows)), rows] = 0
            nearest = smallest_columns(-block, min(self.n_neighbors, n_nodes))
            parts.append(edges(np.take_along_axis(block, nearest, axis=1), nearest, n_nodes))
        return sparse.vstack(parts, format="csr")


@dataclass(frozen=True)
class GivenAffinity:
    """Weights that the user computed: one column for each node."""

    n_nodes: int

    def to_nodes(self, X: Any, n_jobs: int | None) -> sparse.csr_array:
        """The checked weights of rows to nodes."""
        X = check_array(X, accept_sparse="csr", ensure_all_finite=False)
        if X.shape[1] != self.n_nodes:
            raise ValueError(
                f"A precomputed graph needs one column for each of the {self.n_nodes:,} fitted "
                f"rows, but this matrix has {X.shape[1]:,}. Pass weights, not features."
            )
        weights = sparse.csr_array(X, dtype=np.float64, copy=True)
        check_weights(weights.data, "The precomputed graph")
        return weights


def edges(weights: np.ndarray, nearest: np.ndarray, n_nodes: int) -> sparse.csr_array:
    """The sparse matrix with `weights[i, j]` in row i and column `nearest[i, j]`."""
    index_type = np.int32 if 2 * nearest.size < 2**31 else np.int64
    starts = np.arange(0, nearest.size + 1, nearest.shape[1], dtype=index_type)
    layout = (weights.ravel(), nearest.ravel().astype(index_type), starts)
    return sparse.csr_array(layout, shape=(len(nearest), n_nodes))


def check_weights(values: np.ndarray, source: str) -> None:
    """Refuse weights that are not similarities."""
    if not np.isfinite(values).all():
        raise ValueError(
            f"{source} has NaN or infinite weights. Use 0 for rows that are not joined."
        )
    if values.size and values.min() < 0:
        raise ValueError(
            f"{source} has negative weights, down to {values.min():.3g}. Weights are similarities "
            "of at least 0: clip them, or turn distances d into exp(-d)."
        )
