"""A table as text, and the options that say how to read one."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from fewlabel.options import check_choice

_LISTED_NAMES = 12


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What a file cannot always say for itself. Each field is named after its command-line flag.

    The default, None, works it out from the file, or stops and names the flag.

    Attributes
    ----------
    encoding : str
        Needed for text that is not UTF-8, UTF-16 or cp1252.
    delimiter : str
        One character, "tab", or "none" for a file with one text a line.
    quote : str
        The character around cells that hold a delimiter, or "none".
    sheet : str
        A workbook's sheet, by name or by number from 1.
    header_row : int
        The row with the column names, counted from 1.
    no_header : bool
        The file has no names. Its columns are called "column 1", "column 2" and so on.
    skip_footer : int
        How many rows at the end are not data. 0 confirms that all are.
    decimal : {"point", "comma"}
        The decimal mark, which decides what 1.234 and 1,234 mean.
    date_order : {"dmy", "mdy"}
        Whether 01/02/2024 starts with the day or the month.
    array : str
        The array in a .npz file that holds the features.
    """

    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    no_header: bool = False
    skip_footer: int | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    array: str | None = None

    def __post_init__(self) -> None:
        check_choice("--decimal", self.decimal, ("point", "comma", None))
        check_choice("--date-order", self.date_order, ("dmy", "mdy", None))
        mark = self.delimiter
        if mark not in (None, "tab", r"\t", "none") and not _is_one_character(mark):
            raise ValueError(f"--delimiter takes one character, 'tab' or 'none', not {mark!r}.")
        if self.quote not in (None, "none") and not _is_one_character(self.quote):
            raise ValueError(f"--quote takes one character or 'none', not {self.quote!r}.")
        if self.header_row is not None and (self.header_row < 1 or self.no_header):
            raise ValueError("--header-row counts from 1, and does not go with --no-header.")
        if self.skip_footer is not None and self.skip_footer < 0:
            raise ValueError("--skip-footer takes a number of rows, 0 or more.")


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of a file, or one chunk of them, with every cell as its exact text.

    Attributes
    ----------
    name : str
        What messages call the table.
    cells : DataFrame
        Python strings, "" where a cell is empty. Rows are indexed from 0.
    row_numbers : ndarray of shape (n_rows,)
        Where each row stands in the file, counted from 1 as a spreadsheet does.
    notes : tuple of str
        How the file was read, where that is worth knowing.
    options : ReadOptions
        The options that it was read with.
    delimiter : str or None
        None unless the file is delimited text.
    stored_numbers : set of str
        The columns in which the file stores fractions as numbers, so that 1.234 has one meaning.
    matrix : ndarray, sparse matrix or None
        The features of a .npy or .npz file. `cells` then holds its one-dimensional arrays.
    habits : dict
        The decimal marks and date orders seen so far, which the chunks of one file share.
    source : dict or None
        If these rows are a sample of a Parquet folder: its path, rows and fingerprint.
    """

    name: str
    cells: pd.DataFrame
    row_numbers: np.ndarray
    notes: tuple[str, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions)
    delimiter: str | None = None
    stored_numbers: Set[str] = frozenset()
    matrix: Any = None
    habits: dict[str, dict[str, str]] = field(default_factory=dict, repr=False)
    source: dict[str, Any] | None = None

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def columns(self) -> list[str]:
        """The column names, trimmed."""
        return self.cells.columns.tolist()

    def place(self, position: int) -> str:
        """Where the row at `position` is, for a message."""
        return f"Row {self.row_numbers[position]} of {self.name}"

    def match_column(self, wanted: str) -> str | None:
        """The column called `wanted`, whatever its case, spaces and underscores, or None."""
        if wanted in self.cells.columns:
            return wanted
        matches = self._columns_by_key.get(name_key(wanted), [])
        if len(matches) > 1:
            raise ValueError(
                f"{wanted!r} could be any of the columns {listed(matches)} in {self.name}. "
                "Spell it exactly."
            )
        return matches[0] if matches else None

    def find_column(self, wanted: str) -> str:
        """As `match_column`, but a missing column is an error that lists the near ones."""
        if (name := self.match_column(wanted)) is not None:
            return name
        keys = difflib.get_close_matches(name_key(wanted), self._columns_by_key)
        near = [name for key in keys for name in self._columns_by_key[key]]
        if near:
            hint = f"Did you mean {' or '.join(map(repr, near))}?"
        elif self.matrix is not None:
            hint = (
                "Labels and ids are arrays with one entry per row, saved beside the features: "
                f"numpy.savez('data.npz', X=X, y=y). It has {listed(self.columns) or 'none'}."
            )
        else:
            hint = (
                f"Its columns are {listed(self.columns)}. If those are not its column names, "
                "pass --header-row, --no-header or --delimiter."
            )
        raise ValueError(f"{self.name} has no column {wanted!r}. {hint}")

    @cached_property
    def _columns_by_key(self) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for name in self.columns:
            groups[name_key(name)].append(name)
        return dict(groups)


def name_key(name: str) -> str:
    """A name without its case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", tidy(name).casefold())


def tidy(text: str) -> str:
    """`text` without the differences that nobody can see."""
    if text.isascii():
        return text.strip()
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return text.replace("\ufeff", "").replace("\u200b", "").strip()


def listed(values: Sequence[str]) -> str:
    """The first few values in quotes, for a message."""
    shown = ", ".join(repr(value[:40]) for value in values[:_LISTED_NAMES])
    rest = len(values) - _LISTED_NAMES
    return f"{shown} and {rest:,} more" if rest > 0 else shown


def column_names(header: Sequence[str], table_name: str) -> list[str]:
    """Trimmed, distinct names. A column without one is named after its position."""
    names = [tidy(cell) or f"column {at}" for at, cell in enumerate(header, 1)]
    index = pd.Index(names)
    if index.has_duplicates:
        raise ValueError(
            f"{table_name} has more than one column called "
            f"{listed(index[index.duplicated()].unique().tolist())}. Give each its own name, "
            "or pass --header-row or --no-header if that row does not hold the names."
        )
    return names


def _is_one_character(text: str | None) -> bool:
    return text is not None and len(text) == 1 and text not in "\r\n"
