"""Picking the rows that best stand for those which no label is near."""

import numpy as np

from fewlabel.graph.partition import excess_distances

_REMOTE_ROWS = 400
_REMOTE = 2.0  # times the median squared distance to the nearest anchor
_SMALLEST_GROUP = 3
_CHUNK = 1024


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each of `points` to each of `others`."""
    origin = others.mean(axis=0)
    distances = excess_distances(points, others, origin)
    distances += np.square(points - origin).sum(axis=1, keepdims=True)
    return np.maximum(distances, 0, out=distances)


def gaps_to(points: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """The squared distance from each point to the nearest anchor, or else to the points' mean."""
    anchors = anchors if len(anchors) else points.mean(axis=0, keepdims=True)
    chunks = np.split(points, range(_CHUNK, len(points), _CHUNK))
    return np.concatenate([squared_distances(chunk, anchors).min(axis=1) for chunk in chunks])


def representatives(
    points: np.ndarray, weights: np.ndarray, anchors: np.ndarray, n: int, n_candidates: int
) -> np.ndarray:
    """Up to `n` of the first `n_candidates` points, near the most weight that is far from anchors.

    This is greedy facility location, known as uncertainty herding when the weights are doubts.
    Nearness is a Gaussian kernel as wide as the mean gap, so it narrows as anchors multiply.
    """
    gaps = gaps_to(points, anchors)
    width = np.float32(np.average(gaps, weights=weights) or 1)

    def nearness(distances: np.ndarray) -> np.ndarray:
        return np.exp(np.maximum(distances / -width, -30))  # denormal floats are slow

    served = nearness(gaps) if len(anchors) else np.zeros_like(gaps)
    offers = nearness(squared_distances(points[:n_candidates], points))
    return _greedy_cover(offers, served, weights.astype(offers.dtype), n)


def remote_groups(points: np.ndarray, anchors: np.ndarray, n: int) -> np.ndarray:
    """One point from each of up to `n` groups that lie far from all anchors, as rare classes do.

    A lone outlier is no group: a point counts only the others that are much nearer to it than to
    any anchor.
    """
    gaps = gaps_to(points, anchors)
    remote = np.argsort(-gaps, kind="stable")[:_REMOTE_ROWS]
    remote = remote[gaps[remote] > _REMOTE * np.median(gaps)]
    if len(remote) < _SMALLEST_GROUP:
        return remote[:0]
    relief = np.maximum(gaps[remote] - 2 * squared_distances(points[remote], points[remote]), 0)
    found: list[int] = []
    while len(found) < n:
        gains = relief.sum(axis=1) * (np.count_nonzero(relief, axis=1) >= _SMALLEST_GROUP)
        if not gains.any():
            break
        found.append(gains.argmax())
        members = relief[found[-1]] > 0
        relief[members], relief[:, members] = 0, 0
    return remote[np.array(found, np.intp)]


def _greedy_cover(
    offers: np.ndarray, served: np.ndarray, weights: np.ndarray, n: int
) -> np.ndarray:
    """Rows of `offers` that, one by one, most raise the weighted best offer of every column.

    Gains only ever fall, so a stale gain is a bound, and few need working out again.
    """
    gains = np.maximum(offers - served, 0) @ weights
    chosen: list[int] = []
    while len(chosen) < n and gains.max() > 0:
        leaders = np.argsort(-gains, kind="stable")[:16]
        gains[leaders] = np.maximum(offers[leaders] - served, 0) @ weights
        best = leaders[gains[leaders].argmax()]
        if gains[best] > 0 and gains[best] == gains.max():
            chosen.append(best)
            served = np.maximum(served, offers[best])
    return np.array(chosen, np.intp)
