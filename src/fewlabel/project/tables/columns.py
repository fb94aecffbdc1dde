"""One column of text cells: what kind of values it holds, and those values."""

import json
import re
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fewlabel.project.tables import dates, numerals
from fewlabel.project.tables.spellings import merge_categories
from fewlabel.project.tables.table import tidy

_SAMPLE_CELLS = 300
_READABLE_SHARE = 0.95
_READABLE_SHARE_OF_DISTINCT = 0.9  # TableEncoder's rule, which must find nothing left to convert
_FEW_VALUES = 12
_MOST_CATEGORIES, _LONGEST_CATEGORY = 300, 60
_ZERO_PADDED = re.compile(r"\n0\d+\n")


class CellColumn:
    """Cells to be typed. Unless all are bare numbers, each distinct cell is looked at once."""

    def __init__(self, cells: np.ndarray, *, keeps_numbers: bool) -> None:
        self.cells = cells
        self.keeps_numbers = keeps_numbers  # the file stored 1.234 as a number, not as text
        self._parsed: dict[tuple[str, str | None], np.ndarray] = {}

    def find_type(self, name: str) -> dict[str, Any]:
        """The column's "kind", and what else it takes to read more cells alike."""
        kind = self._find_kind()
        if kind == "number" and dates.is_date_name(name) and dates.are_serials(self._filled):
            return {"kind": "date", "serial": True}
        if kind == "number" and _ZERO_PADDED.search(f"\n{self._number_lines}\n"):
            lengths = {len(text) for text in self._texts if text.isdigit()}
            return {"kind": "text", "digits": lengths.pop() if len(lengths) == 1 else 0}
        if kind == "vector" and self._vectors is not None:
            return {"kind": kind, "width": self._vectors.shape[1]}
        if kind == "text" and len(self._texts) <= _MOST_CATEGORIES:
            merged = merge_categories(self._texts.tolist(), np.bincount(self._codes), ())
            if max(map(len, merged)) <= _LONGEST_CATEGORY:
                return {"kind": kind, "categories": sorted(set(merged))}
        if kind in ("number", "date") and self._bare is None and not self._strays_are_rare(kind):
            return {"kind": kind, "has_words": True}
        return {"kind": kind}

    def _find_kind(self) -> str:
        if self._bare is not None:
            return "number"
        filled = self._filled
        if not len(filled):
            return "number" if self._is_gap.all() else "text"
        sample = filled[:: len(filled) // _SAMPLE_CELLS + 1]
        if numerals.are_truths(filled):
            return "yes/no"
        if all(len(_parse_vector(text)) > 1 for text in sample) and self._vectors is not None:
            return "vector"
        if 2 * sum(map(numerals.is_number, sample)) >= len(sample) and self._mostly("number"):
            return "number"
        if 2 * pd.notna(dates.parse_dates([*sample])).sum() >= len(sample) and self._mostly("date"):
            return "date"
        return "text"

    def habit_shown(self, kind: str) -> tuple[str | None, str | None]:
        """The decimal mark or date order that the cells give away, else a cell that needs it."""
        if kind == "date":
            return dates.order_shown(self._texts.tolist())
        if self.keeps_numbers and "," not in self._number_lines:
            return None, None
        joined = self._number_lines
        shown = numerals.decimal_shown(joined)
        return shown, None if shown else numerals.number_with_two_readings(joined)

    def words(self, categories: list[str], digits: int) -> np.ndarray:
        """Trimmed text or None, spelled as in `categories`. Codes regain their leading zeros."""
        texts = self._texts.tolist()
        if categories:
            texts = merge_categories(texts, np.bincount(self._codes), set(categories))
        if digits:
            texts = [text.zfill(digits) if text.isdigit() else text for text in texts]
        return np.where(self._is_gap, np.array(None), np.array(texts, dtype=object))[self._codes]

    def vectors(self, width: int) -> np.ndarray | None:
        """A row of numbers per cell, or None unless all cells are lists of that `width`."""
        if self._is_gap.all():
            return np.full((len(self.cells), width), np.nan)
        fits = self._vectors is not None and width == self._vectors.shape[1]
        return self._vectors if fits else None

    def values(self, kind: str, habit: str | None = None) -> np.ndarray:
        """One value per row, with a gap wherever the cell is no such value."""
        values = self._bare_values(kind, habit)
        if values is None:
            values = self._distinct_values(kind, habit)[self._codes]
        return values if kind == "date" else np.where(np.isinf(values), np.nan, values)

    def unreadable(self, kind: str, habit: str | None = None) -> np.ndarray:
        """True for each row that holds something, but no value of this kind."""
        if (values := self._bare_values(kind, habit)) is not None:
            return np.isinf(values)
        values = self._distinct_values(kind, habit)
        return (~np.isfinite(values) & ~self._is_number_gap)[self._codes]

    def _mostly(self, kind: str) -> bool:
        """Whether other cells can be gaps: rare ones, or a few words such as "pending"."""
        is_read = np.isfinite(self._distinct_values(kind, None))[~self._is_number_gap]
        return is_read.mean() >= _READABLE_SHARE_OF_DISTINCT or self._strays_are_rare(kind)

    def _strays_are_rare(self, kind: str) -> bool:
        """Among 1, 2, 3 and 4+ they are not."""
        n_stray = self.unreadable(kind).sum()
        n_filled = (~self._is_number_gap)[self._codes].sum()
        varied = len(self._texts) > _FEW_VALUES
        return not n_stray or (varied and n_stray <= max(1, (1 - _READABLE_SHARE) * n_filled))

    def _bare_values(self, kind: str, habit: str | None) -> np.ndarray | None:
        if kind == "date" or self._bare is None:
            return None
        values, mark = self._bare
        return values if mark is None or mark == (habit or "point") else None

    def _distinct_values(self, kind: str, habit: str | None) -> np.ndarray:
        habit = habit or ("dmy" if kind == "date" else "point")
        if (kind, habit) not in self._parsed:
            self._parsed[kind, habit] = (
                dates.parse_dates(self._texts.tolist(), habit)
                if kind == "date"
                else self._parse_numbers(habit)
            )
        return self._parsed[kind, habit]

    def _parse_numbers(self, decimal: str) -> np.ndarray:
        texts = np.where(self._is_number_gap, "", self._texts)
        values = numerals.parse_plain(texts, "\n".join(texts), decimal)
        if values is None:
            values = np.array([self._parse_number(text, decimal) for text in texts], np.float64)
        return values

    def _parse_number(self, text: str, decimal: str) -> float:
        is_stored_number = self.keeps_numbers and text.lstrip("-").replace(".", "", 1).isdigit()
        value = numerals.parse_number(text, "point" if is_stored_number else decimal)
        return value if value == value else numerals.parse_truth(text)

    @cached_property
    def _number_lines(self) -> str:
        """The cells that are numbers, one a line."""
        if self._bare is not None:
            return self._joined
        return "\n".join(self._texts[~np.isnan(self._distinct_values("number", None))])

    @cached_property
    def _joined(self) -> str:
        return "\n".join(self.cells.tolist())

    @cached_property
    def _bare(self) -> tuple[np.ndarray, str | None] | None:
        """The values and their decimal mark, if the cells hold nothing else."""
        sample = self.cells[:: len(self.cells) // _SAMPLE_CELLS + 1]
        if len(self.cells) > _SAMPLE_CELLS and 2 * len(set(sample)) < len(sample):
            return None  # with so many repeats, it is quicker to parse each distinct cell once
        if not numerals.is_number(sample[0].strip() or "0"):
            return None
        mark = "comma" if "," in self._joined else "point" if "." in self._joined else None
        values = numerals.parse_plain(self.cells, self._joined, mark or "point")
        if values is None:
            return None
        return values, None if self.keeps_numbers and mark == "point" else mark

    @cached_property
    def _factorized(self) -> tuple[np.ndarray, np.ndarray]:
        codes, distinct = pd.factorize(self.cells)
        trim = str.strip if all(map(str.isascii, distinct)) else tidy
        return codes, np.fromiter(map(trim, distinct), object, len(distinct))

    @property
    def _codes(self) -> np.ndarray:
        return self._factorized[0]

    @property
    def _texts(self) -> np.ndarray:
        return self._factorized[1]

    @property
    def _filled(self) -> np.ndarray:
        return self._texts[~self._is_number_gap]

    @cached_property
    def _is_gap(self) -> np.ndarray:
        is_gap = self._is_number_gap.copy()
        is_gap[is_gap] = [text.lower() in numerals.GAPS for text in self._texts[is_gap]]
        return is_gap

    @cached_property
    def _is_number_gap(self) -> np.ndarray:
        found = map(numerals.NUMBER_GAPS.__contains__, map(str.lower, self._texts))
        return np.fromiter(found, bool, len(self._texts))

    @cached_property
    def _vectors(self) -> np.ndarray | None:
        """A row of numbers per cell, if all cells are lists of one length, such as embeddings."""
        rows = [_parse_vector(text) for text in self._texts[~self._is_gap]]
        if len({len(row) for row in rows}) != 1 or not len(rows[0]):
            return None
        vectors = np.full((len(self._texts), len(rows[0])), np.nan)
        vectors[~self._is_gap] = rows
        return vectors[self._codes]


def _parse_vector(text: str) -> np.ndarray:
    try:
        values = np.array(json.loads(text) if text.startswith("[") else [])
    except (ValueError, RecursionError):
        return np.empty(0)
    return values if values.ndim == 1 and values.dtype.kind in "if" else np.empty(0)
