"""Counting, slicing and joining rows by position, whatever holds them."""

from typing import Any

import numpy as np
from scipy import sparse


def is_frame(X: Any) -> bool:
    """Whether `X` is a pandas DataFrame or Series, without importing pandas."""
    return hasattr(X, "iloc")


def is_dask(X: Any) -> bool:
    """Whether `X` is a Dask collection, without importing Dask."""
    return hasattr(type(X), "__dask_graph__")


def require_in_memory(*inputs: Any) -> None:
    """Refuse a Dask collection, which NumPy and pandas would quietly load whole."""
    if any(map(is_dask, inputs)):
        raise ValueError(
            "This would load a whole Dask collection onto one machine. Pass a Dask DataFrame to "
            "fewlabel.cluster.fit, .predict or .sample, or to Project.create. If it fits in "
            "memory, call its .compute() first."
        )


def count_rows(X: Any) -> int:
    """The number of rows in an array, sparse matrix, DataFrame or list."""
    require_in_memory(X)
    if hasattr(X, "shape"):
        return int(X.shape[0])
    return len(X) if hasattr(X, "__len__") else len(np.asarray(X))


def take_rows(X: Any, positions: np.ndarray) -> Any:
    """The rows at integer `positions`, in the same kind of container."""
    if is_frame(X):
        return X.iloc[positions]
    if sparse.issparse(X):
        return X.tocsr()[positions]
    if isinstance(X, list | tuple):
        return [X[position] for position in positions]
    return np.asarray(X)[positions]


def stack_rows(top: Any, bottom: Any) -> Any:
    """The rows of `top`, then those of `bottom`. DataFrame columns are matched by name."""
    if is_frame(top) and is_frame(bottom):
        import pandas as pd

        if top.ndim == 2 and (odd := set(top.columns) ^ set(bottom.columns)):
            raise ValueError(
                f"X and X_unlabeled need the same columns; only one has {sorted(map(str, odd))}."
            )
        return pd.concat([top, bottom], ignore_index=True)
    if is_frame(top) or is_frame(bottom):
        raise ValueError("Pass X and X_unlabeled both as DataFrames, or neither.")
    if sparse.issparse(top) or sparse.issparse(bottom):
        return sparse.vstack([sparse.csr_array(top), sparse.csr_array(bottom)], format="csr")
    if isinstance(top, list | tuple):
        return [*top, *bottom]
    return np.concatenate([top, bottom])
