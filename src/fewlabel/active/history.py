"""The record of every row that was given, asked, answered or skipped: a learner's whole state."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fewlabel.labels import UNLABELED, Labels, read_labels
from fewlabel.options import check_choice

ANSWERED, SKIPPED, PENDING = STATUSES = ("answered", "skipped", "pending")
GIVEN, GIVEN_AT_RANDOM, AUDIT = "given", "given at random", "audit"


class Entry(NamedTuple):
    """What is known of one row. A row keeps its reason and score whatever happens to it."""

    status: str = PENDING
    answer: Any = None
    reason: str = GIVEN
    score: float = np.nan


class History:
    """One entry per row, in the order in which the rows first came up."""

    def __init__(self, n_rows: int, marker: Any) -> None:
        self.n_rows, self.marker = n_rows, marker
        self.entries: dict[int, Entry] = {}

    def rows(self, *, status: str | None = None, reasons: Iterable[str] = ()) -> np.ndarray:
        """The rows with this status and one of these reasons; by default, all."""
        wanted = set(reasons)
        chosen = (
            row
            for row, entry in self.entries.items()
            if status in (None, entry.status) and (not wanted or entry.reason in wanted)
        )
        return np.fromiter(chosen, np.intp)

    def asked(self) -> np.ndarray:
        """The rows that a query handed out."""
        given = (GIVEN, GIVEN_AT_RANDOM)
        return np.fromiter((row for row, e in self.entries.items() if e.reason not in given), int)

    def open_rows(self) -> np.ndarray:
        """True for each row that may still be asked."""
        is_open = np.ones(self.n_rows, bool)
        is_open[self.rows()] = False
        return is_open

    def extended(self, entries: dict[int, Entry]) -> "History":
        """A copy with these entries added."""
        other = History(self.n_rows, self.marker)
        other.entries = self.entries | entries
        return other

    def labels(self) -> Labels:
        """The answers so far, with a code for every row of the data."""
        rows = self.rows(status=ANSWERED)
        given = read_labels([self.entries[row].answer for row in rows.tolist()], None)
        codes = np.full(self.n_rows, UNLABELED)
        codes[rows] = given.codes
        return Labels(given.classes, codes, self.marker)

    def update(self, changes: dict[int, Entry]) -> None:
        """Make all these changes, or none if their answers cannot stand beside the others."""
        entries = self.entries | changes
        read_labels(list({e.answer for e in entries.values() if e.status == ANSWERED}), None)
        self.entries = entries

    def answer(self, rows: Any, answers: Any) -> None:
        """Record answers. A blank skips its row, but never erases an earlier answer."""
        values = self._read_answers([answers] if np.ndim(answers) == 0 else answers)
        positions = self.check_rows(rows).tolist()
        if len(positions) != len(values):
            raise ValueError(
                f"There are {len(positions):,} rows but {len(values):,} answers. "
                "Give one answer for each row, blank to skip it."
            )
        changes: dict[int, Entry] = {}
        given: dict[int, Any] = {}
        for row, value in zip(positions, values, strict=True):
            entry = changes.get(row) or self.entries.get(row, Entry())
            if value is None:
                changes[row] = entry if entry.status == ANSWERED else entry._replace(status=SKIPPED)
            elif given.setdefault(row, value) == value:
                changes[row] = entry._replace(status=ANSWERED, answer=value)
            else:
                raise ValueError(f"Row {row} has two answers, {given[row]!r} and {value!r}.")
        self.update(changes)

    def skip(self, rows: Any) -> None:
        """Set rows aside, withdrawing any answer."""
        for row in self.check_rows(rows).tolist():
            self.entries[row] = self.entries.get(row, Entry())._replace(status=SKIPPED, answer=None)

    def check_rows(self, rows: Any) -> np.ndarray:
        """`rows` as an array of positions in the data."""
        positions = np.atleast_1d(rows)
        if positions.ndim != 1 or (positions.size and positions.dtype.kind not in "iu"):
            raise ValueError(
                "Rows are whole-number positions in X, as query returns them, not "
                f"{positions.dtype} of shape {positions.shape}. For a mask, use np.flatnonzero."
            )
        outside = positions[(positions < 0) | (positions >= self.n_rows)]
        if len(outside):
            raise ValueError(
                f"There is no row {outside[0]}. Rows are positions in X, from 0 to "
                f"{self.n_rows - 1}, whatever the index of a DataFrame says."
            )
        return positions.astype(np.intp)

    def to_frame(self) -> pd.DataFrame:
        """The entries as a table that `restore` reads."""
        table = pd.DataFrame(list(self.entries.values()), columns=Entry._fields, dtype=object)
        table.insert(0, "row", self.rows())
        return table.astype({"score": float})

    def restore(self, stored: Any) -> None:
        """Take over a stored table, or its records. Its entries replace those of the same rows."""
        table = pd.DataFrame(stored)
        if not len(table):
            return
        if missing := [name for name in ("row", "status", "answer", "reason") if name not in table]:
            raise ValueError(f"The history lacks the columns {missing}. See ActiveLearner.history.")
        rows = self.check_rows(table["row"].infer_objects()).tolist()
        scores = table["score"].astype(float) if "score" in table else np.full(len(rows), np.nan)
        answers = self._read_answers(table["answer"])
        changes = {}
        for row, status, answer, reason, score in zip(
            rows, table["status"], answers, table["reason"], scores, strict=True
        ):
            check_choice("status", status, STATUSES)
            if status == ANSWERED and answer is None:
                raise ValueError(f"The history calls row {row} answered, but has no answer for it.")
            changes[row] = Entry(status, answer if status == ANSWERED else None, reason, score)
        self.update(changes)

    def _read_answers(self, answers: Any) -> list:
        """Plain Python values, with None for each blank."""
        labels = read_labels(answers, self.marker)
        classes = [*labels.classes.tolist(), None]
        return [classes[code] for code in labels.codes.tolist()]
