"""Writing tables as CSV and as workbooks, with text that stays text."""

import io
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from fewlabel.project.atomic import atomic_write
from fewlabel.project.tables.formulas import escape_column
from fewlabel.project.tables.frames import cell_text, column_text

_BLOCK_CELLS = 100_000
_QUOTED_MARKS = ',"\r\n;\t'  # some spreadsheets split at semicolons and tabs as well
_NEEDS_QUOTES = re.compile(f"[{_QUOTED_MARKS}]")
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL_CHARACTERS = 1_048_575, 16_384, 32_767
_SHORT_NUMBER = re.compile(r"-?[0-9.]{1,11}")  # spreadsheets show longer ones rounded
_WIDEST_COLUMN = 60


def write_csv(
    path: str | os.PathLike[str],
    frames: pd.DataFrame | Iterable[pd.DataFrame],
    *,
    bom: bool = False,
) -> int:
    """Write one DataFrame, or consecutive chunks of one, as UTF-8 with commas.

    Text that would run as a formula gets a leading apostrophe, which `unescape_table` undoes.
    Excel needs `bom=True` to show accents. Returns the number of rows.
    """
    n_rows, header = 0, None
    with atomic_write(path) as stream:
        for frame in [frames] if isinstance(frames, pd.DataFrame) else frames:
            names = [cell_text(name) for name in frame.columns]
            if header is None:
                header = names
                stream.write("\ufeff".encode() * bom + _csv_lines([[name] for name in names]))
            if names != header:
                raise ValueError(f"Every chunk needs the columns {header}, but one has {names}.")
            columns = [
                column.to_numpy() if column.dtype == object else column_text(column)
                for _, column in frame.items()
            ]
            step = max(_BLOCK_CELLS // len(names), 500)
            for start in range(0, len(frame), step):
                stream.write(
                    _csv_lines([cells[start : start + step].tolist() for cells in columns])
                )
            n_rows += len(frame)
    return n_rows


def write_workbook(
    path: str | os.PathLike[str],
    frame: pd.DataFrame,
    *,
    answer_column: str | None = None,
    classes: Sequence[str] = (),
) -> None:
    """Write an .xlsx file whose cells read back as the same text, and are never formulas or links.

    `answer_column` is formatted as text, so that a typed 007 stays 007. It gets a drop-down of
    `classes`, and asks before it takes a new one.
    """
    from xlsxwriter import Workbook

    if len(frame) > _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS:
        raise ValueError(
            f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, and this table "
            f"has {len(frame):,} and {frame.shape[1]:,}. Write it as CSV."
        )
    packed = io.BytesIO()
    book = Workbook(packed, {"in_memory": True})
    sheet = book.add_worksheet("rows")
    sheet.freeze_panes(1, 0)
    as_text, bold = book.add_format({"num_format": "@"}), book.add_format({"bold": True})
    for at, (label, column) in enumerate(frame.items()):
        name, cells = cell_text(label), column_text(column).tolist()
        is_answer = name == answer_column
        widest = max(map(len, [name, *cells, *(classes if is_answer else ())]))
        sheet.set_column(at, at, min(widest + 3, _WIDEST_COLUMN), as_text if is_answer else None)
        _write_text(sheet, 0, at, name, bold)
        for row, text in enumerate(cells, 1):
            if not is_answer and _is_exact_number(text):
                sheet.write_number(row, at, float(text))
            elif text:
                _write_text(sheet, row, at, text, as_text)
        if is_answer and len(classes) and cells:
            sheet.data_validation(1, at, len(cells), at, _drop_down(book, classes, as_text))
    book.close()
    with atomic_write(path) as stream:
        stream.write(packed.getbuffer())


def _csv_lines(columns: list[list[str]]) -> bytes:
    """Column by column, most cells need no look of their own, unlike in the csv module."""
    rows: Iterable[str] = map(",".join, zip(*map(_csv_cells, columns), strict=True))
    if len(columns) == 1:
        rows = (row or '""' for row in rows)
    return ("\n".join(rows) + "\n").encode(errors="backslashreplace")


def _csv_cells(cells: list[Any]) -> list[str]:
    try:
        joined = "\0".join(cells)
    except TypeError:  # rare, and quicker than checking first that all are text
        return _csv_cells(list(map(cell_text, cells)))
    cells = escape_column(cells, joined)
    marks = [mark for mark in _QUOTED_MARKS if mark in joined]
    if '"' in marks:
        cells = [cell.replace('"', '""') for cell in cells]
    if len(marks) > 1:
        return [f'"{cell}"' if _NEEDS_QUOTES.search(cell) else cell for cell in cells]
    return [f'"{cell}"' if marks[0] in cell else cell for cell in cells] if marks else cells


def _is_exact_number(text: str) -> bool:
    if not _SHORT_NUMBER.fullmatch(text) or text.count(".") > 1 or not text.strip("-."):
        return False
    return text != "-0" and cell_text(float(text)) == text


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if len(text) > _SHEET_CELL_CHARACTERS:
        raise ValueError(
            f"Row {row + 1} has a cell of {len(text):,} characters, and a workbook's cells hold "
            f"{_SHEET_CELL_CHARACTERS:,}. Write it as CSV."
        )
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup and write it unescaped.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)


def _drop_down(book: Any, classes: Sequence[str], style: Any) -> dict[str, str]:
    """The classes go on a hidden sheet, since a list in the rule itself holds 255 characters."""
    sheet = book.add_worksheet("classes")
    sheet.hide()
    for row, name in enumerate(classes):
        _write_text(sheet, row, 0, name, style)
    return {
        "validate": "list",
        "source": f"=classes!$A$1:$A${len(classes)}",
        "error_type": "warning",
        "error_title": "New class",
        "error_message": "This is not one of the classes so far. Keep it as a new class?",
    }
