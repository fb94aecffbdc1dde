"""Telling columns that share one unit (pixels, embeddings) from those that need scaling."""

from typing import Any

import numpy as np
from scipy import sparse

_SAMPLE_ROWS = 4096
_SIMILAR_RANGE = 5.0
_SIMILAR_SHARE = 0.85
_FEWEST_COMPONENTS = 8
_WIDE = 100
_MOSTLY_ZERO = 0.1


def sample_rows(X: Any, size: int = _SAMPLE_ROWS) -> Any:
    """At most `size` rows of a dense or CSR matrix, the same ones on every call."""
    if X.shape[0] <= size:
        return X
    return X[np.sort(np.random.default_rng(0).choice(X.shape[0], size, replace=False))]


def column_ranges(X: Any) -> np.ndarray:
    """The largest minus the smallest value of each column."""
    high, low = X.max(axis=0), X.min(axis=0)
    if sparse.issparse(X):
        high, low = high.toarray().ravel(), low.toarray().ravel()
    return high.astype(np.float64) - low


def column_deviations(X: Any) -> np.ndarray:
    """The standard deviation of each column."""
    if not sparse.issparse(X):
        return X.std(axis=0, dtype=np.float64)
    from sklearn.utils.sparsefuncs import mean_variance_axis

    return np.sqrt(mean_variance_axis(X.astype(np.float64), axis=0)[1])


def shares_one_unit(X: Any) -> bool:
    """Whether the columns of a finite dense or CSR matrix are best left on their own scale.

    They are when nearly all span a similar range, when they are principal components, or when the
    matrix is wide and mostly zero (word counts) and no column towers over the rest. Standardising
    such data would blow up its least important columns.
    """
    X = sample_rows(X)
    ranges = column_ranges(X)
    varying = ranges[ranges > 0]
    if not len(varying) or np.mean(varying * _SIMILAR_RANGE >= varying.max()) >= _SIMILAR_SHARE:
        return True
    if _are_components(column_deviations(X)):
        return True
    filled = X.count_nonzero() if sparse.issparse(X) else np.count_nonzero(X)
    if X.shape[1] < _WIDE or filled > _MOSTLY_ZERO * X.shape[0] * X.shape[1]:
        return False
    return bool(column_deviations(X).max() <= _SIMILAR_RANGE * np.median(varying))


def _are_components(deviations: np.ndarray) -> bool:
    """Spreads that fall gently from each column to the next, as no table's do by chance."""
    if len(deviations) < _FEWEST_COMPONENTS or not deviations.all():
        return False
    steps = deviations[1:] / deviations[:-1]
    return bool(steps.max() <= 1.1 and np.median(steps) >= 0.75)
