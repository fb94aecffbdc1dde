"""The time of one round (teach 20, query 20) on MNIST, beside a first fit and scikit-activeml.

The peers refit logistic regression on the pixels. Then a round on generated rows, to show how its
time grows with the pool.
"""

import warnings

import numpy as np
import suite
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import Clue, UncertaintySampling
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from timing import race

import fewlabel as fl
from fewlabel.datasets import hide_labels

BATCH, FIRST_LABELS = 20, 100


def our_rounds(X, truth, y, *, refit=False):
    """A function that plays the next round each time it is called."""
    learner = fl.ActiveLearner(X, y)
    rows = learner.query(BATCH)

    def play():
        nonlocal rows
        learner.teach(rows, truth[rows])
        rows = learner.query(BATCH)
        return learner.model if refit else None

    return play


def peer_rounds(X, truth, y, strategy):
    known, pixels = y.astype(float), X.astype(np.float32) / 255
    model = SklearnClassifier(LogisticRegression(max_iter=1000), classes=np.unique(truth))

    def play():
        rows = strategy.query(pixels, known, model, batch_size=BATCH)
        known[rows] = truth[rows]

    return play


def report_mnist(X, truth):
    y, margin = hide_labels(truth, FIRST_LABELS), UncertaintySampling(method="margin_sampling")
    times = race(
        {
            "AutoClassifier, first fit": lambda: fl.AutoClassifier().fit(X, y),
            "ActiveLearner, a round": our_rounds(X, truth, y),
            "ActiveLearner, a round and `model`": our_rounds(X, truth, y, refit=True),
            "scikit-activeml, margin": peer_rounds(X, truth, y, margin),
        }
    )
    times |= race({"scikit-activeml, Clue": peer_rounds(X, truth, y, Clue())}, repeats=1)
    first = times["AutoClassifier, first fit"][0]
    print(f"| {len(X):,} rows | Seconds | Share of a first fit |\n|---|--:|--:|")
    for name, (seconds, _) in times.items():
        print(f"| {name} | {seconds:.2f} | {seconds / first:.2f} |")


def report_growth(sizes):
    print("\n| Rows of 20 columns | Seconds for a round |\n|--:|--:|")
    for size in sizes:
        X, truth = make_blobs(size, 20, centers=5, cluster_std=6, random_state=0)
        play = our_rounds(X.astype(np.float32), truth, hide_labels(truth, FIRST_LABELS))
        print(f"| {size:,} | {race({'round': play})['round'][0]:.2f} |")


def main():
    parser = suite.argument_parser(__doc__)
    parser.add_argument("--rows", type=int, default=70_000, help="how many rows of MNIST")
    parser.add_argument("--sizes", type=int, nargs="*", default=[100_000, 1_000_000])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    X, truth = suite.read_whole(options.data, "mnist")
    report_mnist(X[: options.rows], truth[: options.rows].astype(int))
    report_growth(options.sizes)


if __name__ == "__main__":
    main()
