"""Cutting points into compact cells by two levels of k-means, in time linear in the rows."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fewlabel.graph.exact import ExactIndex
from fewlabel.threads import map_chunks, map_threads

_SAMPLE_PER_CELL = 40
_STEPS = 4
_CHUNK = 4096
_MOST_NEARBY = 384
_NEAR_GUESS = 64


@dataclass(frozen=True)
class Partition:
    """Cells in groups: group g holds the cells `group_starts[g]:group_starts[g + 1]`.

    `nearby[c]` lists the cells closest to cell c. Only those are ever compared with its points.
    """

    group_centres: np.ndarray
    group_starts: np.ndarray
    centres: np.ndarray
    nearby: np.ndarray

    def locate(self, points: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """Each point's cell: a guess by way of its group, then the best one near that guess."""

        def group_chunk(rows: slice) -> np.ndarray:
            return closest(points[rows], self.group_centres)

        groups = np.concatenate(map_chunks(group_chunk, len(points), _CHUNK, n_jobs))
        cells = np.empty(len(points), np.int32)

        def locate_group(run: tuple[int, np.ndarray]) -> None:
            group, rows = run
            first, last = self.group_starts[group : group + 2]
            members = points.take(rows, axis=0)
            for guess, some in runs(closest(members, self.centres[first:last])):
                nearby = self.nearby[first + guess, :_NEAR_GUESS]
                cells[rows[some]] = nearby[closest(members[some], self.centres[nearby])]

        map_threads(locate_group, runs(groups), n_jobs)
        return cells


def fit_partition(
    points: np.ndarray, n_cells: int, rng: np.random.Generator, n_jobs: int | None
) -> Partition:
    """About `n_cells` cells, each with a similar share of the points."""
    size = min(len(points), _SAMPLE_PER_CELL * n_cells)
    sample = points.take(rng.choice(len(points), size, replace=False), axis=0)
    n_groups = max(round(np.sqrt(n_cells) / 2), 1)
    group_centres = k_means(sample[: 8 * _SAMPLE_PER_CELL * n_groups], n_groups)
    groups = runs(closest(sample, group_centres))

    def cut_group(run: tuple[int, np.ndarray]) -> np.ndarray:
        return k_means(sample[run[1]], max(round(n_cells * len(run[1]) / size), 1))

    parts = map_threads(cut_group, groups, n_jobs)
    centres = np.vstack(parts)
    n_nearby = min(int(9 * np.sqrt(len(centres))), _MOST_NEARBY, len(centres))
    _, nearby = ExactIndex(centres, np.arange(len(centres))).search(centres, n_nearby, n_jobs)
    group_starts = np.cumsum([0, *map(len, parts)])
    return Partition(group_centres[[group for group, _ in groups]], group_starts, centres, nearby)


def k_means(points: np.ndarray, n_centres: int) -> np.ndarray:
    """A few Lloyd steps from the first points, which must come in random order."""
    centres = points[:n_centres]
    for _ in range(_STEPS):
        owners = closest(points, centres)
        counts = np.bincount(owners, minlength=len(centres))
        shares = (1 / counts[owners]).astype(points.dtype)
        layout = (shares, owners, np.arange(len(points) + 1))
        centres = (sparse.csc_array(layout, shape=(len(centres), len(points))) @ points)[counts > 0]
    return centres


def closest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The position of each point's closest centre."""
    return excess_distances(points, centres, centres[0]).argmin(axis=1)


def excess_distances(points: np.ndarray, centres: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """How much further, in squared distance, each point is from each centre than from `origin`."""
    offsets = centres - origin
    excess = (points - origin) @ (-2 * offsets).T
    excess += np.einsum("ij,ij->i", offsets, offsets)
    return excess


def sort_by(keys: np.ndarray) -> np.ndarray:
    """A stable order of small non-negative integers; NumPy radix-sorts those of 16 bits."""
    return np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")


def runs(keys: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each key that occurs, with the positions where it does."""
    order, ends = sort_by(keys), np.cumsum(np.bincount(keys)).tolist()
    spans = zip([0, *ends], ends, strict=False)
    return [(key, order[start:end]) for key, (start, end) in enumerate(spans) if end > start]
