"""Running many fits of other people's estimators, through joblib."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import joblib
from joblib.parallel import ThreadingBackend, get_active_backend
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

from fewlabel.threads import serial_blas, thread_count

_ROWS_WORTH_THREADS = 2000  # smaller fits spend their time in Python, which threads cannot share
SEARCHES = (GridSearchCV, RandomizedSearchCV)


def final_step(estimator: Any) -> Any:
    """The classifier inside any Pipelines and searches."""
    if isinstance(estimator, Pipeline):
        return final_step(estimator[-1])
    if isinstance(estimator, SEARCHES):
        return final_step(getattr(estimator, "best_estimator_", estimator.estimator))
    return estimator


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
    else:
        work = partial(_on_this_worker, work)
    parallel = joblib.Parallel(n_jobs=n_jobs, prefer=prefer)
    return parallel(joblib.delayed(_with_serial_blas)(work, item) for item in items)


def _on_this_worker(work: Callable[[Any], Any], item: Any) -> Any:
    """Keep any joblib calls inside `work` local: tasks that wait for tasks can deadlock Dask."""
    with joblib.parallel_config(backend="threading"):
        return work(item)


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
