"""AutoClassifier, the default estimator."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.utils import Tags

from fewlabel.auto.assessment import assess
from fewlabel.auto.forest import fit_forest
from fewlabel.auto.linear import fit_logistic
from fewlabel.auto.prepared import Prepared, prepare
from fewlabel.base import Seed, SemiSupervisedClassifier, make_rng
from fewlabel.graph.nodes import label_counts
from fewlabel.labels import UNLABELED, class_shares
from fewlabel.methods.poisson import poisson_scores, rank_classes
from fewlabel.model_selection import assign_folds


class AutoClassifier(SemiSupervisedClassifier):
    """The mean of a linear model, a forest and Poisson learning."""

    def __init__(
        self,
        *,
        class_prior: Any = None,
        text: str = "auto",
        unlabeled: Any = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.class_prior = class_prior
        self.text = text
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_rows(self, X: Any, *, reset: bool) -> Any:
        return X

    def _fit(self, X: Any, codes: np.ndarray, random_rows: Any = None) -> np.ndarray:
        if not isinstance(X, Prepared):
            X = prepare(X, text=self.text, random_state=self.random_state, n_jobs=self.n_jobs)
        self._prepared, self.encoder_ = X, X.encoder
        self.n_features_in_ = X.encoder.n_features_in_
        rng, n_classes, graph = make_rng(self.random_state), len(self.classes_), X.graph
        points, nodes = X.affinity.index.points, graph.node_of_row

        def members(known: np.ndarray, at: np.ndarray) -> list[np.ndarray]:
            rows = np.flatnonzero(known != UNLABELED)
            data = (points[nodes[rows]], known[rows], n_classes)
            counts = label_counts(graph, known, n_classes)
            scores = rank_classes(graph, counts, poisson_scores(graph, counts, self.n_jobs))
            return [
                fit_logistic(*data, penalty=0.1 * points[:2000].var(axis=0).sum() + 1e-9).proba(
                    points[at]
                ),
                fit_forest(*data, n_trees=30, rng=rng, n_jobs=1).proba(points[at], self.n_jobs),
                softmax(scores[at], axis=1),
            ]

        folds, labeled = assign_folds(codes, 3, rng), codes != UNLABELED
        held_out = np.full((3, len(codes), n_classes), np.nan)
        for fold in range(folds.max() + 1):
            held_out[:, folds == fold] = members(
                np.where(folds == fold, -1, codes), nodes[folds == fold]
            )
        self.held_out_proba_ = held_out[:, labeled].mean(axis=0)
        self.weights_ = dict.fromkeys(["logistic regression", "forest", "Poisson"], 1 / 3)
        chosen = labeled if random_rows is None else labeled & np.asarray(random_rows)
        predicted, supervised = (
            np.where(folds[chosen] < 0, -1, part[:, chosen].sum(axis=0).argmax(axis=1))
            for part in (held_out, held_out[:2])
        )
        shares = class_shares(self.class_prior, self.classes_, codes)
        self.assessment_ = assess(self.classes_, codes[chosen], predicted, supervised, shares)
        self._node_proba = np.mean(members(codes, np.arange(graph.n_nodes)), axis=0)
        return self._node_proba[nodes]

    def _predict_proba(self, X: Any) -> np.ndarray:
        ties = self._prepared.affinity.to_nodes(self.encoder_.transform(X), self.n_jobs)
        votes = ties @ self._node_proba
        return votes / votes.sum(axis=1, keepdims=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags
