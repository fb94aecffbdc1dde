"""The compiled walk down a forest, for large inputs."""

import numpy as np

from fewlabel.jit import kernel

Array = np.ndarray


@kernel
def count_votes(
    points: Array, roots: Array, features: Array, thresholds: Array,
    children: Array, winners: Array, votes: Array,
) -> None:  # fmt: skip
    """Add each tree's vote for each point. All points take a step together, to hide latency."""
    nodes = np.empty(len(points), np.uint32)
    waiting = np.empty(len(points), np.uint32)
    for tree in range(len(roots)):
        n_waiting = len(points)
        for row in range(n_waiting):
            nodes[row], waiting[row] = roots[tree], row
        while n_waiting:
            kept = 0
            for turn in range(n_waiting):
                row = waiting[turn]
                node = nodes[row]
                goes_right = points[row, features[node]] > thresholds[node]
                child = children[node, np.uint32(goes_right)]
                nodes[row], waiting[np.uint64(kept)] = child, row
                kept += child != node
            n_waiting = kept
        for row in range(len(points)):
            votes[row, winners[nodes[row]]] += 1
