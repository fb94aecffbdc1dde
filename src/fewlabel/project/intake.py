"""Taking a table into a project, new or old, with every answer staying on its own row."""

import hashlib
import json
import os
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.messages import report, warn
from fewlabel.project import identity
from fewlabel.project.cache import CACHE_NAME
from fewlabel.project.fitting import make_estimator
from fewlabel.project.history import FROM_FILE, Event, LabelState
from fewlabel.project.ledger import Ledger
from fewlabel.project.predictions import LABELS_NAME, REPORT_NAME, without_results
from fewlabel.project.settings import Settings, method_name
from fewlabel.project.store import Transaction, holds_project, transaction
from fewlabel.project.stored_rows import pack_rows, spell_id
from fewlabel.project.tables import (
    Features,
    ReadOptions,
    Table,
    read_features,
    read_label_column,
    read_table,
    table_from_data,
)
from fewlabel.project.tables.frames import cell_text
from fewlabel.project.tables.table import listed, name_key

DEFAULT_LABEL = "label"


@dataclass(frozen=True, eq=False)
class Intake:
    """A table read for learning: the settings in its own column names, its features and labels."""

    table: Table
    settings: Settings
    features: Features
    y: np.ndarray
    marker: str | None
    notes: list[str]
    doubts: tuple[str, ...]
    token: str = field(default_factory=secrets.token_hex)


def make_choices(**given: Any) -> dict[str, Any]:
    """The settings that are not None, as the JSON values that a project stores."""
    choices = {name: value for name, value in given.items() if value is not None}
    for name in {"label", "id", "text", "unlabeled"} & set(choices):
        choices[name] = cell_text(choices[name])
    if "method" in choices:
        choices["method"] = method_name(str(choices["method"]))
    if "ignore" in choices:
        choices["ignore"] = np.ravel(choices["ignore"]).astype(str).tolist()
    if hasattr(prior := choices.get("class_prior"), "items"):
        choices["class_prior"] = {cell_text(name): float(share) for name, share in prior.items()}
    Settings(**{"label": DEFAULT_LABEL} | choices)  # refuses a bad one before any work
    return choices


def as_table(data: Any, options: ReadOptions | None = None) -> Table:
    """The table in a file, DataFrame or array."""
    if isinstance(data, Table):
        return data
    if not isinstance(data, str | os.PathLike):
        return table_from_data(data, options)
    if holds_project(Path(data)):
        return Ledger(data).rows.read_table()
    report(f"Reading {Path(data).name}")
    return read_table(data, options)


def read_intake(
    table: Table, choices: dict[str, Any], old: Ledger | None = None, known: Sequence[str] = ()
) -> Intake:
    """Split a table into features and labels. Choices that are not made stay as they were."""
    table = without_results(table)
    settings = _settings_for(table, choices, old)
    y, marker, notes = np.full(len(table), None), None, list(table.notes)
    doubts: tuple[str, ...] = ()
    if settings.label in table.columns:
        labels = read_label_column(
            table, settings.label, case=settings.case, unlabeled=settings.unlabeled, known=known
        )
        y, marker, notes = labels.values, labels.marker, [*notes, *labels.notes]
        for doubt in (doubts := labels.doubts):
            warn(doubt)
        _require_shares(settings, {*labels.classes, *known})
    else:
        notes.append("The project starts with no labels. If a column holds some, pass --label.")
    if settings.class_prior is not None:
        make_estimator(settings)  # refuses a method that cannot use it
    if settings.id:
        identity.read_ids(table, settings.id)
    unused = [name for name in (settings.label, *_other_columns(settings)) if name in table.columns]
    features = read_features(table, exclude=unused)
    return Intake(table, settings, features, y, marker, [*notes, *features.notes], doubts)


