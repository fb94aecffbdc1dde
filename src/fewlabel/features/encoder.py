"""The transformer that takes rows as people have them and returns points."""

import os
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from fewlabel.base import Seed, make_rng
from fewlabel.features.blocks import SharedUnit, Text
from fewlabel.features.cells import holds_numbers
from fewlabel.features.columns import Column
from fewlabel.features.matrix import OneUnit, SparseScale, fit_one_unit, fit_sparse_scale
from fewlabel.features.plan import AS_IT_IS, inspect_table, plan_blocks
from fewlabel.memory import require_memory
from fewlabel.scaling import sample_rows
from fewlabel.threads import serial_blas


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table, a matrix or texts into points between which Euclidean distance makes sense.

    Numbers are standardised with skew and outliers tamed, gaps are filled and flagged,
    categories are one-hot, and dates and free text become vectors. Constant and id-like columns
    are left out. Columns that share one unit, such as pixels or embeddings, keep their geometry.

    Parameters
    ----------
    text : str or path, default="auto"
        How to read free text: "tfidf", or the hub name or folder of an ONNX sentence-embedding
        model. "auto" is the default model if the `text` extra is installed, and else "tfidf".
    random_state : int, Generator or None, default=0
        Seeds the SVD of TF-IDF.
    n_jobs : int, default=-1
        The number of threads; -1 is every core.

    Attributes
    ----------
    columns_ : list of Column
        The name and kind of each input column, with a note on what was done with it.
    homogeneous_ : bool
        Whether all output columns share one unit: pixels, embeddings or a lone text column.
    text_model_ : str or None
        "tfidf" or the model's name; None if there is no free text.
    output_kinds_ : ndarray of shape (n_outputs,)
        The kind of the column that each output column comes from.

    Examples
    --------
    >>> table = pd.DataFrame({"age": [31, None, 58], "town": ["Ely", "Rye", "Ely"], "year": 2024})
    >>> encoder = TableEncoder().fit(table)
    >>> [(column.name, column.kind) for column in encoder.columns_]
    [('age', 'number'), ('town', 'category'), ('year', 'dropped')]
    >>> encoder.transform(table).shape
    (3, 4)
    """

    def __init__(
        self, text: str | os.PathLike = "auto", *, random_state: Seed = 0, n_jobs: int | None = -1
    ) -> None:
        self.text = text
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn how to read `X`: a DataFrame, 2-D array, sparse matrix or list of texts."""
        if not isinstance(self.text, str | os.PathLike) or not self.text:
            raise ValueError(
                f"text={self.text!r} is not an option. Choose from 'auto', 'tfidf', "
                "a model's hub name or its folder."
            )
        is_named = isinstance(X, pd.DataFrame)
        rows = _check_rows(X)
        if 0 in rows.shape:
            raise ValueError(
                f"X has {rows.shape[0]} sample(s) and {rows.shape[1]} feature(s) "
                f"(shape={rows.shape}) while a minimum of 1 is required."
            )
        names = _names(rows) if is_named else _numbered(rows.shape[1])
        matrix = _fit_matrix(rows, names)
        blocks: list = []
        columns: list[Column] = []
        if matrix is None:
            table = _as_table(rows, names)
            is_texts = not is_named and np.ndim(X[:1]) == 1 and table["x0"].nunique() > 1
            columns = [Column("x0", "text")] if is_texts else inspect_table(table)
            with serial_blas():
                rng = make_rng(self.random_state)
                blocks, columns = plan_blocks(table, columns, self.text, rng, self.n_jobs)
        self._matrix, self._blocks, self._columns = matrix, blocks, columns
        self.n_features_in_ = len(names)
        vars(self).pop("feature_names_in_", None)
        if is_named:
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def transform(self, X: Any) -> Any:
        """Encode rows, each regardless of the others.

        Returns
        -------
        ndarray or CSR matrix of shape (n_rows, n_outputs)
            Finite float32 in C order, and sparse if the fitted rows were. A uint8 or float32
            array that needs no change is returned itself, so do not write to the result.
        """
        check_is_fitted(self)
        rows = _check_rows(X)
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            return self._encode(self._match_columns(rows))
        if rows.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {rows.shape[1]} features, but TableEncoder is expecting "
                f"{self.n_features_in_} features as input. Pass the columns it was fitted on."
            )
        if self._matrix is None:
            return self._encode(_as_table(rows, [column.name for column in self._columns]))
        names = _Numbered()
        if isinstance(self._matrix, SparseScale) and sparse.issparse(rows):
            return self._matrix.transform(rows, names)
        return self._matrix.transform(_as_numbers(rows), names)

    @property
    def columns_(self) -> list[Column]:
        check_is_fitted(self)
        note = AS_IT_IS if self.homogeneous_ else "divided by its range"
        # Made on demand, so that a model of 100,000 sparse columns need not store them.
        return self._columns or [
            Column(name, "number", note) for name in _numbered(self.n_features_in_)
        ]

    @property
    def homogeneous_(self) -> bool:
        check_is_fitted(self)
        if self._matrix is not None:
            return isinstance(self._matrix, OneUnit) or self._matrix.is_one_unit
        return len(self._blocks) == 1 and isinstance(self._blocks[0], SharedUnit | Text)

    @property
    def text_model_(self) -> str | None:
        check_is_fitted(self)
        models = (block.model for block in self._blocks if isinstance(block, Text))
        return next((getattr(model, "name", "tfidf") for model in models), None)

    @property
    def output_kinds_(self) -> np.ndarray:
        check_is_fitted(self)
        if self._matrix is not None:
            return np.full(self.n_features_in_, "number")
        return np.array([kind for block in self._blocks for kind in block.kinds])

    def _match_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        needed = [column.name for column in self._columns if column.kind != "dropped"]
        wanted = set(needed)
        is_needed = [str(name) in wanted for name in table.columns.tolist()]
        table = table if all(is_needed) else table.loc[:, is_needed]
        names = _names(table)
        if missing := wanted.difference(names):
            listed = ", ".join([repr(name) for name in needed if name in missing][:10])
            raise ValueError(
                f"X lacks {len(missing):,} of the columns that the model was fitted on: {listed}. "
                "Add them, blank if their values are unknown."
            )
        return _as_table(table, names)

    def _encode(self, table: pd.DataFrame) -> np.ndarray:
        edges = np.cumsum([0, *(len(block.kinds) for block in self._blocks)])
        require_memory(
            4.0 * len(table) * edges[-1],
            job=f"Encoding {len(table):,} rows as {edges[-1]:,} numbers each",
            remedy="Use fewer rows or columns.",
        )
        out = np.zeros((len(table), edges[-1]), np.float32)
        for block, start, stop in zip(self._blocks, edges, edges[1:], strict=False):
            block.write(table, out[:, start:stop], self.n_jobs)
        return out

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class _Numbered:
    """The names of an array's columns, without the cost of listing them."""

    def __getitem__(self, position: int) -> str:
        return f"x{position}"


