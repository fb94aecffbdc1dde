"""Rows of a workbook's sheet."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fewlabel.project.tables import limits
from fewlabel.project.tables.frames import cell_text, holds_fractions
from fewlabel.project.tables.table import listed, name_key

_DIMENSION = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def sheet_rows(
    path: Path, sheet: str | None, notes: list[str]
) -> tuple[Iterator[list[str]], set[int]]:
    """Every row of the chosen sheet as text, and the columns that hold fractions as numbers."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            _check_size(path)
        with path.open("rb") as stream:  # by content, since a file's ending can be wrong
            book = CalamineWorkbook.from_filelike(stream)
        with warnings.catch_warnings():
            # We use no merged ranges, and older releases lack the argument that says so.
            warnings.filterwarnings("ignore", ".*load_merged_cells", DeprecationWarning)
            chosen = _named(book, path, str(sheet)) if sheet else _only_table(book, path, notes)
        rows = chosen.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(
            f"{path.name} cannot be opened as a workbook ({error}). If it is damaged or has a "
            "password, save it again without one, or as CSV."
        ) from error
    columns = enumerate(zip(*rows, strict=True))
    return _as_text(rows, path), {at for at, values in columns if holds_fractions(values)}


def _as_text(rows: list[list[Any]], path: Path) -> Iterator[list[str]]:
    for number, row in enumerate(rows, 1):
        cells = [cell_text(value) for value in row]
        if max(map(len, cells), default=0) > limits.MAX_CELL_CHARACTERS:
            raise limits.cell_too_long(f"Row {number} of {path.name}")
        yield cells


def _named(book: Any, path: Path, wanted: str) -> Any:
    names = book.sheet_names
    matches = [name for name in names if name_key(name) == name_key(wanted)]
    if matches:
        return book.get_sheet_by_name(wanted if wanted in names else matches[0])
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return book.get_sheet_by_index(int(wanted) - 1)
    raise ValueError(f"{path.name} has no sheet {wanted!r}. Pass --sheet with {listed(names)}.")


def _only_table(book: Any, path: Path, notes: list[str]) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [
        book.get_sheet_by_name(sheet.name)
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    filled = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in filled if min(sheet.height, sheet.width) > 1] or filled
    if not tables:
        raise ValueError(f"{path.name} is empty.")
    if len(tables) > 1:
        raise ValueError(
            f"{path.name} has several sheets with a table: "
            f"{listed([sheet.name for sheet in tables])}. Choose one with --sheet."
        )
    if len(filled) > 1:
        notes.append(f"The sheet {tables[0].name!r} was read. Pass --sheet for another.")
    return tables[0]


def _check_size(path: Path) -> None:
    """The library holds a sheet as a full rectangle, so one far-off cell can exhaust memory."""
    with zipfile.ZipFile(path) as archive:
        limits.check_unpacked(sum(part.file_size for part in archive.infolist()), path)
        for part in archive.namelist():
            if not re.search(r"worksheets/[^/]+\.xml$", part):
                continue
            with archive.open(part) as stream:
                declared = _DIMENSION.findall(stream.read(4096))
            if declared and 1 < _area(declared) <= limits.MAX_SHEET_CELLS:
                continue
            # The declared size also counts cells that are only formatted.
            if (area := _area(_FILLED_CELL.findall(archive.read(part)))) > limits.MAX_SHEET_CELLS:
                raise ValueError(
                    f"A sheet of {path.name} spans {area:,} cells; the limit is "
                    f"{limits.MAX_SHEET_CELLS:,}. Delete stray cells far from the table, "
                    "or save it as CSV."
                )


def _area(references: list[tuple[bytes, bytes]]) -> int:
    letters = max((column for column, _ in references), key=lambda c: (len(c), c), default=b"")
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
    return width * max((int(row) for _, row in references), default=0)
