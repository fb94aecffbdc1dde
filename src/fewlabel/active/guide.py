"""A quick stand-in for AutoClassifier, which steers queries between its fits."""

import numpy as np

from fewlabel.active.models import Predictor
from fewlabel.auto.forest import fit_forest
from fewlabel.auto.linear import fit_logistic
from fewlabel.auto.members import linear_sample
from fewlabel.graph import Graph
from fewlabel.graph.nodes import label_counts
from fewlabel.labels import Labels
from fewlabel.methods.label_spreading import spread
from fewlabel.probabilities import normalised, softmax
from fewlabel.scaling import sample_rows

_ALPHA = 0.99
_PENALTY = 0.03  # of the points' total variance
_TREES = 30


def fit_guide(
    graph: Graph, points: np.ndarray, labels: Labels, seed: int, n_jobs: int | None
) -> Predictor:
    """The plain mean of label spreading, logistic regression and a forest.

    Weighting them by held-out evidence costs several fits and asks no better questions: the rows
    on which such different models disagree are the ones that teach the blend which to trust.
    """
    rng, n_classes = np.random.default_rng(seed), len(labels.classes)
    counts = label_counts(graph, labels.codes, n_classes)
    counts /= labels.counts
    scores = spread(graph, counts, _ALPHA, n_jobs)
    sample = linear_sample(labels.codes, rng)
    known = points[sample], labels.codes[sample], n_classes
    linear = fit_logistic(*known, penalty=_PENALTY * (sample_rows(points).var(axis=0).sum() or 1))
    forest = fit_forest(*known, n_trees=_TREES, rng=rng, n_jobs=1)

    def predict(rows: np.ndarray) -> np.ndarray:
        nearby = normalised(np.maximum(scores[graph.node_of_row[rows]], 0))
        own = points[rows]
        return (normalised(nearby**2) + softmax(linear.scores(own)) + forest.proba(own, n_jobs)) / 3

    return predict
