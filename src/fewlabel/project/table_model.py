"""A model that reads new files as its project read the first, and labels them in chunks."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from fewlabel.features import TableEncoder
from fewlabel.messages import report, warn
from fewlabel.project.intake import as_table
from fewlabel.project.predictions import (
    PREDICTION_ENDINGS,
    check_output,
    with_results,
    write_frames,
)
from fewlabel.project.tables import ReadOptions, Table, read_chunks, read_features
from fewlabel.project.tables.features import TYPES_VERSION
from fewlabel.project.tables.frames import cell_text

_TYPE_OF_KIND = {"number": "number", "boolean": "number", "date": "date"}
_ROWS_PER_REPORT = 200_000


@dataclass(frozen=True, eq=False)
class TableModel:
    """A fitted estimator, with the way that its table's columns were read.

    Attributes
    ----------
    estimator : classifier
        It takes typed rows: a DataFrame of numbers, dates and text, or a matrix.
    types : dict
        The name and type of each column, as `read_features` gave them.
    """

    estimator: Any
    types: dict[str, Any]

    @property
    def classes_(self) -> np.ndarray:
        """The sorted classes."""
        return self.estimator.classes_

    def predict_proba(self, data: Any) -> np.ndarray:
        """The class probabilities of the rows in a file, DataFrame or array."""
        return self.estimator.predict_proba(read_features(as_table(data), self.types).X)

    def predict(self, data: Any) -> np.ndarray:
        """The most probable class of each row in a file, DataFrame or array."""
        return self.classes_[self.predict_proba(data).argmax(axis=1)]


def predict_file(
    model: Any, data: Any, out: str | os.PathLike[str], options: ReadOptions | None = None
) -> dict[str, int]:
    """Write the rows of `data` with their predictions, and return each class's count.

    `model` is a `TableModel` or any fitted classifier with probabilities. If `data` is a folder
    of Parquet files, Dask labels it, and `out` is such a folder too.
    """
    if not hasattr(model, "classes_") or not hasattr(model, "predict_proba"):
        raise ValueError(
            f"The model is a {type(model).__name__}, not a fitted classifier with probabilities. "
            "Pass a project, or a file that `fewlabel fit --save` wrote."
        )
    is_path = isinstance(data, str | os.PathLike)
    if is_path and Path(data).is_dir():
        from fewlabel.project.folder_model import predict_folder

        return predict_folder(model, data, out, options or ReadOptions())
    check_output(out, PREDICTION_ENDINGS, data)
    chunks = read_chunks(data, options) if is_path else iter([as_table(data, options)])
    counts = Counter(dict.fromkeys(map(cell_text, model.classes_.tolist()), 0))
    write_frames(out, _predicted_chunks(model, chunks, counts))
    return dict(counts)


def as_table_model(model: Any, table: Table) -> tuple[TableModel, bool]:
    """Any classifier as a model of tables like this one, and whether it knows columns by name."""
    if isinstance(model, TableModel):
        return model, True
    return TableModel(model, _guess_types(model, table)), _fitted_names(model) is not None


def _predicted_chunks(
    model: Any, chunks: Iterator[Table], counts: Counter[str]
) -> Iterator[pd.DataFrame]:
    first, classes = next(chunks), list(counts)
    notes: tuple[str, ...] = ()
    model, has_names = as_table_model(model, first)
    report(f"Predicting {first.name}")
    for table in chain([first], chunks):
        features = read_features(table, model.types)
        notes = notes or features.notes
        proba = model.estimator.predict_proba(
            features.X if has_names else without_names(features.X)
        )
        before = counts.total()
        found = np.bincount(proba.argmax(axis=1), minlength=len(classes))
        counts.update(dict(zip(classes, found.tolist(), strict=True)))
        if counts.total() // _ROWS_PER_REPORT > before // _ROWS_PER_REPORT:
            report(f"{counts.total():,} rows so far")
        yield with_results(table.cells, classes, proba, {})
    for note in (*table.notes, *notes):  # the last chunk's notes cover the whole file
        warn(note)


def _reader_of(estimator: Any) -> Any:
    """The part of a model that sees the rows first."""
    first = estimator[0] if isinstance(estimator, Pipeline) else estimator
    return getattr(first, "encoder_", first)


def _fitted_names(estimator: Any) -> Any:
    return getattr(_reader_of(estimator), "feature_names_in_", None)


def _guess_types(estimator: Any, table: Table) -> dict[str, Any]:
    """The column types for a model that was fitted in Python, where no file was read."""
    names = _fitted_names(estimator)
    if names is None or table.matrix is not None:
        width = getattr(estimator, "n_features_in_", None)
        if table.matrix is None and width not in (None, len(table.columns)):
            raise ValueError(
                f"The model learnt from {width:,} columns without names, and {table.name} has "
                f"{len(table.columns):,}. Pass exactly those columns, in their order."
            )
        return read_features(table).types
    if isinstance(encoder := _reader_of(estimator), TableEncoder):
        specs = [
            {"name": column.name, "kind": _TYPE_OF_KIND.get(column.kind, "text"), "habit": None}
            for column in encoder.columns_
            if column.kind != "dropped"
        ]
        return {"version": TYPES_VERSION, "delimiter": None, "columns": specs}
    cells = table.cells[[table.find_column(name) for name in names]].set_axis(names, axis=1)
    return read_features(replace(table, cells=cells)).types


def without_names(X: Any) -> Any:
    """Without column names, for a model that learnt from an array or a list of texts."""
    if not isinstance(X, pd.DataFrame):
        return X
    values = X.to_numpy()
    return values[:, 0] if values.dtype == object and values.shape[1] == 1 else values
