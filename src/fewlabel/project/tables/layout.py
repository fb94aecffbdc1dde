"""Finding the table in a grid of cells: titles above it, its header, and totals below it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np

from fewlabel.project.tables.numerals import (
    GAPS,
    NUMBER_GAPS,
    decimal_shown,
    is_number,
    parse_number,
    parse_plain,
)
from fewlabel.project.tables.table import Table, listed

Row = list[str]
_Ending = tuple[np.ndarray, float]

_BODY_ROWS = 50
_TITLE_ROWS = 30
_FOOTER_ROWS = 5
_SUMMARY_ROWS, _SUMMARY_COLUMNS, _SAMPLE_ROWS = 3, 50, 200
_TOO_LUCKY = 1e-5
_LARGEST_SUMMED = 1e100  # its square is still finite
_SENTENCE_WORDS = 5
_TOTAL = re.compile(
    r"(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|gesamtergebnis|totaal|totale|somme|suma"
    r"|average|mean)(?: ?\(.*\)| \w+)? ?:?",
    re.IGNORECASE,
)


def count_filled(row: Row) -> int:
    """The number of cells with more than spaces in them."""
    return sum(map(bool, map(str.strip, row)))


def find_first_row(rows: list[Row]) -> int:
    """The position of the first row that is as full as a table's, and so no title or comment."""
    filled = [count_filled(row) for row in rows]
    lengths = Counter(len(row) for row, n in zip(rows, filled, strict=True) if n)
    usual = max(lengths, key=lambda length: (lengths[length] * min(length, 3), length))
    width = max(n for row, n in zip(rows, filled, strict=True) if len(row) <= usual)
    for at, (row, n) in enumerate(zip(rows, filled, strict=True)):
        if not n or (row[0].startswith("#") and len(row) != usual):
            continue
        below = [count for count in filled[at + 1 :] if count][:_TITLE_ROWS]
        stands_apart = filled[at + 1 : at + 2] == [0]
        lacks_index_name = n == width - 1 and not row[0].strip() and row[-1].strip()
        if n >= min(width, max(below, default=0)) or lacks_index_name:
            return at
        if n > max(width / 2, 2) and not stands_apart:
            return at
    return filled.index(width)


def require_header(header: Row, body: list[Row], row_number: int, name: str) -> None:
    """Stop if `header` looks like one more row of `body`, which would otherwise be lost."""
    body = [row for row in body if row != header]
    like_data, numbers = _is_a_line_of_text(header), []
    for at, cell in enumerate(map(str.strip, header)):
        if cell.lower() in NUMBER_GAPS:
            continue
        below = [row[at].strip() for row in body if at < len(row)]
        if not is_number(cell):
            if _holds_numbers(below[:_BODY_ROWS]):
                return
            like_data |= cell in below
        else:
            numbers.append(parse_number(cell))
            like_data |= _holds_numbers(below[:_BODY_ROWS])
    if like_data and not _is_a_scale(numbers):
        raise ValueError(
            f"Row {row_number} of {name} looks like data, not column names: {listed(header[:5])}. "
            "Pass --no-header to call the columns 'column 1', 'column 2' and so on, "
            f"or --header-row {row_number} if these are the names."
        )


def starts_with_units(body: list[Row]) -> bool:
    """Whether the first row has words, such as units, wherever the rest have numbers."""
    if len(body) < 3:
        return False
    first, *rest = body[:_BODY_ROWS]
    if any(map(is_number, first)):
        return False
    units, others = [], ""
    for at, cell in enumerate(map(str.strip, first)):
        if not _holds_numbers([row[at] for row in rest if at < len(row)]):
            others += cell
        elif cell.lower() not in GAPS:
            units.append(cell)
    words = [unit for unit in units if unit.lower() not in NUMBER_GAPS]
    if len(words) > 1 or any(word.startswith(("(", "[")) for word in words):
        return True
    return len(units) > 1 and not others.strip("-")  # a dash stands for "no unit"


def refuse_footer(table: Table, *, is_whole: bool) -> None:
    """Stop if the last rows look like totals or notes rather than data."""
    tail = table.cells.iloc[-_BODY_ROWS:].to_numpy().tolist()
    numbers = table.row_numbers[-_BODY_ROWS:]
    for n_rows in range(min(_FOOTER_ROWS, len(tail) - 2), 0, -1):
        body, footer = tail[:-n_rows], tail[-n_rows:]
        stands_apart = bool(np.diff(numbers)[-n_rows] > np.diff(numbers[:-n_rows]).max())
        if all(_is_total(row, body) or _is_note(row, body, stands_apart) for row in footer):
            raise _footer_error(table, n_rows)
    if is_whole and (n_rows := _count_summary_rows(table)):
        raise _footer_error(table, n_rows)


