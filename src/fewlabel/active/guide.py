"""A quick stand-in for AutoClassifier, which steers queries between its fits."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from fewlabel.active.models import Predictor
from fewlabel.auto import Prepared
from fewlabel.graph.nodes import label_counts
from fewlabel.labels import UNLABELED
from fewlabel.methods.label_spreading import spread


def fit_guide(prepared: Prepared, codes: np.ndarray, n_jobs: int | None) -> Predictor:
    """The mean of label spreading on the graph and logistic regression on the points."""
    graph, points, known = prepared.graph, prepared.points, np.flatnonzero(codes != UNLABELED)
    counts = label_counts(graph, codes, codes.max() + 1)
    scores = spread(graph, counts / counts.sum(axis=0), 0.99, n_jobs)
    unit = points[known].std() or 1
    linear = LogisticRegression(max_iter=1000).fit(points[known] / unit, codes[known])

    def predict(rows: np.ndarray) -> np.ndarray:
        votes = np.maximum(scores[graph.node_of_row[rows]], 1e-12)
        votes /= votes.sum(axis=1, keepdims=True)
        return (votes + linear.predict_proba(points[rows] / unit)) / 2

    return predict
