"""Approximate neighbour search for large inputs: cells of points, compared by BLAS.

A query first meets its home cell, which tells it roughly how far its neighbours are. It then
visits the cells whose border is near, measured against that distance. How near is set on a sample
of the data, so that the recall is about the same on any data and easy data costs less.
"""

from dataclasses import dataclass, replace

import numpy as np

from fewlabel.graph.exact import ExactIndex
from fewlabel.graph.partition import Partition, fit_partition, sort_by
from fewlabel.threads import map_chunks

_CELL_SIZE = 256
_MAX_PROBES = 48
_TRIAL_QUERIES = 600
_TRIAL_REACH = 1.0  # no neighbour lies in a cell whose border is further than that
_RECALL = 0.94  # before return visits, which find about half of the rest
_NEW_REACH = 1.2  # new queries get no return visits
_SMALLEST_CHUNK, _LARGEST_CHUNK = 2000, 150_000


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
        reach = _NEW_REACH * self.reach
        squared, nearest, _ = self.probe(queries[order], homes[order], nobody, k, reach, n_jobs)
        back = np.argsort(order)
        return self._complete(queries, nobody, squared[back], nearest[back], n_jobs)

    def search_self(self, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The same for the points themselves, each without itself."""
        from fewlabel.graph.search_kernels import return_visits

        selves = np.arange(len(self.points), dtype=np.int32)
        squared, nearest, _ = self.probe(self.points, self.homes(), selves, k, self.reach, n_jobs)
        return_visits(nearest.copy(), squared.copy(), squared, nearest)
        return self._complete(self.points, selves, squared, nearest, n_jobs)

    def homes(self) -> np.ndarray:
        """The cell of each point."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    def probe(
        self,
        queries: np.ndarray,
        homes: np.ndarray,
        selves: np.ndarray,
        k: int,
        reach: float,
        n_jobs: int | None,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Search for queries sorted by home. Also returns the distance to neighbour k at home."""
        from fewlabel.graph import search_kernels as kernels

        squared = np.full((len(queries), k), np.inf, np.float32)
        nearest = np.full((len(queries), k), -1, np.int32)
        radii, centres = np.empty(len(queries), np.float32), self.partition.centres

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
            radii[rows] = np.sqrt(np.maximum(squared[rows, -1], 0))
            probes = np.full((rows.stop - rows.start, _MAX_PROBES), -1, np.int32)
            nearby, limits = self.partition.nearby, reach * radii[rows]
            kernels.choose_probes(queries[rows], homes[rows], centres, nearby, limits, probes)
            visit(probes)
            kernels.measure(self.points, queries[rows], squared[rows], nearest[rows])

        # Large chunks bring many visitors to a cell at once, which BLAS needs to be fast.
        n_chunks = 2 * min(len(queries) // _SMALLEST_CHUNK + 1, len(queries) // _LARGEST_CHUNK + 4)
        map_chunks(search_chunk, len(queries), max(-(-len(queries) // n_chunks), 64), n_jobs)
        return squared, nearest, radii

    def _complete(
        self,
        queries: np.ndarray,
        selves: np.ndarray,
        squared: np.ndarray,
        nearest: np.ndarray,
        n_jobs: int | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Search exactly for the rare queries whose cells held too few points."""
        short, k = np.unique(np.flatnonzero(nearest < 0) // nearest.shape[1]), nearest.shape[1]
        if len(short):
            found = ExactIndex(self.points, self.order).search(queries[short], k + 1, n_jobs)
            others = np.argsort(found[1] == selves[short, None], axis=1, kind="stable")[:, :k]
            squared[short], nearest[short] = (np.take_along_axis(a, others, 1) for a in found)
        return squared, nearest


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
    """The smallest reach that finds most of what the full reach finds, on a sample."""
    trial = np.sort(rng.choice(len(index.points), _TRIAL_QUERIES, replace=False)).astype(np.int32)
    all_homes = index.homes()
    queries, homes = index.points[trial], all_homes[trial]
    _, nearest, radii = index.probe(queries, homes, trial, k, _TRIAL_REACH, n_jobs)
    centres = index.partition.centres
    offsets = centres[all_homes[nearest]] - centres[homes, None]
    lengths = np.maximum(np.linalg.norm(offsets, axis=2), 1e-30)
    gaps = lengths / 2 - np.einsum("qd,qkd->qk", queries - centres[homes], offsets) / lengths
    needed = gaps / np.maximum(radii[:, None], 1e-30)
    return float(np.clip(np.quantile(needed, _RECALL), 0.1, 1))
