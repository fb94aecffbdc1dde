"""The accuracy suite: its data sets, label draws and supervised baseline.

Each set is cut to 4,000 random rows and loses its classes of under ten rows. A case is one set
at one label budget: the mean of five draws, scored on the rows without a label. Defaults were
tuned on the TUNING half only.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from fewlabel.datasets import hide_labels

SETS = [
    "adult", "australian", "bank_marketing", "bupa", "chapelle_bci", "chapelle_digit1",
    "chapelle_g241c", "chapelle_text", "covertype_15k", "dry_bean", "embeddings/ag_news_7600",
    "embeddings/banking77", "fashion_mnist", "mnist", "german", "heart_statlog", "hypothyroid",
    "ionosphere", "kr_vs_kp", "letter", "pendigits", "magic", "segment", "shuttle", "spambase",
    "steel_plates", "wdbc", "music_genre_crowd",
]  # fmt: skip
TUNING, HELD_OUT = SETS[::2], SETS[1::2]
MAX_ROWS, SMALLEST_CLASS, DRAWS = 4000, 10, 5


@dataclass
class DataSet:
    name: str
    X: pd.DataFrame | np.ndarray
    y: np.ndarray  # the classes as 0, 1, 2 and so on

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def budgets(self) -> tuple[int, int]:
        return max(20, 2 * self.n_classes), max(100, 6 * self.n_classes)

    @property
    def half(self) -> str:
        return "tuning" if self.name in TUNING else "held out"

    @property
    def is_uneven(self) -> bool:
        counts = np.bincount(self.y)
        return counts.max() >= 3 * counts.min()

    @cached_property
    def one_hot(self) -> np.ndarray:
        """Numbers as they are, categories one-hot, gaps filled with the median."""
        if isinstance(self.X, np.ndarray):
            return self.X.astype(np.float32)
        table = pd.get_dummies(self.X).astype(float)
        return table.fillna(table.median()).fillna(0).to_numpy()

    @cached_property
    def standardised(self) -> np.ndarray:
        return StandardScaler().fit_transform(self.one_hot)

    def draw(self, budget: int, seed: int, *, even: bool = False) -> np.ndarray:
        """Labels for `budget` rows and -1 for the rest; `even` takes as many of each class."""
        keep = budget
        if even:
            keep = min(budget // self.n_classes, int(np.bincount(self.y).min()) // 2)
        hidden = hide_labels(self.y, keep, per_class=even, random_state=seed)
        return np.where(pd.isna(hidden), -1, self.y)

    def baselines(self, labels: np.ndarray) -> dict[str, np.ndarray]:
        """Both supervised baselines' predictions for every row."""
        known, X = labels >= 0, self.standardised
        return {
            name: model.fit(X[known], labels[known]).predict(X)
            for name, model in baseline_models().items()
        }


def baseline_models() -> dict:
    return {
        "logistic": LogisticRegression(max_iter=1000),
        "forest": RandomForestClassifier(random_state=0),
    }


def read_whole(folder: Path, name: str) -> tuple[pd.DataFrame | np.ndarray, np.ndarray]:
    """Every row of a set, with its labels as stored."""
    if (table := folder / f"{name}.csv.gz").exists():
        frame = pd.read_csv(table)
        return frame.drop(columns="label"), frame["label"].to_numpy()
    with np.load(folder / f"{name}.npz") as arrays:
        return arrays["X"], arrays["y"]


def load(folder: Path, name: str, max_rows: int = MAX_ROWS) -> DataSet:
    X, y = read_whole(folder, name)
    rows = np.random.default_rng(0).permutation(len(y))[:max_rows]
    _, codes, counts = np.unique(y[rows], return_inverse=True, return_counts=True)
    rows = rows[counts[codes] >= SMALLEST_CLASS]
    X = X[rows] if isinstance(X, np.ndarray) else X.iloc[rows].reset_index(drop=True)
    return DataSet(name, X, np.unique(y[rows], return_inverse=True)[1])


def load_all(folder: Path, names: list[str] = SETS) -> Iterator[DataSet]:
    return (load(folder, name) for name in names)


def published_mnist_labels(folder: Path, y: np.ndarray, per_class: int) -> list[np.ndarray]:
    """The 100 label sets of Calder et al. (2020), with -1 for the other rows."""
    with np.load(folder / "graphlearning_mnist_splits.npz") as splits:
        chosen = splits[f"labeled_{10 * per_class}"]
    return [np.where(np.isin(np.arange(len(y)), rows), y.astype(int), -1) for rows in chosen]


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """The command line that every benchmark shares."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    return parser
