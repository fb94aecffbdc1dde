"""Approximate neighbour search for large inputs: cells of points, compared by BLAS.

A query first meets its home cell, which tells it roughly how far its neighbours are. It then
visits the cells whose border is near, measured against that distance. How near is set on a sample
of the data, so that the recall is about the same on any data and easy data costs less.
"""

from dataclasses import dataclass, replace

import numpy as np

from fewlabel.graph.exact import ExactIndex
from fewlabel.graph.partition import Partition, excess_distances, fit_partition, runs, sort_by
from fewlabel.threads import map_chunks

_CELL_SIZE = 256
_MAX_PROBES = 48
_TRIAL_QUERIES = 600
_RECALL = 0.965
_CHUNK = 9000


@dataclass(frozen=True)
class CellIndex:
    """Points sorted by cell. `points[i]` is row `order[i]` of the input."""

    points: np.ndarray
    order: np.ndarray
    starts: np.ndarray
    partition: Partition
    reach: float

    def search(
        self, queries: np.ndarray, k: int, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Squared distances to, and positions of, each query's `k` nearest points."""
        homes = self.partition.locate(queries, n_jobs)
        order = sort_by(homes)
        nobody = np.full(len(queries), -1, np.int32)
        squared, nearest = self._search(queries[order], homes[order], nobody, k, n_jobs)
        back = np.argsort(order)
        return squared[back], nearest[back]

    def search_self(self, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The same for the points themselves, each without itself."""
        selves = np.arange(len(self.points), dtype=np.int32)
        return self._search(self.points, self.homes(), selves, k, n_jobs)

    def homes(self) -> np.ndarray:
        """The cell of each point."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    def _search(
        self, queries: np.ndarray, homes: np.ndarray, selves: np.ndarray, k: int, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        from fewlabel.graph import search_kernels as kernels

        squared = np.full((len(queries), k), np.inf, np.float32)
        nearest = np.full((len(queries), k), -1, np.int32)
        centres = self.partition.centres

        def search_chunk(rows: slice) -> None:
            def visit(probes: np.ndarray) -> None:
                visitors = np.empty(probes.size, np.int32)
                bounds = np.zeros(len(centres) + 2, np.int64)
                kernels.group_by_cell(probes, visitors, bounds)
                kernels.visit(
                    *(self.points, self.starts, centres, queries[rows], selves[rows]),
                    *(visitors, bounds[:-1], squared[rows], nearest[rows]),
                )

            visit(homes[rows].reshape(-1, 1))
            limits = self.reach * np.sqrt(np.maximum(squared[rows, -1], 0))
            probes = np.full((len(limits), _MAX_PROBES), -1, np.int32)
            for home, run in runs(homes[rows]):
                some = slice(run[0], run[-1] + 1)
                cells, gaps = self.border_gaps(queries[rows][some], home)
                kernels.choose_probes(gaps, cells, limits[some], probes[some])
            visit(probes)
            kernels.measure(self.points, queries[rows], squared[rows], nearest[rows])

        map_chunks(search_chunk, len(queries), _CHUNK, n_jobs)
        self._complete(queries, selves, squared, nearest, n_jobs)
        return squared, nearest

    def border_gaps(self, queries: np.ndarray, home: int) -> tuple[np.ndarray, np.ndarray]:
        """The cells near `home`, and each query's distance to the plane between it and those."""
        centres, cells = self.partition.centres, self.partition.nearby[home]
        cells = cells[cells != home]
        others = centres[cells]
        gaps = excess_distances(queries, others, centres[home])
        gaps *= 0.5 / np.maximum(np.linalg.norm(others - centres[home], axis=1), 1e-30)
        return cells, gaps

    def _complete(
        self,
        queries: np.ndarray,
        selves: np.ndarray,
        squared: np.ndarray,
        nearest: np.ndarray,
        n_jobs: int | None,
    ) -> None:
        """Search exactly for the rare queries whose cells held too few points."""
        short, k = np.flatnonzero((nearest < 0).any(axis=1)), nearest.shape[1]
        if len(short):
            found = ExactIndex(self.points, self.order).search(queries[short], k + 1, n_jobs)
            others = np.argsort(found[1] == selves[short, None], axis=1, kind="stable")[:, :k]
            squared[short], nearest[short] = (np.take_along_axis(a, others, 1) for a in found)


def build_cell_index(
    points: np.ndarray, k: int, rng: np.random.Generator, n_jobs: int | None
) -> CellIndex:
    """Index float32 points for searches of about `k` neighbours."""
    cell_size = max(_CELL_SIZE, 4 * k)
    partition = fit_partition(points, max(len(points) // cell_size, 2), rng, n_jobs)
    homes = partition.locate(points, n_jobs)
    order = sort_by(homes)
    starts = np.cumsum([0, *np.bincount(homes, minlength=len(partition.centres))])
    index = CellIndex(points.take(order, axis=0), order, starts, partition, reach=1.0)
    return replace(index, reach=_choose_reach(index, k, rng, n_jobs))


def _choose_reach(index: CellIndex, k: int, rng: np.random.Generator, n_jobs: int | None) -> float:
    """The smallest reach that finds most of what the full reach of 1 finds, on a sample."""
    trial = np.sort(rng.choice(len(index.points), _TRIAL_QUERIES, replace=False)).astype(np.int32)
    all_homes = index.homes()
    queries, homes = index.points[trial], all_homes[trial]
    _, nearest = index._search(queries, homes, trial, k, n_jobs)
    at_home, _ = replace(index, reach=-np.inf)._search(queries, homes, trial, k, n_jobs)
    centres = index.partition.centres
    offsets = centres[all_homes[nearest]] - centres[homes, None]
    lengths = np.maximum(np.linalg.norm(offsets, axis=2), 1e-30)
    gaps = lengths / 2 - np.einsum("qd,qkd->qk", queries - centres[homes], offsets) / lengths
    needed = gaps / np.maximum(np.sqrt(at_home[:, -1:]), 1e-30)
    return float(np.clip(np.quantile(needed, _RECALL), 0.1, 1))
