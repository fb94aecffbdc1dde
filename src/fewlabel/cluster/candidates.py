"""Questions from a whole table: workers draw doubtful rows, and the learner makes the batch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from fewlabel.active import ActiveLearner, margin
from fewlabel.active.history import GIVEN, PENDING
from fewlabel.cluster.partitions import Partitions

_KEY = "\0key"  # no table's column


def draw_candidates(
    table: Partitions,
    predict_proba: Callable[[pd.DataFrame], np.ndarray],
    size: int,
    *,
    exclude: np.ndarray,
    seed: int,
) -> pd.DataFrame:
    """`size` rows, drawn without replacement in proportion to the cube of their doubt.

    The very most doubtful rows of a huge table would all be hopelessly ambiguous, and alike.
    """
    work = partial(_with_keys, predict_proba, size, exclude, seed)
    return table.reduce(work, partial(_winners, size)).drop(columns=_KEY).sort_index()


def choose_among(
    X: Any, y: np.ndarray, pending: np.ndarray, model: Any, n: int, seed: int
) -> pd.DataFrame:
    """The `row` and `reason` of up to `n` varied questions among the rows that are None in `y`."""
    history = [{"row": row, "status": PENDING, "answer": None, "reason": GIVEN} for row in pending]
    learner = ActiveLearner(
        X, y, FrozenEstimator(model),
        audit_share=0, history=history, unlabeled=None, random_state=seed,
    )  # fmt: skip
    return learner.explain(learner.query(n))


def _with_keys(
    predict_proba: Any, size: int, exclude: np.ndarray, seed: int, chunk: pd.DataFrame
) -> pd.DataFrame:
    # An exponential race. Each row's luck follows from its position, whatever the partitioning.
    luck = np.random.Generator(np.random.PCG64(seed).advance(int(chunk.index[0])))
    keys = (margin(predict_proba(chunk)) ** 3 + 1e-12) / -np.log(luck.random(len(chunk)))
    keyed = pd.concat([chunk, pd.Series(keys, chunk.index, name=_KEY)], axis=1)
    return _winners(size, keyed[~chunk.index.isin(exclude)])


def _winners(size: int, keyed: pd.DataFrame) -> pd.DataFrame:
    return keyed.nlargest(size, _KEY)
