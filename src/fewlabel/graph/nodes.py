"""Labels on a graph's nodes, and the nodes that no label reaches."""

import numpy as np

from fewlabel.graph.affinity import GaussianAffinity
from fewlabel.graph.build import Graph
from fewlabel.graph.neighbors import build_index
from fewlabel.labels import UNLABELED

_GUESS_NEIGHBORS = 10
_GUESS_WEIGHT = 0.2


def label_counts(graph: Graph, codes: np.ndarray, n_classes: int) -> np.ndarray:
    """How many labels of each class each node has, in the precision of the graph's weights."""
    rows = np.flatnonzero(codes != UNLABELED)
    counts = np.zeros((graph.n_nodes, n_classes), graph.weights.dtype)
    np.add.at(counts, (graph.node_of_row[rows], codes[rows]), 1)
    return counts


def labeled_nodes(counts: np.ndarray) -> np.ndarray:
    """The nodes that have a label."""
    return np.unique(np.flatnonzero(counts > 0) // counts[0].size)


def reached_nodes(graph: Graph, labeled: np.ndarray) -> np.ndarray:
    """True for each node with a path to one of the `labeled` nodes."""
    has_label = np.zeros(graph.n_nodes, bool)
    has_label[graph.components[labeled]] = True
    return has_label[graph.components]


def fill_unreached(
    graph: Graph, proba: np.ndarray, reached: np.ndarray, fallback: np.ndarray, n_jobs: int | None
) -> None:
    """Give unreached nodes a weak lean toward the nearest reached ones, else `fallback`."""
    if reached.all():
        return
    if not isinstance(graph.affinity, GaussianAffinity):
        proba[~reached] = fallback
        return
    points, known = graph.affinity.index.points, np.flatnonzero(reached)
    k = min(_GUESS_NEIGHBORS, len(known))
    index = build_index(points[known], k, np.random.default_rng(0), n_jobs, int((~reached).sum()))
    _, nearest = index.search(points[~reached], k, n_jobs)
    guesses = sum(proba[column] for column in known[index.order][nearest].T) / k
    proba[~reached] = _GUESS_WEIGHT * guesses + (1 - _GUESS_WEIGHT) / proba.shape[1]
