"""Extremely randomised trees, grown by scikit-learn and kept as plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from fewlabel.graph.neighbors import EXACT_ROWS
from fewlabel.threads import map_chunks, map_threads

_MOST_ROWS_PER_TREE = 8000
_CHUNK = 512


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees in one table. A leaf is its own child."""

    n_classes: int
    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    winners: np.ndarray

    def proba(self, points: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """The share of trees that vote for each class."""
        votes = np.zeros((len(points), self.n_classes), np.float32)
        if len(points) > EXACT_ROWS:
            from fewlabel.auto.forest_kernels import count_votes

            table = (self.roots, self.features, self.thresholds, self.children, self.winners)
            map_chunks(
                lambda at: count_votes(points[at], *table, votes[at]), len(points), _CHUNK, n_jobs
            )
        else:
            map_chunks(
                lambda at: self._count_votes(points[at], votes[at]), len(points), _CHUNK, n_jobs
            )
        return votes / len(self.roots)

    def _count_votes(self, points: np.ndarray, votes: np.ndarray) -> None:
        rows = np.repeat(np.arange(len(points)), len(self.roots))
        leaves = np.tile(self.roots, len(points)).astype(np.intp)
        waiting, nodes, starts = np.arange(len(leaves)), leaves, rows * points.shape[1]
        while len(nodes):
            for _ in range(3):
                values = points.take(starts + self.features.take(nodes))
                nodes = self.children.take(2 * nodes + (values > self.thresholds.take(nodes)))
                nodes = nodes.astype(np.intp)
            leaves[waiting] = nodes
            going = np.flatnonzero(self.children.take(2 * nodes) != nodes)
            waiting, nodes, starts = waiting.take(going), nodes.take(going), starts.take(going)
        cells = rows * self.n_classes + self.winners.take(leaves)
        votes += np.bincount(cells, minlength=votes.size).reshape(votes.shape)


def grow_tree(
    points: np.ndarray, codes: np.ndarray, n_classes: int, *, leaf: int = 1, **options: Any
) -> DecisionTreeClassifier:
    """One tree on float32 points, without the checks that cost more than a small tree does."""
    if len(codes) < 2 * n_classes:  # scikit-learn would warn that this looks like regression
        points, codes, leaf = np.tile(points, (2, 1)), np.tile(codes, 2), 2 * leaf
    with config_context(skip_parameter_validation=True):
        model = DecisionTreeClassifier(min_samples_leaf=leaf, **options)
        return model.fit(points, codes, check_input=False)


def fit_forest(
    points: np.ndarray,
    codes: np.ndarray,
    n_classes: int,
    *,
    n_trees: int,
    max_features: float | str = "sqrt",
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Forest:
    """Grow full trees on float32 points. With very many rows, each tree sees a sample of them."""

    def grow(seed: int) -> tuple[np.ndarray, ...]:
        own = np.random.RandomState(np.random.PCG64(seed))
        rows = own.permutation(len(codes))[:_MOST_ROWS_PER_TREE]
        seen = (points[rows], codes[rows], n_classes)
        model = grow_tree(*seen, splitter="random", max_features=max_features, random_state=own)
        tree = model.tree_
        children = np.column_stack([tree.children_left, tree.children_right])
        leaves = np.flatnonzero(tree.children_left < 0)
        children[leaves] = leaves[:, None]
        shares = tree.value[:, 0] + own.uniform(0, 1e-9, len(model.classes_))  # breaks ties fairly
        return (
            np.maximum(tree.feature, 0),
            tree.threshold,
            children,
            model.classes_[shares.argmax(1)],
        )

    seeds = rng.integers(2**63, size=n_trees).tolist()
    trees = map_threads(grow, seeds, n_jobs if points.size > 50_000 else 1)
    features, thresholds, children, winners = map(np.concatenate, zip(*trees, strict=True))
    sizes = [len(tree[0]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children += np.repeat(roots, sizes)[:, None]
    return Forest(
        n_classes,
        roots.astype(np.uint32),
        features.astype(np.uint32),
        thresholds.astype(np.float32),
        children.astype(np.uint32),
        winners.astype(np.uint32),
    )
