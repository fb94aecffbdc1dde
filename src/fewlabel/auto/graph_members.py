"""The members that learn from the graph. Their evidence is a table over its nodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from fewlabel.auto.members import AnyMember, fit_evidence, floored_log, linear_sample
from fewlabel.auto.prepared import Prepared, Rows
from fewlabel.graph.build import Graph, build_graph
from fewlabel.graph.nodes import label_counts
from fewlabel.labels import UNLABELED, count_labels
from fewlabel.methods.label_spreading import spread
from fewlabel.methods.poisson import poisson_scores, rank_classes, refine
from fewlabel.probabilities import normalised
from fewlabel.scaling import sample_rows

_LOCAL_ALPHA = 0.9
_FOLD_NODES = 100_000
_BATCH_CELLS = 2**23
_TOLERANCE = 5e-3  # the blend moves scores by far more than this


@dataclass(frozen=True)
class NodeMember:
    """A row's evidence is that of the nodes it is tied to."""

    table: np.ndarray

    def evidence(self, rows: Rows) -> np.ndarray:
        return rows.ties @ self.table


def fit_graph_members(
    data: Prepared,
    label_sets: list[np.ndarray],
    watched: np.ndarray,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Iterator[dict[str, AnyMember]]:
    """The graph members for each set of codes in turn. The first set has every label.

    The other sets are folds, whose evidence is read only on the `watched` and the labelled rows.
    On a huge graph they make do with the graph of a sample, and so err on the modest side.
    """
    graph, n_classes = data.graph, int(label_sets[0].max()) + 1
    if graph.n_nodes <= 1.5 * _FOLD_NODES or len(label_sets) == 1:
        tables = _spread_labels(graph, label_sets, n_classes, n_jobs)
    else:
        tables = chain(
            _spread_labels(graph, label_sets[:1], n_classes, n_jobs),
            _spread_on_sample(data, label_sets, watched, rng, n_jobs),
        )
    for codes, by_name in zip(label_sets, tables, strict=True):
        sample = linear_sample(codes, rng)
        points = data.smooth_points[graph.node_of_row[sample]]
        smooth = fit_evidence(points, codes[sample], n_classes, penalty=0.1)
        by_name["logistic regression on the graph"] = smooth.scores(data.smooth_points)
        yield {name: NodeMember(table) for name, table in by_name.items()}


def _spread_labels(
    graph: Graph, label_sets: list[np.ndarray], n_classes: int, n_jobs: int | None
) -> Iterator[dict[str, np.ndarray]]:
    """Each method's table for each set of codes. Sets are solved together while they fit."""
    together = max(max(_BATCH_CELLS // graph.n_nodes, 16) // n_classes, 1)
    for start in range(0, len(label_sets), together):
        batch = label_sets[start : start + together]
        counts = np.stack([label_counts(graph, codes, n_classes) for codes in batch], axis=1)
        poisson = poisson_scores(graph, counts, n_jobs, tolerance=_TOLERANCE)
        poisson = rank_classes(graph, counts, poisson)
        refined = refine(graph, counts, poisson, None, n_jobs)
        local = spread(graph, counts, _LOCAL_ALPHA, n_jobs, tolerance=_TOLERANCE / 10)
        for at, codes in enumerate(batch):
            per_label = np.maximum(local[:, at], 0) / count_labels(codes, n_classes).astype(
                np.float32
            )
            yield {
                "Poisson learning": _squashed(poisson[:, at]),
                "refined Poisson learning": 3 * refined[:, at],
                "label spreading": floored_log(normalised(per_label), 0.2),
            }


def _spread_on_sample(
    data: Prepared,
    label_sets: list[np.ndarray],
    watched: np.ndarray,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Iterator[dict[str, np.ndarray]]:
    """The folds' tables, filled in only on the nodes of a sample."""
    whole, *folds = label_sets
    needed = np.union1d(watched, np.flatnonzero(whole != UNLABELED))
    rows = np.union1d(needed, rng.choice(len(whole), _FOLD_NODES, replace=False))
    nodes, n_classes = data.graph.node_of_row[rows], int(whole.max()) + 1
    points = data.viewer.affinity.index.points[nodes]
    graph = build_graph(points, scale=False, random_state=rng, n_jobs=n_jobs)
    places = np.zeros(data.graph.n_nodes, np.intp)
    places[nodes] = graph.node_of_row
    for by_name in _spread_labels(graph, [codes[rows] for codes in folds], n_classes, n_jobs):
        yield {name: table.take(places, axis=0) for name, table in by_name.items()}


def _squashed(scores: np.ndarray) -> np.ndarray:
    """Poisson scores spike beside each label, which says little about how sure they are."""
    typical = np.median(np.abs(sample_rows(scores)).max(axis=1)) + 1e-9
    return 2 * np.tanh(scores / (1.5 * typical))