def _numbered(n_columns: int) -> list[str]:
    return [f"x{position}" for position in range(n_columns)]


def _names(table: pd.DataFrame) -> list[str]:
    names = [str(name) for name in table.columns.tolist()]
    if len(set(names)) < len(names):
        repeated = pd.Index(names)[pd.Index(names).duplicated()][0]
        raise ValueError(f"X has more than one column named {repeated!r}. Rename or drop one.")
    return names


def _check_rows(X: Any) -> Any:
    """A DataFrame, a sparse matrix or a 2-D array; texts become one column."""
    if isinstance(X, pd.DataFrame):
        return X
    if not sparse.issparse(X):
        # NumPy would pad every text in a list to the longest, and turn NaN into "nan".
        X = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
        if X.ndim == 1 and X.dtype.kind in "OUT" and _are_texts(X):
            return X[:, None]
        if X.dtype == object and pd.api.types.infer_dtype(X.ravel()) in _PLAIN_NUMBERS:
            X = np.where(pd.isna(X), np.nan, X).astype(np.float64)
    if X.ndim == 2 and X.dtype.kind != "c":
        return X
    return check_array(X, dtype=None, accept_sparse=True, ensure_all_finite=False)  # says why not


_PLAIN_NUMBERS = ("floating", "integer", "mixed-integer-float", "integer-na")


def _are_texts(cells: np.ndarray) -> bool:
    return any(isinstance(cell, str) for cell in cells) or bool(pd.isna(cells).all())


def _fit_matrix(rows: Any, names: list[str]) -> OneUnit | SparseScale | None:
    """The transform for rows that can be taken as a whole, or None."""
    if sparse.issparse(rows):
        return fit_sparse_scale(rows, names)
    if isinstance(rows, np.ndarray) and holds_numbers(rows.dtype):
        sample = sample_rows(rows)
        if np.isfinite(sample).all():
            return fit_one_unit(sample)
    return None


def _as_table(rows: Any, names: list[str]) -> pd.DataFrame:
    if isinstance(rows, pd.DataFrame):
        return rows if rows.columns.tolist() == names else rows.set_axis(names, axis=1)
    return pd.DataFrame(
        rows.toarray() if sparse.issparse(rows) else rows, columns=names, copy=False
    )


def _as_numbers(rows: Any) -> np.ndarray:
    if isinstance(rows, np.ndarray) and holds_numbers(rows.dtype):
        return rows
    from fewlabel.features.blocks import number_matrix

    names = _numbered(rows.shape[1])
    return number_matrix(_as_table(rows, names), names, [])
