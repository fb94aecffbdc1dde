"""Folds and scores that respect gaps: unlabelled rows always train, and are never scored."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pickle import PicklingError
from typing import Any

import joblib
import numpy as np
import pandas as pd
from joblib.parallel import ThreadingBackend, get_active_backend
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, log_loss, roc_auc_score
from sklearn.model_selection import BaseCrossValidator, GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import check_consistent_length, check_scalar

from fewlabel.base import Seed, SemiSupervisedClassifier, make_rng
from fewlabel.labels import UNLABELED, Labels, read_labels
from fewlabel.messages import check_choice, progress_shown, progress_to, report
from fewlabel.rows import count_rows, take_rows
from fewlabel.threads import serial_blas, thread_count

__all__ = ["LabeledKFold", "assign_folds", "compare", "labeled_scorer", "learning_curve"]

NEVER_HELD_OUT = -1
_ROWS_WORTH_THREADS = 2000  # smaller fits spend their time in Python, which threads cannot share
_SEARCHES = (GridSearchCV, RandomizedSearchCV)


def assign_folds(codes: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Deal each class's labelled rows over the folds, so that every training set has every class.

    Parameters
    ----------
    codes : ndarray of shape (n_rows,)
        Class codes from 0, with -1 for unlabelled rows.
    n_folds : int
        At least 2. With fewer rows to hold out than folds, the last folds stay empty.
    rng : Generator
        Shuffles the rows within each class.

    Returns
    -------
    ndarray of shape (n_rows,)
        Each row's fold, or -1 if it is never held out: it is unlabelled, or its class's only label.

    Examples
    --------
    >>> folds = assign_folds(np.array([0, 0, 1, -1]), 2, np.random.default_rng(0))
    >>> sorted(folds[:2].tolist()), folds[2:].tolist()
    ([0, 1], [-1, -1])
    """
    check_scalar(n_folds, "n_folds", Integral, min_val=2)
    rows = _shuffle_by_class(codes, rng)
    rows = rows[np.bincount(codes[rows])[codes[rows]] > 1]
    folds = np.full(len(codes), NEVER_HELD_OUT)
    folds[rows] = np.arange(len(rows)) % n_folds
    return folds


