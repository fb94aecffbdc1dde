"""Keeping a batch varied: no near-copies, and rows that stand for different parts of the data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewlabel.graph.partition import closest, excess_distances, k_means
from fewlabel.scaling import sample_rows

_NEAR_COPY = 0.03  # of the typical distance between two rows
_BLOCK = 512
_PAIRS_WORTH_CHECKING = 2e8


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each of `points` to each of `others`."""
    origin = others.mean(axis=0)
    lengths = np.square(points - origin).sum(axis=1, keepdims=True)
    return np.maximum(excess_distances(points, others, origin) + lengths, 0)


@dataclass(frozen=True, eq=False)
class Geometry:
    """Where the rows lie. Exact copies of a row share a kind."""

    points: np.ndarray
    kinds: np.ndarray

    @cached_property
    def copy_distance(self) -> float:
        """The squared distance up to which two rows are near-copies."""
        sample = sample_rows(self.points, _BLOCK)
        gaps = np.square(sample - sample[np.random.default_rng(0).permutation(len(sample))])
        gaps = gaps.sum(axis=1)
        return _NEAR_COPY**2 * float(np.median(gaps[gaps > 0])) if gaps.any() else 0.0

    def are_near_copies(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """A matrix that is True where one of `rows` is a near-copy of one of `others`."""
        if not len(others):
            return np.zeros((len(rows), 0), bool)
        return squared_distances(self.points[rows], self.points[others]) <= self.copy_distance

    def are_copies(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """True for each of `rows` that has an exact copy among `others`."""
        return np.isin(self.kinds[rows], self.kinds[others], kind="table")

    def first_distinct(self, ranked: np.ndarray, n: int, taken: np.ndarray) -> np.ndarray:
        """The first `n` rows of `ranked` that are near-copies neither of each other nor of `taken`.

        When those run out, the best of the near-copies fill the batch.
        """
        chosen, pairs = taken, 0
        for start in range(0, len(ranked), _BLOCK):
            hopeless = start > 10 * n and pairs > _PAIRS_WORTH_CHECKING
            if hopeless or len(chosen) >= len(taken) + n:
                break
            block = ranked[start : start + _BLOCK]
            block = block[~self.are_near_copies(block, chosen).any(axis=1)]
            near, keep = self.are_near_copies(block, block), np.zeros(len(block), bool)
            for position in range(len(block)):
                keep[position] = not (near[position] & keep).any()
            chosen, pairs = np.append(chosen, block[keep]), pairs + _BLOCK * len(chosen)
        chosen = chosen[len(taken) :][:n]
        spare = ranked[: 2 * n]
        return np.append(chosen, spare[~np.isin(spare, chosen)])[:n]

    def typical_first(self, rows: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
        """`rows`, led by the most central one in each of `n` clusters."""
        rows = rng.permutation(rows)
        points = self.points[rows]
        central = np.unique(closest(k_means(points, n), points))
        return np.append(rows[central], np.delete(rows, central))
