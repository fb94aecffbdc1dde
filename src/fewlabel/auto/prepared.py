"""Everything about a data set that does not depend on its labels, built once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabel.base import Seed
from fewlabel.features import TableEncoder
from fewlabel.graph.affinity import GaussianAffinity
from fewlabel.graph.build import Graph, build_graph
from fewlabel.messages import report


@dataclass(frozen=True, eq=False)
class Prepared:
    """Encoded rows and their graph. Pass it as `X` to refit without building them again."""

    encoder: TableEncoder
    graph: Graph

    def __len__(self) -> int:
        return len(self.graph)

    @property
    def affinity(self) -> GaussianAffinity:
        """The graph's space and neighbour index."""
        assert isinstance(self.graph.affinity, GaussianAffinity)
        return self.graph.affinity

    @property
    def points(self) -> np.ndarray:
        """One float32 point of at most 100 columns for each row, compared by Euclidean distance."""
        return self.affinity.index.points.take(self.graph.node_of_row, axis=0)


def prepare(
    X: Any, *, text: str = "auto", random_state: Seed = 0, n_jobs: int | None = -1
) -> Prepared:
    """Encode a table, matrix or list of texts, and build its graph."""
    report("Reading the columns")
    encoder = TableEncoder(text, random_state=random_state, n_jobs=n_jobs)
    features = encoder.fit_transform(X)
    return Prepared(
        encoder, build_graph(features, scale=False, random_state=random_state, n_jobs=n_jobs)
    )