def draw_subset(codes: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """The positions of `size` labelled rows, in the classes' proportions and with every class."""
    rows = _shuffle_by_class(codes, rng)
    classes, starts, counts = np.unique(codes[rows], return_index=True, return_counts=True)
    rank = np.arange(len(rows)) - np.repeat(starts, counts)
    turn = np.where(rank == 0, 0, (rank + rng.random(len(rows))) / np.repeat(counts, counts))
    return np.sort(rows[np.argsort(turn, kind="stable")[: max(size, len(classes))]])


def _shuffle_by_class(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    rows = rng.permutation(np.flatnonzero(codes != UNLABELED))
    return rows[np.argsort(codes[rows], kind="stable")]


class LabeledKFold(BaseCrossValidator):
    """Stratified folds of the labelled rows. Unlabelled rows are in every training set.

    Parameters
    ----------
    n_splits : int
        The most folds to make. There are fewer when a fold would otherwise hold only one class.
    unlabeled : object
        The value in `y` that means "no label", beside blanks.
    random_state : int, Generator or None
        Seeds the shuffle.

    Examples
    --------
    >>> y = ["a", "a", "b", "b", None, None]
    >>> [(len(train), len(test)) for train, test in LabeledKFold().split(np.eye(6), y)]
    [(4, 2), (4, 2)]
    """

    def __init__(
        self, n_splits: int = 5, *, unlabeled: Any = "auto", random_state: Seed = 0
    ) -> None:
        self.n_splits = n_splits
        self.unlabeled = unlabeled
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds that `split` makes of `y`."""
        if y is None:
            return self.n_splits
        return _count_folds(read_labels(y, self.unlabeled), self.n_splits)

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions of each fold's training rows and held-out rows."""
        if groups is not None:
            raise ValueError("LabeledKFold does not keep groups together. Leave `groups` out.")
        labels = read_labels(y, self.unlabeled)
        for held_out in _held_out_masks(X, labels, self.n_splits, make_rng(self.random_state)):
            yield np.flatnonzero(~held_out), np.flatnonzero(held_out)


def _count_folds(labels: Labels, n_splits: int) -> int:
    check_scalar(n_splits, "n_splits", Integral, min_val=2)
    labels.require_two_classes()
    second, largest = np.sort(labels.counts)[-2:]
    if largest < 2:
        raise ValueError(
            "Every class has only one label, so none can be held out. Label more rows."
        )
    return int(min(n_splits, second if second > 1 else largest))


def _held_out_masks(
    X: Any, labels: Labels, n_splits: int, rng: np.random.Generator
) -> list[np.ndarray]:
    check_consistent_length(range(count_rows(X)), labels.codes)
    n_folds = _count_folds(labels, n_splits)
    folds = assign_folds(labels.codes, n_folds, rng)
    return [folds == fold for fold in range(n_folds)]


def labeled_scorer(scoring: str | Callable = "accuracy") -> Callable[..., float]:
    """A scorer for `scoring=` that looks only at rows with a label.

    Parameters
    ----------
    scoring : str or callable
        Any scikit-learn scorer or its name. "neg_log_loss" and "roc_auc" (the mean of each class
        against the rest) also work on a fold that lacks some of the classes.

    Examples
    --------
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


def compare(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    n_splits: int = 5,
    unlabeled: Any = "auto",
    random_state: Seed = 0,
    n_jobs: int | None = -1,
    verbose: bool = False,
) -> pd.DataFrame:
    """Cross-validate methods and their supervised baselines on the same folds.

    A held-out row loses its label but stays among the unlabelled rows, so the figures estimate
    how well each method labels the rest of `X`. A method's baseline is its own model without
    unlabelled rows, or logistic regression if it has none.

    Parameters
    ----------
    estimators : dict of str to estimator
        The methods by name: ours, scikit-learn's semi-supervised ones, Pipelines that end in
        either, or ordinary classifiers, which get only the labelled rows.
    X : array, sparse matrix, DataFrame or list of shape (n_rows, ...)
        The rows.
    y : array-like of shape (n_rows,)
        Their labels, with gaps.
    n_splits, unlabeled, random_state
        As in `LabeledKFold`.
    n_jobs : int or None
        Folds fitted at once, through joblib.
    verbose : bool
        Name each method as it starts.

    Returns
    -------
    DataFrame
        One row per method, in the order given: `method`, `accuracy`, `balanced_accuracy`,
        `baseline` (its name), `baseline_accuracy`, `gain`, `gain_error` (the standard error of
        the gain over held-out rows), `n_scored` and `seconds` (per fit).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fewlabel import SelfTrainingClassifier
    >>> from fewlabel.datasets import hide_labels
    >>> X, y = load_iris(return_X_y=True)
    >>> table = compare({"self-training": SelfTrainingClassifier()}, X, hide_labels(y, 15))
    >>> table[["method", "baseline", "n_scored"]].values.tolist()
    [['self-training', 'LogisticRegression', 15]]
    """
    labels = read_labels(y, unlabeled)
    masks = _held_out_masks(X, labels, n_splits, make_rng(random_state))
    folds = [_Fold(np.where(mask, UNLABELED, labels.codes), np.flatnonzero(mask)) for mask in masks]
    with progress_shown(verbose):
        return _compare_on(folds, estimators, X, labels, n_jobs)


def learning_curve(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    vary: str = "labeled",
    sizes: Sequence[int] | None = None,
    n_splits: int = 5,
    unlabeled: Any = "auto",
    random_state: Seed = 0,
    n_jobs: int | None = -1,
    verbose: bool = False,
) -> pd.DataFrame:
    """`compare` at several numbers of labelled or unlabelled rows, scored on the same rows.

    Parameters
    ----------
    estimators, X, y, n_splits, unlabeled, random_state, n_jobs, verbose
        As in `compare`.
    vary : {"labeled", "unlabeled"}
        Keep only some of each fold's training labels (the other rows become unlabelled), or only
        some of the unlabelled rows (beside the held-out ones).
    sizes : sequence of int, optional
        How many to keep. By default five sizes, evenly spaced on a log scale up to all there are.

    Returns
    -------
    DataFrame
        One row per size and method: `n_labeled` or `n_unlabeled`, then the columns of `compare`.
    """
    check_choice("vary", vary, ("labeled", "unlabeled"))
    labels, rng = read_labels(y, unlabeled), make_rng(random_state)
    masks = _held_out_masks(X, labels, n_splits, rng)
    least, most, shrink = 0, int((~labels.labeled).sum()), _with_fewer_unlabeled
    if vary == "labeled":
        least, shrink = len(labels.classes), _with_fewer_labels
        most = min(int((labels.labeled & ~mask).sum()) for mask in masks)
    if sizes is None:
        sizes = np.unique(np.geomspace(max(least, most / 100, 1), max(most, 1), 5).round()).tolist()
    if not len(sizes) or min(sizes) < least or max(sizes) > most:
        raise ValueError(f"sizes must lie between {least} and {most:,}, the {vary} rows at hand.")
    seeds = rng.integers(2**31, size=len(masks))  # one a fold, so that larger sizes add to smaller
    tables = {}
    with progress_shown(verbose):
        for size in map(int, sizes):
            report(f"With {size:,} {vary} rows")
            folds = [
                shrink(labels.codes, mask, size, make_rng(seed))
                for mask, seed in zip(masks, seeds, strict=True)
            ]
            tables[size] = _compare_on(folds, estimators, X, labels, n_jobs)
    return pd.concat(tables, names=[f"n_{vary}"]).reset_index(level=0).reset_index(drop=True)


@dataclass(frozen=True)
class _Fold:
    codes: np.ndarray  # what the method may see, for every row of X
    held_out: np.ndarray
    rows: np.ndarray | None = None  # the sorted rows that take part, if not all


def _with_fewer_labels(
    codes: np.ndarray, held_out: np.ndarray, size: int, rng: np.random.Generator
) -> _Fold:
    kept = draw_subset(np.where(held_out, UNLABELED, codes), size, rng)
    visible = np.full_like(codes, UNLABELED)
    visible[kept] = codes[kept]
    return _Fold(visible, np.flatnonzero(held_out))


def _with_fewer_unlabeled(
    codes: np.ndarray, held_out: np.ndarray, size: int, rng: np.random.Generator
) -> _Fold:
    dropped = rng.permutation(np.flatnonzero(codes == UNLABELED))[size:]
    rows = np.setdiff1d(np.arange(len(codes)), dropped)
    return _Fold(np.where(held_out, UNLABELED, codes), np.flatnonzero(held_out), rows)


def _compare_on(
    folds: list[_Fold], estimators: Mapping[str, Any], X: Any, labels: Labels, n_jobs: int | None
) -> pd.DataFrame:
    if not isinstance(estimators, Mapping) or not estimators:
        raise ValueError("Pass the estimators as a dict from name to estimator, with at least one.")
    truth = labels.codes[np.concatenate([fold.held_out for fold in folds])]
    done: dict[tuple, tuple[np.ndarray, float]] = {}  # methods often share a baseline

    def run(estimator: Any, labels_only: bool) -> tuple[np.ndarray, float]:
        if (key := (_fingerprint(estimator), labels_only)) not in done:
            work = partial(_predict_held_out, estimator, X, labels.classes, labels_only)
            results = map_fits(work, folds, [estimator], count_rows(X), n_jobs)
            predicted, seconds = zip(*results, strict=True)
            done[key] = np.concatenate(predicted) == truth, float(np.mean(seconds))
        return done[key]

    records = []
    for name, estimator in estimators.items():
        report(f"Cross-validating {name}")
        baseline = _baseline_of(estimator, X)
        right, seconds = run(estimator, labels_only=False)
        baseline_right, _ = run(baseline, labels_only=True)
        gains = right.astype(float) - baseline_right
        records.append(
            {
                "method": name,
                "accuracy": right.mean(),
                "balanced_accuracy": pd.Series(right).groupby(truth).mean().mean(),
                "baseline": _baseline_name(final_step(baseline)),
                "baseline_accuracy": baseline_right.mean(),
                "gain": gains.mean(),
                "gain_error": gains.std(ddof=1) / np.sqrt(len(gains)),
                "n_scored": len(truth),
                "seconds": seconds,
            }
        )
    return pd.DataFrame(records)


def _fingerprint(estimator: Any) -> object:
    try:
        return joblib.hash(estimator)
    except PicklingError:  # it holds a lambda, so it is not recognised again
        return object()


def _baseline_name(model: Any) -> str:
    is_ours = isinstance(model, SemiSupervisedClassifier)
    return type(model).__name__ + (" on the labels alone" if is_ours else "")


def _predict_held_out(
    estimator: Any, X: Any, classes: np.ndarray, labels_only: bool, fold: _Fold
) -> tuple[np.ndarray, float]:
    """The codes that a fresh copy of `estimator` gives the held-out rows, and its time."""
    model, codes, held_out = clone(estimator, safe=False), fold.codes, fold.held_out
    last, start = final_step(model), time.perf_counter()
    if isinstance(last, DummyClassifier):  # the baseline of a graph, which has no rows to take
        X = codes
    if fold.rows is not None:
        X, codes = _shrink(X, fold.rows, last), codes[fold.rows]
        held_out = np.searchsorted(fold.rows, held_out)
    if is_ours := isinstance(last, SemiSupervisedClassifier):
        last.set_params(unlabeled=None)
    with progress_to(None):
        if is_ours and not labels_only:
            model.fit(X, np.where(codes == UNLABELED, None, classes[codes].astype(object)))
            predicted = final_step(model).label_distributions_[held_out].argmax(axis=1)
        elif type(last).__module__.startswith("sklearn.semi_supervised"):
            predicted = model.fit(X, codes).predict(take_rows(X, held_out))
        else:
            known = np.flatnonzero(codes != UNLABELED)
            model.fit(take_rows(X, known), classes[codes[known]])
            predicted = np.searchsorted(classes, model.predict(take_rows(X, held_out)))
    return predicted, time.perf_counter() - start


def _shrink(X: Any, rows: np.ndarray, model: Any) -> Any:
    from fewlabel.graph import Graph

    if isinstance(X, Graph):
        raise ValueError("A ready Graph cannot lose rows. Pass the features instead.")
    X = take_rows(X, rows)
    return X[:, rows] if getattr(model, "kernel", None) == "precomputed" else X


def final_step(estimator: Any) -> Any:
    """The classifier inside any Pipelines and searches."""
    if isinstance(estimator, Pipeline):
        return final_step(estimator[-1])
    if isinstance(estimator, _SEARCHES):
        return final_step(getattr(estimator, "best_estimator_", estimator.estimator))
    return estimator


def _baseline_of(estimator: Any, X: Any) -> Any:
    if isinstance(estimator, Pipeline):
        *steps, (name, last) = estimator.steps
        return Pipeline([*steps, (name, _baseline_of(last, X))])
    if isinstance(estimator, _SEARCHES):
        return _baseline_of(estimator.estimator, X)
    if hasattr(estimator, "supervised_baseline"):
        return estimator.supervised_baseline()
    from fewlabel.features import TableEncoder
    from fewlabel.graph import Graph

    kernel = getattr(estimator, "kernel", None)
    if isinstance(X, Graph) or kernel == "precomputed" or callable(kernel):
        return DummyClassifier()
    return make_pipeline(TableEncoder(), LogisticRegression(max_iter=1000))


def map_fits(
    work: Callable[[Any], Any], items: Iterable[Any], models: list, n_rows: int, n_jobs: int | None
) -> list:
    """`[work(item) for item in items]` through joblib, where each call fits or runs `models`.

    A backend set with `joblib.parallel_config`, such as Dask, is always used. Otherwise small
    jobs stay on this thread and large ones go to threads, or to processes where threads would
    share one random state.
    """
    items, n_workers, prefer = list(items), thread_count(n_jobs), "threads"
    if isinstance(get_active_backend(prefer=prefer)[0], ThreadingBackend):
        if n_rows < _ROWS_WORTH_THREADS or n_workers == 1:
            return [_with_serial_blas(work, item) for item in items]
        if any(_has_global_seed(model) for model in models):
            prefer = "processes"
        elif len(items) == n_workers + 1:  # the last would otherwise run alone, beside idle cores
            n_jobs = len(items)
    parallel = joblib.Parallel(n_jobs=n_jobs, prefer=prefer)
    return parallel(joblib.delayed(_with_serial_blas)(work, item) for item in items)


def _with_serial_blas(work: Callable[[Any], Any], item: Any) -> Any:
    with serial_blas():
        return work(item)


def _has_global_seed(model: Any) -> bool:
    """liblinear and libsvm's probabilities draw from one generator per process."""
    settings = model.get_params() if hasattr(model, "get_params") else {}
    return any(
        isinstance(part, LinearSVC)
        or getattr(part, "solver", None) == "liblinear"
        or getattr(part, "probability", None) is True
        for part in (model, *settings.values())
    )
