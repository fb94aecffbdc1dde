"""Accuracy after active learning from no labels, beside scikit-activeml.

Answers come in batches of 20, and our audit rows count among them. On the suite, every contender
is scored on the same random 30% of the rows, which none may ask for: scoring on the rest of the
pool would reward a strategy for merely removing hard rows. On the image sets, those rows are the
10,000 test images.
"""

import warnings
from itertools import product
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import suite
from timing import print_frame

from fewlabel.active import ActiveLearner
from fewlabel.auto import prepare

BATCH, BUDGET, TEST_SHARE, MOST_CLASSES = 20, 100, 0.3, 10
MODEL_FREE = ["TypiClust"]
PEERS = ["margin", "Badge", "Clue", *MODEL_FREE]
IMAGE_TARGETS = {"mnist": (100, 96.5), "fashion_mnist": (460, 82.5)}


def draw_test_rows(n_rows: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).random(n_rows) < TEST_SHARE


def run_ours(prepared, y: np.ndarray, tested: np.ndarray, budget: int, seed: int) -> dict:
    learner = ActiveLearner(prepared, random_state=seed)
    learner.skip(np.flatnonzero(tested))
    for _ in range(budget // BATCH):
        rows = learner.query(BATCH)
        learner.teach(rows, y[rows])
    right = learner.model.transduction_ == y
    left = np.ones(len(y), bool)
    left[learner.history.query("status == 'answered'")["row"]] = False
    low, high = learner.assessment.accuracy_interval
    return {
        "ours": right[tested].mean(),
        "holds": float(low <= right[left].mean() <= high),
        "error": learner.assessment.accuracy - right[left].mean(),
        "width": high - low,
    }


def peer_order(X: np.ndarray, y: np.ndarray, peer: str, model: str, budget: int, seed: int):
    """The rows in the order in which a scikit-activeml strategy asks for them."""
    from skactiveml import pool
    from skactiveml.classifier import SklearnClassifier

    if peer == "margin":
        strategy = pool.UncertaintySampling(method="margin_sampling", random_state=seed)
    else:
        strategy = getattr(pool, peer)(random_state=seed)
    base, classes = suite.baseline_models()[model], np.unique(y)
    models = (
        [] if peer in MODEL_FREE else [SklearnClassifier(base, classes=classes, random_state=0)]
    )
    known, order = np.full(len(y), np.nan), []
    while len(order) < min(budget, len(y)):
        rows = strategy.query(X, known, *models, batch_size=min(BATCH, len(y) - len(order)))
        known[rows] = y[rows]
        order.extend(rows)
    return np.array(order)


def run_peer(folder: Path, name: str, peer: str, seed: int) -> dict:
    data = suite.load(folder, name)
    tested = draw_test_rows(len(data.y), seed)
    X, y = data.standardised[~tested], data.y[~tested]
    budgets = (BUDGET, 2 * BUDGET) if peer == "margin" else (BUDGET,)
    scores, order = {}, None
    for model_name, model in suite.baseline_models().items():
        if order is None or peer not in MODEL_FREE:
            order = peer_order(X, y, peer, model_name, budgets[-1], seed)
        for budget in budgets:
            rows = order[:budget]
            if len(set(y[rows])) < 2:
                right = data.y[tested] == y[rows[0]]
            else:
                predicted = model.fit(X[rows], y[rows]).predict(data.standardised[tested])
                right = data.y[tested] == predicted
            scores[f"{peer} {budget}", model_name] = right.mean()
    return scores


def measure_set(folder: Path, data: suite.DataSet, n_seeds: int, peer_runner) -> dict:
    prepared, peers = prepare(data.X), {}
    ours = pd.DataFrame(
        run_ours(prepared, data.y, draw_test_rows(len(data.y), seed), BUDGET, seed)
        for seed in range(n_seeds)
    )
    for peer, seed in product(PEERS, range(n_seeds)):
        for key, accuracy in peer_runner(folder, data.name, peer, seed).items():
            peers[key] = peers.get(key, 0) + accuracy / n_seeds
    on_better_model = pd.Series(peers).groupby(level=0, sort=False).max()
    return {"set": data.name, "half": data.half, **ours.mean() * 100, **on_better_model * 100}


def report_suite(folder: Path, n_seeds: int, peer_runner) -> None:
    sets = (data for data in suite.load_all(folder) if data.n_classes <= MOST_CLASSES)
    table = pd.DataFrame(measure_set(folder, data, n_seeds, peer_runner) for data in sets)
    table["best at 100"] = table[[f"{peer} {BUDGET}" for peer in PEERS]].max(axis=1)
    means = table.groupby("half").mean(numeric_only=True)
    means.loc["all"] = table.mean(numeric_only=True)
    print("`holds` is how often the 95% interval holds the accuracy on the rows without a label;")
    print("`error` is the estimate minus that accuracy, and `width` that of the interval.\n")
    print_frame(pd.concat([table.set_index("set").drop(columns="half"), means]))


def report_images(folder: Path, n_seeds: int) -> None:
    print("| Set | Labels | Accuracy on the test images | Range | Target |\n|---|---|---|---|---|")
    for name, (budget, target) in IMAGE_TARGETS.items():
        X, y = suite.read_whole(folder, name)
        prepared, tested = prepare(X), np.arange(len(y)) >= 60_000
        runs = [
            100 * run_ours(prepared, y, tested, budget, seed)["ours"] for seed in range(n_seeds)
        ]
        spread = f"{min(runs):.1f} to {max(runs):.1f}"
        print(f"| {name} | {budget} | {np.mean(runs):.1f} | {spread} | {target} |")


def main() -> None:
    parser = suite.argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--only", choices=["suite", "images"])
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' results")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.only != "images":
        peer_runner = joblib.Memory(options.cache, verbose=0).cache(run_peer)
        report_suite(options.data, options.seeds, peer_runner)
    if options.only != "suite":
        report_images(options.data, options.seeds)


if __name__ == "__main__":
    main()
