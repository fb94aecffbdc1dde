"""The members that learn from the graph. Their evidence is a table over its nodes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fewlabel.auto.members import AnyMember, fit_evidence, floored_log, linear_sample
from fewlabel.auto.prepared import Prepared, Rows
from fewlabel.graph.nodes import label_counts
from fewlabel.methods.label_spreading import spread
from fewlabel.methods.poisson import poisson_scores, rank_classes, refine
from fewlabel.probabilities import normalised
from fewlabel.scaling import sample_rows

_LOCAL_ALPHA = 0.9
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
    n_classes: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Iterator[dict[str, AnyMember]]:
    """The graph members for each set of codes in turn. Sets are solved together while they fit."""
    graph = data.graph
    together = max(max(_BATCH_CELLS // graph.n_nodes, 16) // n_classes, 1)
    for start in range(0, len(label_sets), together):
        batch = label_sets[start : start + together]
        counts = np.stack([label_counts(graph, codes, n_classes) for codes in batch], axis=1)
        poisson = rank_classes(
            graph, counts, poisson_scores(graph, counts, n_jobs, tolerance=_TOLERANCE)
        )
        refined = refine(graph, counts, poisson, None, n_jobs)
        local = np.maximum(
            spread(graph, counts, _LOCAL_ALPHA, n_jobs, tolerance=_TOLERANCE / 10), 0
        )
        for at, codes in enumerate(batch):
            sample = linear_sample(codes, rng)
            points = data.smooth_points[graph.node_of_row[sample]]
            smooth = fit_evidence(points, codes[sample], n_classes, penalty=0.1)
            per_label = local[:, at] / np.bincount(codes[codes >= 0]).astype(np.float32)
            yield {
                "Poisson learning": NodeMember(_squashed(poisson[:, at])),
                "refined Poisson learning": NodeMember(3 * refined[:, at]),
                "label spreading": NodeMember(floored_log(normalised(per_label), 0.2)),
                "logistic regression on the graph": NodeMember(smooth.scores(data.smooth_points)),
            }


def _squashed(scores: np.ndarray) -> np.ndarray:
    """Poisson scores spike beside each label, which says little about how sure they are."""
    typical = np.median(np.abs(sample_rows(scores)).max(axis=1)) + 1e-9
    return 2 * np.tanh(scores / (1.5 * typical))