def take_in(folder: Path, table: Table, choices: dict[str, Any]) -> Intake:
    """Make `table` the rows of the project in `folder`, wholly or not at all."""
    if not holds_project(folder):
        intake = read_intake(table, choices)
        _require_free(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with transaction(folder, write=True) as stored:
            if stored.is_empty():  # or another command was quicker
                stored.create_tables()
                _store(stored, intake, None, {}, LabelState())
                return intake
    with transaction(folder, write=True) as stored:
        old = Ledger(folder)
        state = old.state_in(stored)
        known = sorted({state.labels[row] for row in state.answered})
        intake = read_intake(table, choices, old, known)
        from_file = {e.row_id: e.label for e in stored.events() if e.action == "file"}
        _store(
            stored, intake, (old, _find_old_rows(intake, old, state, from_file)), from_file, state
        )
    return intake


def _settings_for(table: Table, choices: dict[str, Any], old: Ledger | None) -> Settings:
    settings = replace(old.settings if old else Settings(label=DEFAULT_LABEL), **choices)

    def find(option: str, name: str, remedy: str = "") -> str:
        try:
            return table.find_column(name)
        except ValueError as error:
            remembered = "" if option in choices else f" The project remembers --{option} {name}."
            raise ValueError(f"{error}{remembered} {remedy}".strip()) from None

    if old is None:
        may_be_absent = "label" not in choices
    else:
        may_be_absent = settings.label == old.settings.label and settings.label not in old.columns
    if may_be_absent:
        label = table.match_column(settings.label) or settings.label
    else:
        label = find("label", settings.label, "" if old else "With no labels yet, omit --label.")
    id_column = None if settings.id in (None, "none") else find("id", str(settings.id))
    if id_column == label:
        raise ValueError(f"--id and --label both name {label!r}. They need different columns.")
    ignore = [find("ignore", name) for name in settings.ignore if name != "none"]
    prior = None if settings.class_prior == "none" else settings.class_prior
    return replace(settings, label=label, id=id_column, ignore=ignore, class_prior=prior)


def _other_columns(settings: Settings) -> list[str]:
    return [*settings.ignore, *([settings.id] if settings.id else [])]


def _require_shares(settings: Settings, classes: set[str]) -> None:
    if isinstance(settings.class_prior, dict) and (left := classes - set(settings.class_prior)):
        raise ValueError(
            f"--class-prior has no share for {listed(sorted(left))}. "
            "Give one for every class, or pass --class-prior none."
        )


def _require_free(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. A project needs a folder, such as -o run.")
    taken = [name for name in (LABELS_NAME, REPORT_NAME, CACHE_NAME) if (folder / name).exists()]
    if taken and not holds_project(folder):  # another command may have just made it
        raise ValueError(
            f"{folder} is not a project, and making it one would replace its {taken[0]}. "
            "Use a new folder."
        )


def _find_old_rows(
    intake: Intake, old: Ledger, state: LabelState, from_file: dict[str, str | None]
) -> np.ndarray:
    """Each new row's old position, or -1."""
    label = intake.settings.label
    if state.answered and name_key(label) != name_key(old.settings.label):
        raise ValueError(
            f"{old.folder} holds answers for the column {old.settings.label!r}. "
            f"To learn {label!r}, fit into a new folder."
        )
    table = old.rows.read_table()
    y = np.full(len(table) + 1, None)  # the extra entry takes the rows that have gone
    y[old.rows.positions(list(from_file))] = np.array(list(from_file.values()), dtype=object)
    before = identity.Rows(table, read_features(table, old.types).X, old.settings.label, y[:-1])
    after = identity.Rows(intake.table, intake.features.X, label, intake.y)
    answered = np.array(sorted(state.answered), dtype=int)
    found = identity.match_rows(before, after, intake.settings.id, answered)
    if len(gone := np.setdiff1d(np.array(list(state.waiting), dtype=int), found)):
        warn(
            f"Of the rows that were handed out for labelling, {len(gone):,} are not in the new "
            "file. Answers for them cannot be added until they are back."
        )
    return found


def _store(
    stored: Transaction,
    intake: Intake,
    carried: tuple[Ledger, np.ndarray] | None,
    from_file: dict[str, str | None],
    state: LabelState,
) -> None:
    table, types = intake.table, intake.features.types
    hashes = identity.feature_hashes(intake.features.X)
    found, kept = np.full(len(table), -1), None
    if carried:
        found, kept = carried[1], np.append(carried[0].rows.ids, -1)[carried[1]]
    others = _other_columns(intake.settings)
    ids = identity.assign_ids(identity.row_hashes(table, hashes, others), kept)
    layout, parts = pack_rows(table, ids)
    if stored.fact("rows_digest") != layout["digest"]:
        stored.replace_blocks(parts)
    reading = {
        "types": types,
        "marker": intake.marker,
        "notes": intake.notes,
        "doubts": intake.doubts,
        "token": intake.token,
        "features_digest": hashlib.sha256(
            json.dumps(types).encode() + hashes.tobytes()
        ).hexdigest(),
    }
    stored.set_facts(
        table=layout,
        rows_digest=layout["digest"],
        settings=asdict(intake.settings),
        reading=reading,
    )
    stored.append(_file_events(intake, ids, found, from_file, state), table.name)


def _file_events(
    intake: Intake,
    ids: np.ndarray,
    found: np.ndarray,
    from_file: dict[str, str | None],
    state: LabelState,
) -> list[Event]:
    """The labels that the file gives, changes or no longer gives."""
    had_label = np.isin(ids, [int(row_id[1:], 16) for row_id in from_file])
    events, overruled = [], []
    for row in np.flatnonzero(np.not_equal(intake.y, np.array(None)) | had_label).tolist():
        row_id, label, was = spell_id(ids[row]), intake.y[row], int(found[row])
        if from_file.get(row_id) == label:
            continue
        # A label typed into the file for a row that was asked is no random pick.
        events.append(Event(row_id, "file", label, state.waiting.get(was, FROM_FILE)))
        if was in state.answered and label not in (None, state.labels[was]):
            overruled.append(row)
    if overruled:
        warn(
            f"{intake.table.place(overruled[0])} has a new label that differs from its answer. "
            f"The answers of such rows ({len(overruled):,}) were kept. To replace them, pass the "
            "file to `fewlabel add` with --overwrite."
        )
    return events
