"""Writing rows with their predictions: a project's labels.csv, and the output of predict."""

import hashlib
import os
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabel.messages import warn
from fewlabel.project.atomic import atomic_write
from fewlabel.project.ledger import Ledger
from fewlabel.project.store import STORE_NAME, holds_project
from fewlabel.project.tables import Table, unescape_table, write_csv, write_workbook
from fewlabel.project.tables.table import name_key

LABELS_NAME, REPORT_NAME = "labels.csv", "report.html"
WHOLE_LABELS_NAME = "labels"  # a folder, for a project that holds a sample
RESULT_COLUMNS = ("predicted_label", "confidence", "runner_up", "source")

PREDICTION_ENDINGS = (".csv", ".xlsx")
STEPS = 10_000

_OWN_NAMES = (STORE_NAME, LABELS_NAME, REPORT_NAME)


def with_results(
    cells: pd.DataFrame, classes: Sequence[str], proba: np.ndarray, given: dict[int, str]
) -> pd.DataFrame:
    """The cells, then the four result columns. A given label stands, whatever the model says."""
    results = np.full((len(RESULT_COLUMNS), len(cells)), "", dtype=object)
    if len(classes):
        names, rows, best = np.array(classes, object), np.arange(len(cells)), proba.argmax(axis=1)
        others = proba.copy()
        others[rows, best] = -1
        results[0], results[2] = names[best], names[others.argmax(axis=1)]
        results[1] = _shares()[confidence_steps(proba)]
        results[3] = "predicted"
    results[:, list(given)] = [[*given.values()], *([[c] * len(given) for c in ("1", "", "given")])]
    frame = pd.DataFrame(results.T, columns=result_names(cells.columns), dtype=object, copy=False)
    return pd.concat([cells, frame], axis=1)


def confidence_steps(proba: np.ndarray) -> np.ndarray:
    """Each row's confidence in ten-thousandths, rounded down so that nearly sure is not sure."""
    return np.minimum(proba.max(axis=1).astype(float) * STEPS + 1e-3, STEPS).astype(int)


def result_names(columns: Iterable[str]) -> list[str]:
    """The result columns' names, with "fewlabel_" before any that the input has taken."""
    taken, names = set(map(name_key, columns)), []
    for name in RESULT_COLUMNS:
        while name_key(name) in taken:
            name = f"fewlabel_{name}"
        names.append(name)
    return names


def without_results(table: Table) -> Table:
    """An earlier output as it was before, since its predictions would give the labels away."""
    for start in range(len(table.columns) - len(RESULT_COLUMNS), -1, -1):
        names = table.columns[start : start + len(RESULT_COLUMNS)]
        if tuple(name.replace("fewlabel_", "") for name in names) == RESULT_COLUMNS:
            note = "The four result columns of an earlier run were left out."
            cells = table.cells.drop(columns=names)
            return unescape_table(replace(table, cells=cells, notes=(*table.notes, note)))
    return table


def write_labels(ledger: Ledger, frame: pd.DataFrame) -> None:
    """Replace labels.csv. One that someone has edited is kept under another name."""
    path = ledger.folder / LABELS_NAME
    with ledger.rows.transaction() as stored:
        written = stored.fact("labels_digest")
    if path.is_file() and (digest := _digest(path)) != written:
        copy = path.with_name(f"labels-edited-{digest[:8]}.csv")
        with path.open("rb") as edited, atomic_write(copy) as stream:
            shutil.copyfileobj(edited, stream)
    else:
        copy = None
    write_csv(path, frame)
    new_digest = _digest(path)
    with ledger.rows.transaction(write=True) as stored:
        stored.set_facts(labels_digest=new_digest)
    if copy and digest == new_digest:
        copy.unlink()  # a run that was stopped wrote it, and it was no edit
    elif copy:
        warn(
            f"{path} had been changed, so it was kept as {copy}. `fewlabel add` reads the labels "
            f"in its column {ledger.settings.label!r}, but not edits to the predictions."
        )


def write_frames(path: str | os.PathLike[str], frames: Iterator[pd.DataFrame]) -> None:
    """Write chunks as CSV, or as one workbook if the name ends in .xlsx."""
    if Path(path).suffix.lower() == ".xlsx":
        write_workbook(path, pd.concat(frames))
    else:
        write_csv(path, frames)


def check_output(
    path: str | os.PathLike[str], endings: Sequence[str] | None, *inputs: object
) -> None:
    """Refuse to write under a misleading name, over an input, or over a project's own file."""
    path = Path(path)
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Name a file to write.")
    is_device = path.exists() and not path.is_file()
    if endings and not is_device and path.suffix.lower() not in endings:
        raise ValueError(f"The name {path.name} must end in {' or '.join(endings)}.")
    if not path.is_file():
        return
    files = [Path(item) for item in inputs if isinstance(item, str | os.PathLike)]
    if any(file.exists() and path.samefile(file) for file in files):
        raise ValueError(f"{path} is also an input, and would be lost. Write to another file.")
    if path.resolve().name in _OWN_NAMES and holds_project(path.resolve().parent):
        raise ValueError(f"{path} belongs to a project. Write to another file.")


def check_model_path(path: str | os.PathLike[str]) -> None:
    """Refuse to save a model over anything but an earlier model."""
    check_output(path, None)
    if Path(path).is_file() and Path(path).stat().st_size:
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            if "fewlabel.json" in archive.namelist():
                return
        raise ValueError(f"{path} exists and is not a model file. Save under another name.")


def require_not_rewritten(data: object, folder: Path) -> None:
    """Refuse an input file that a fit into `folder` would replace."""
    if not isinstance(data, str | os.PathLike) or not Path(data).is_file():
        return
    if any((folder / name).is_file() and (folder / name).samefile(data) for name in _OWN_NAMES):
        raise ValueError(
            f"A fit into {folder} would replace its input, {data}. Use another folder, or "
            "`fewlabel add` if you have typed labels into a project's labels.csv."
        )


@cache
def _shares() -> np.ndarray:
    return np.array([f"{step / STEPS:g}" for step in range(STEPS + 1)], dtype=object)


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
