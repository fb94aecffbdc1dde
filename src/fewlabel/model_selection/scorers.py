"""Scorers that look only at rows with a label."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, log_loss, roc_auc_score

from fewlabel.labels import read_labels
from fewlabel.model_selection.fits import final_step
from fewlabel.rows import take_rows


def labeled_scorer(scoring: str | Callable = "accuracy") -> Callable[..., float]:
    """A scorer for `scoring=` that looks only at rows with a label.

    Parameters
    ----------
    scoring : str or callable
        Any scikit-learn scorer or its name. "neg_log_loss" and "roc_auc" (the mean of each class
        against the rest) also work on a fold that lacks some of the classes.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[0], [1], [5], [6]], ["low", None, None, "high"]
    >>> model = LogisticRegression().fit([[0], [6]], ["low", "high"])
    >>> labeled_scorer("f1_macro")(model, X, y)
    1.0
    """
    own = {"neg_log_loss": _neg_log_loss, "roc_auc": _mean_auc, "roc_auc_ovr": _mean_auc}
    scorer = own[scoring] if isinstance(scoring, str) and scoring in own else get_scorer(scoring)
    return partial(_score_labeled, scorer)


def _score_labeled(scorer: Callable, estimator: Any, X: Any, y: Any) -> float:
    # A fold is too small to tell what -1 means, so the fitted model's reading is reused.
    is_class = any(str(name) in ("-1", "-1.0") for name in estimator.classes_)
    marker = getattr(final_step(estimator), "unlabeled_", None if is_class else -1)
    labels = read_labels(y, marker)
    rows = np.flatnonzero(labels.labeled)
    if not len(rows):
        raise ValueError("This fold has no labelled row to score. Pass cv=LabeledKFold().")
    return float(scorer(estimator, take_rows(X, rows), labels.classes[labels.codes[rows]]))


def _neg_log_loss(estimator: Any, X: Any, y: np.ndarray) -> float:
    return -log_loss(y, estimator.predict_proba(X), labels=estimator.classes_)


def _mean_auc(estimator: Any, X: Any, y: np.ndarray) -> float:
    proba = estimator.predict_proba(X)
    present = [(code, name) for code, name in enumerate(estimator.classes_) if name in y]
    return float(np.mean([roc_auc_score(y == name, proba[:, code]) for code, name in present]))
