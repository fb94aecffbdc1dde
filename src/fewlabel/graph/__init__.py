"""From rows to neighbours to weights, and the solver that all graph methods share."""

from fewlabel.graph.build import Graph, build_graph
from fewlabel.graph.neighbors import nearest_neighbors

__all__ = ["Graph", "build_graph", "nearest_neighbors"]
