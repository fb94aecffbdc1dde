"""Keeping text in a CSV file from running as a spreadsheet formula, and undoing that."""

import re
from dataclasses import replace

import pandas as pd

from fewlabel.project.tables.numerals import CURRENCY
from fewlabel.project.tables.table import Table

_SIGNED_NUMBER = rf"[-+](?:{CURRENCY})?[\d.,'\xa0\u202f ]*(?:[eE][-+]?\d+)? ?(?:%|{CURRENCY})?"
# Leading apostrophes count too, or '=1 and an escaped =1 could not be told apart afterwards.
_FORMULA = rf"'*(?:[\t\r]|(?! *{_SIGNED_NUMBER}(?:\0|\Z))[ \n]*[-+=@])"
_STARTS_FORMULA = re.compile(_FORMULA.replace(r"(?:\0|\Z)", r"\Z"))
_HOLDS_FORMULA = re.compile(rf"\0(?=['\t\r \n=@+-])(?!-[\d.]+\0){_FORMULA}")


def escape_formula(text: str) -> str:
    """`text` with a leading apostrophe if a spreadsheet would run it.

    Examples
    --------
    >>> [escape_formula(text) for text in ("=1+1", "-2.5", "-2+3")]
    ["'=1+1", '-2.5', "'-2+3"]
    """
    return f"'{text}" if _STARTS_FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    """The exact inverse of `escape_formula`."""
    return text[1:] if text.startswith("'") and _STARTS_FORMULA.match(text) else text


def escape_column(cells: list[str], joined: str) -> list[str]:
    """`escape_formula` of every cell. `joined`, the cells between NULs, shows if any needs it."""
    if not any(sign in joined for sign in "=+-@\t\r"):
        return cells
    if joined.count("\0") < len(cells) and not _HOLDS_FORMULA.search("\0" + joined):
        return cells
    return list(map(escape_formula, cells))


def unescape_table(table: Table) -> Table:
    """A table that `write_csv` wrote, with its original text. Other formats stay as they are."""
    if table.delimiter is None:
        return table
    names = [unescape_formula(name) for name in table.columns]
    rows = [[unescape_formula(cell) for cell in row] for row in table.cells.to_numpy().tolist()]
    return replace(table, cells=pd.DataFrame(rows, columns=names, dtype=object))
