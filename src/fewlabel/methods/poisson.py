"""Poisson learning (Calder, Cook, Thorpe and Slepčev, 2020), with a refinement by diffusion."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax

from fewlabel.base import Seed
from fewlabel.graph.build import Graph, Kernel
from fewlabel.graph.nodes import labeled_nodes
from fewlabel.graph.solver import degrees_of, diffuse, solve
from fewlabel.labels import one_hot
from fewlabel.methods.graph_classifier import GraphClassifier
from fewlabel.methods.shares import share_offsets

_ROUNDS = 5
_STEPS = 15


def poisson_scores(graph: Graph, counts: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Solve (D - W) F = B in each component, with the degree-weighted mean of F at 0.

    Each class in a component puts in the same total source however many labels it has there,
    and draws equally on the others. With even counts, B is the labels minus their mean.
    """
    labeled = labeled_nodes(counts)
    totals = _component_totals(graph, counts)[graph.components[labeled]].astype(np.float64)
    present = totals > 0
    n_present = present.sum(axis=1, keepdims=True)
    masses = counts[labeled] / np.maximum(totals, 1) * totals.sum(axis=1, keepdims=True) / n_present
    sources = np.zeros(counts.shape)  # in float64, since they must sum to 0 very exactly
    sources[labeled] = masses - masses.sum(axis=1, keepdims=True) * present / n_present
    scores = solve(graph.weights, sources, n_jobs=n_jobs)
    degrees = degrees_of(graph.weights)
    volumes = np.maximum(np.bincount(graph.components, degrees), 1e-300)
    means = _component_totals(graph, scores, degrees / volumes[graph.components])
    scores -= means.take(graph.components, axis=0)
    return scores


def rank_classes(graph: Graph, counts: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Scores of unit spread, in which no class can win a component where it has no label."""
    absent = _component_totals(graph, counts) == 0
    ranked = scores / (scores.std() or 1)
    if absent.any():
        ranked[absent[graph.components]] = ranked.min() - 30
    return ranked


def refine(
    graph: Graph,
    counts: np.ndarray,
    scores: np.ndarray,
    shares: np.ndarray | None,
    n_jobs: int | None,
) -> np.ndarray:
    """Move class borders to where the graph is thin: decide, diffuse, and decide again."""
    labeled, sizes = labeled_nodes(counts), graph.sizes
    given = counts[labeled] / counts[labeled].sum(axis=1, keepdims=True)
    for _ in range(_ROUNDS):
        if shares is not None:
            scores = scores + share_offsets(scores, shares, sizes)
        decided = one_hot(scores.argmax(axis=1), counts.shape[1], counts.dtype)
        decided[labeled] = given
        scores = diffuse(graph.weights, decided, _STEPS, n_jobs)
    if shares is not None:
        scores = np.maximum(scores + share_offsets(scores, shares, sizes), 1e-9)
    return scores / scores.sum(axis=1, keepdims=True)


def _component_totals(graph: Graph, values: np.ndarray, weights: Any = 1.0) -> np.ndarray:
    weights = np.broadcast_to(weights, graph.n_nodes).astype(values.dtype)
    return sparse.csc_array((weights, graph.components, np.arange(graph.n_nodes + 1))) @ values


class PoissonLearning(GraphClassifier):
    """Labels are sources and sinks of heat. The best graph method at 1 to 5 labels per class.

    Without `class_prior` it leans toward classes of similar size, so it overfills a truly rare
    class. See `GraphClassifier` for the other parameters.

    Parameters
    ----------
    refine : bool
        Afterwards, move the class borders to where the graph is thin.

    Examples
    --------
    >>> X = [[0.0], [0.2], [0.4], [5.0], [5.2], [5.4]]
    >>> PoissonLearning(n_neighbors=2).fit(X, ["a", "", "", "", "", "b"]).transduction_.tolist()
    ['a', 'a', 'a', 'b', 'b', 'b']
    """

    def __init__(
        self,
        *,
        refine: bool = True,
        n_neighbors: int | None = 10,
        kernel: Kernel = "gaussian",
        width: float | None = None,
        metric: str = "euclidean",
        scale: bool | str = "auto",
        class_prior: Any = None,
        unlabeled: Any = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            n_neighbors=n_neighbors, kernel=kernel, width=width, metric=metric, scale=scale,
            class_prior=class_prior, unlabeled=unlabeled, random_state=random_state,
            n_jobs=n_jobs, verbose=verbose,
        )  # fmt: skip
        self.refine = refine

    def _solve(self, graph: Graph, counts: np.ndarray) -> np.ndarray:
        return poisson_scores(graph, counts, self.n_jobs)

    def _to_proba(self, scores: np.ndarray, counts: np.ndarray, shares: Any) -> np.ndarray:
        ranked = rank_classes(self.graph_, counts, scores)
        if self.refine:
            return refine(self.graph_, counts, ranked, shares, self.n_jobs)
        if shares is not None:
            ranked = ranked + share_offsets(ranked, shares, self.graph_.sizes)
        return softmax(2 * ranked, axis=1)
