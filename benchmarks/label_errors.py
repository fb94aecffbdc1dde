"""Finding wrong labels: fewlabel against cleanlab on a forest and on logistic regression.

cleanlab gets 5-fold probabilities and its default filter. In each case it is credited with the
better of its two models, chosen with hindsight, and with the time of that model alone. Times are
CPU seconds.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import suite
from joblib import Memory
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from timing import print_frame

import fewlabel as fl

FLIPPED = 0.2


def flip(data: suite.DataSet, noise: str) -> np.ndarray:
    """Move a fifth of the labels to a random other class, or to the class with the nearest mean."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(data.y))[: round(FLIPPED * len(data.y)) * (noise != "clean")]
    labels = data.y.copy()
    if noise == "similar":
        means = [data.standardised[data.y == code].mean(axis=0) for code in range(data.n_classes)]
        labels[rows] = cdist(means, means).argsort(axis=1)[:, 1][labels[rows]]
    else:
        labels[rows] = (labels[rows] + rng.integers(1, data.n_classes, len(rows))) % data.n_classes
    return labels


def cases(folder: Path, names: list[str], max_rows: int):
    """The kind of noise, the data with its true labels, and the labels as given."""
    for name in names:
        data = suite.load(folder, name, max_rows)
        for noise in ["random", "clean", *["similar"] * (data.n_classes > 2)]:
            yield noise, data, flip(data, noise)
    with np.load(folder / "music_genre_crowd.npz") as crowd:
        rows = crowd["train_idx"]
        for vote in "majority", "single":
            data = suite.DataSet(f"crowd, {vote}", crowd["X"][rows], crowd["y"][rows])
            yield "crowd", data, crowd[f"y_{vote}"][rows]


def run_cleanlab(X: np.ndarray, labels: np.ndarray, model: str) -> tuple[np.ndarray, float]:
    from cleanlab.filter import find_label_issues

    start = time.process_time()
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    estimator = suite.baseline_models()[model]
    proba = cross_val_predict(estimator, X, labels, cv=folds, method="predict_proba")
    return find_label_issues(labels, proba, n_jobs=1), time.process_time() - start


def run_fewlabel(X, labels: np.ndarray) -> tuple[np.ndarray, float]:
    start = time.process_time()
    return fl.find_label_errors(X, labels).flagged, time.process_time() - start


def measure(data: suite.DataSet, labels: np.ndarray, flagged: np.ndarray, seconds: float) -> dict:
    smallest = data.y == np.bincount(data.y).argmin()
    return {
        "F1": f1_score(labels != data.y, flagged, zero_division=0),
        "flagged": flagged.mean(),
        "flagged in the smallest class": flagged[smallest].mean(),
        "seconds": seconds,
    }


def best_of_cleanlab(data: suite.DataSet, labels: np.ndarray, memory: Memory) -> dict:
    run = memory.cache(run_cleanlab)
    results = [
        measure(data, labels, *run(data.standardised, labels, model))
        for model in suite.baseline_models()
    ]
    return max(results, key=lambda result: (result["F1"], -result["flagged"]))


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}")
    print_frame(table)


def side_by_side(results: pd.DataFrame, rows: list[str], figures: list[str]) -> pd.DataFrame:
    table = results.pivot_table(figures, rows, "tool", sort=False)
    return table.set_axis([f"{tool}: {figure}" for figure, tool in table.columns], axis=1)


def compare(folder: Path, names: list[str], max_rows: int, memory: Memory) -> None:
    records = []
    for noise, data, labels in cases(folder, names, max_rows):
        case = {"noise": noise, "set": data.name, "half": data.half}
        ours = measure(data, labels, *run_fewlabel(data.X, labels))
        records.append({**case, "tool": "fewlabel", **ours})
        records.append({**case, "tool": "cleanlab", **best_of_cleanlab(data, labels, memory)})
    results = pd.DataFrame(records)
    halves = pd.concat([results, results.assign(half="all")]).sort_values("half", kind="stable")
    noisy = halves[halves["noise"].isin(["random", "similar"])]
    means = side_by_side(noisy, ["noise", "half"], ["F1", "seconds"])
    means["ratio of 1 - F1"] = (1 - means["fewlabel: F1"]) / (1 - means["cleanlab: F1"])
    show("A fifth of the labels flipped", means.sort_index())
    crowd, clean = results[results["noise"] == "crowd"], halves[halves["noise"] == "clean"]
    show("Real crowd errors", side_by_side(crowd, ["set"], ["F1"]))
    shares = ["flagged", "flagged in the smallest class"]
    show("Clean labels", side_by_side(clean, ["half"], shares))
    random = results[results["noise"] == "random"]
    show("Random flips by set", side_by_side(random, ["set"], ["F1", "seconds"]))


def scale(n_rows: int) -> None:
    """Time a tenth of `n_rows` and all of them, after a run that loads the compiled code."""
    results = {}
    for size in 20_000, n_rows // 10, n_rows:
        X, y = make_blobs(size, n_features=20, centers=10, cluster_std=5, random_state=0)
        data = suite.DataSet("blobs", X, y)
        labels = flip(data, "random")
        results[f"{size:,} rows"] = measure(data, labels, *run_fewlabel(X, labels))
    show("Growth", pd.DataFrame(results).T[["F1", "seconds"]].tail(2))


if __name__ == "__main__":
    parser = suite.argument_parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=suite.SETS)
    parser.add_argument("--rows", type=int, default=2000, help="the most rows of each set")
    parser.add_argument("--cache", type=Path, help="a folder that keeps cleanlab's results")
    parser.add_argument("--scale", type=int, help="instead, time this many rows and a tenth")
    options = parser.parse_args()
    if options.scale:
        scale(options.scale)
    else:
        compare(options.data, options.sets, options.rows, Memory(options.cache, verbose=0))