def _footer_error(table: Table, n_rows: int) -> ValueError:
    cells = [cell for cell in table.cells.iloc[-n_rows] if cell.strip()]
    return ValueError(
        f"{table.place(-n_rows)} looks like totals or a note, not data: {listed(cells[:4])}. Pass "
        f"--skip-footer {n_rows} to end the table above it, or --skip-footer 0 to keep every row."
    )


def _is_a_line_of_text(header: Row) -> bool:
    """Whether a lone column's name is a sentence, as in a file with one text a line."""
    return len(header) == 1 and len(header[0].split()) >= _SENTENCE_WORDS


def _holds_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell.strip().lower() not in NUMBER_GAPS]
    return bool(filled) and sum(map(is_number, filled)) >= 0.9 * len(filled)


def _is_a_scale(numbers: list[float]) -> bool:
    """Whether numbers run as names do: 0, 1, 2, or years, or wavelengths."""
    steps = np.diff(numbers)
    if not len(steps) or not ((steps > 0).all() or (steps < 0).all()):
        return False
    return len(steps) >= 8 or bool((steps == 1).all() and (len(steps) >= 2 or numbers[0] == 0))


def _is_total(row: Row, body: list[Row]) -> bool:
    words = [
        (at, cell)
        for at, cell in enumerate(map(str.strip, row))
        if cell.lower() not in NUMBER_GAPS and not is_number(cell)
    ]
    if len(words) != 1 or not _TOTAL.fullmatch(words[0][1]):
        return False
    at, word = words[0]
    if " " in word and not any(map(is_number, row)):
        return False  # text, such as "Total recall"
    if any(other[at].strip() == word for other in body):
        return False  # a category, such as "average"
    return "total" in word.lower() or not any(map(str.strip, row[:at]))


def _is_note(row: Row, body: list[Row], stands_apart: bool) -> bool:
    if count_filled(row) != 1 or not row[0].strip() or is_number(row[0]):
        return False
    if _holds_numbers([other[0] for other in body]):
        return row[0].strip().lower() not in NUMBER_GAPS
    return (stands_apart or len(row) > 3) and min(map(count_filled, body)) > 1


def _count_summary_rows(table: Table) -> int:
    """How many of the last rows start with one of sums or averages, whatever it is called."""
    cells = table.cells.to_numpy(object)
    for n_rows in range(min(_SUMMARY_ROWS, len(cells) - _FOOTER_ROWS), 0, -1):
        rows = cells[: len(cells) - n_rows + 1]
        places = (at for at, cell in enumerate(rows[-1]) if is_number(cell))
        columns = [rows[:, at] for at in islice(places, _SUMMARY_COLUMNS)]
        # A sample spares reading whole columns for an ordinary last row.
        samples = [_above_and_last(c[:: -(len(c) // _SAMPLE_ROWS + 1)][::-1]) for c in columns]
        if columns and (_end_in_sums(columns, samples) or _end_in_averages(columns, samples)):
            return n_rows
    return 0


def _end_in_sums(columns: list[np.ndarray], samples: list[_Ending]) -> bool:
    large = [
        _above_and_last(column)
        for column, (above, last) in zip(columns, samples, strict=True)
        if abs(last) > 2 * np.abs(above).max() > 0
    ]
    n_sums = sum(np.isclose(above.sum(), last, rtol=1e-4) for above, last in large)
    return n_sums >= min(2, len(columns))


def _end_in_averages(columns: list[np.ndarray], samples: list[_Ending]) -> bool:
    """Whether each column ends in its mean, to more digits than luck would give."""
    steps = [10.0 ** -len(re.sub(r"^.*[.,]|^[^.,]*$|\D", "", column[-1])) for column in columns]
    luck = 1.0
    for step, (above, last) in zip(steps, samples, strict=True):
        if abs(last - above.mean()) > step + 5 * above.std() / np.sqrt(len(above)):
            return False
        luck *= step / max(above.std(), step)
    return luck < _TOO_LUCKY and all(
        abs(last - above.mean()) <= 0.51 * step + 1e-9 * abs(last)
        for step, (above, last) in zip(steps, map(_above_and_last, columns), strict=True)
    )


def _above_and_last(cells: np.ndarray) -> _Ending:
    """The numbers above the last cell, or a lone zero if there are none, and the last."""
    joined = "\n".join(cells.tolist())
    decimal = decimal_shown(joined) or "point"
    values = parse_plain(cells, joined, decimal)
    if values is None:
        values = np.array([parse_number(cell.strip(), decimal) for cell in cells])
    above = values[:-1][np.abs(values[:-1]) < _LARGEST_SUMMED]
    return above if len(above) else np.zeros(1), values[-1]
