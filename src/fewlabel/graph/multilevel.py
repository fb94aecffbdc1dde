"""A coarse correction for graphs on which conjugate gradients crawl.

In long thin graphs, such as those of 2-D data, each step carries a label one edge further.
Merging strongly tied nodes, level by level, gives small graphs that carry it far at once.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

_DIRECT_NODES = 1500
_THIN_DEGREE = 8  # a coarse graph this sparse is nearly planar, and factorises with little fill
_THIN_NODES = 150_000
_RIDGE = 1e-9  # lets a singular Laplacian be factorised


class CoarseLevel:
    """Approximately solves `matrix @ x = residual` among vectors that are constant on groups.

    Attributes
    ----------
    owners : ndarray of shape (n_nodes,)
        The group of each node. Nodes that are not `free` get an extra one that always holds 0.
    """

    def __init__(self, matrix: sparse.csr_array, free: np.ndarray) -> None:
        self.restriction = sparse.eye_array(len(free), format="csr")[np.flatnonzero(free)]
        if not free.all():
            matrix = self.restriction @ matrix @ self.restriction.T.tocsr()
        ridge = _RIDGE * matrix.diagonal()
        n_free = len(ridge)
        for _ in range(2):
            if matrix.shape[0] > _DIRECT_NODES:
                merge = _merge_with_strongest_tie(matrix)
                matrix = merge @ matrix @ merge.T.tocsr()
                self.restriction, ridge = merge @ self.restriction, merge @ ridge
        matrix = (matrix + sparse.diags_array(ridge)).tocsr()
        n_groups = len(ridge)
        self.owners = np.full(len(free), n_groups, np.int32)
        groups, nodes = self.restriction.nonzero()
        self.owners[nodes] = groups
        self.restriction = self.restriction.tocsc()
        is_thin = n_groups <= _THIN_NODES and matrix.nnz <= (_THIN_DEGREE + 1) * n_groups
        self.below: CoarseLevel | None = None
        if n_groups <= _DIRECT_NODES or is_thin or n_groups > 0.9 * n_free:
            self.factors = splu(
                matrix.tocsc(),
                "MMD_AT_PLUS_A",
                diag_pivot_thresh=0,
                options={"SymmetricMode": True},
            )
        else:
            self.inverse = 1 / matrix.diagonal()[:, None]
            self.below = CoarseLevel(matrix, np.ones(n_groups, bool))

    def correct(self, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The correction of each group, and its inner product with each column of `residual`."""
        coarse = self.restriction @ residual
        correction = np.zeros((len(coarse) + 1, coarse.shape[1]))
        if self.below is None:
            correction[:-1] = self.factors.solve(coarse)
        else:
            from_below = self.below.correct(coarse)[0].take(self.below.owners, axis=0)
            correction[:-1] = self.inverse * coarse + from_below
        return correction, np.einsum("ij,ij->j", correction[:-1], coarse)


def _merge_with_strongest_tie(matrix: sparse.csr_array) -> sparse.csr_array:
    """A 0/1 matrix from nodes to groups, in which each node joins its heaviest neighbour."""
    n_nodes = matrix.shape[0]
    rows = np.repeat(np.arange(n_nodes), np.diff(matrix.indptr))
    heaviest = np.zeros(n_nodes)  # ties are the negative entries
    np.minimum.at(heaviest, rows, matrix.data)
    ties = np.flatnonzero(matrix.data == heaviest[rows])
    partners = np.arange(n_nodes)
    partners[rows[ties]] = matrix.indices[ties]
    ones, steps = np.ones(n_nodes), np.arange(n_nodes + 1)
    n_groups, groups = connected_components(
        sparse.csr_array((ones, partners, steps), shape=matrix.shape), directed=False
    )
    return sparse.csc_array((ones, groups, steps), shape=(n_groups, n_nodes)).tocsr()
