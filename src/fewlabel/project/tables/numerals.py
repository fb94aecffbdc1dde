"""Numbers as people write them: 1,234.5 and 1.234,5, 12%, $3, (4.00), yes and no."""

import io
import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

CURRENCY = r"(?:(?:US|[ACR])?\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?|zł)"
"""A pattern for the sign or code of a currency."""

GAPS = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", r"\n", "(blank)", "(null)"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
"""What stands for a missing value in any column, in lower case."""

NUMBER_GAPS = GAPS | {"-", "--", "\u2013", "\u2014", ".", "..", "none", "missing", "unknown"}
"""The same among numbers and dates. Among words these could be categories."""

_TRUTHS = dict.fromkeys(["true", "yes", "y", "t", "wahr", "vrai", "ja", "oui"], 1.0)
_TRUTHS |= dict.fromkeys(["false", "no", "n", "f", "falsch", "faux", "nein", "non"], 0.0)

_MANY_CELLS = 10_000
_MARKS = {"point": ".", "comma": ","}
_DECORATED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?:{CURRENCY} ?(?P<inner_sign>-)?)?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<power>[eE][-+]?\d+)?"
    rf" ?(?:(?P<percent>%)|{CURRENCY})?(?P<late_sign>-)?(?(open)\))"
)
_PLAIN_SIGNS = str.maketrans("\u2212\u2013\xa0\u202f\u2009\u2019", "--   '")
_PLAIN_SIGNS |= {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # full-width forms
_DIGITS = {
    name: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:{groups}))(?:[{mark}](\d*))?")
    for name, mark, groups in [
        ("point", ".", r"(?:[,' ]\d{3})+|(?:,\d\d)+,\d{3}"),  # the second is India's 12,34,567
        ("comma", ",", r"(?:[.' ]\d{3})+"),
    ]
}
# A mark is decimal if it cannot be separating thousands, or if the other mark plainly is.
_SHOWS_DECIMAL = {
    name: re.compile(
        rf"[{mark}](?:(?=\d)(?!\d{{3}}(?![\deE]))(?!\d\d[{mark}])|(?<=\d{{4}}.)\d|(?<!\d.)\d"
        rf"|(?<=0.)(?<!\d0.)\d|(?<=[{other}' ]\d{{3}}.)\d)|[{other}]\d{{3}}[{other}]\d{{3}}"
    )
    for name, mark, other in [("point", ".", ","), ("comma", ",", ".")]
}
_TWO_READINGS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![\d.,eE])")


def parse_number(text: str, decimal: str = "point") -> float:
    """The number in trimmed `text`, or NaN. `decimal` only decides where both marks make sense.

    Examples
    --------
    >>> parse_number("1.234,5 €"), parse_number("1,234"), parse_number("1,234", "comma")
    (1234.5, 1234.0, 1.234)
    """
    parts = _DECORATED.fullmatch(text if text.isascii() else text.translate(_PLAIN_SIGNS))
    if not parts:
        return np.nan
    other = "comma" if decimal == "point" else "point"
    digits = _DIGITS[decimal].fullmatch(parts["digits"]) or _DIGITS[other].fullmatch(
        parts["digits"]
    )
    if not digits:
        return np.nan
    whole = digits[1] if digits[1].isdigit() else re.sub(r"\D", "", digits[1])
    power = parts["power"] or ("e-2" if parts["percent"] else "")
    value = float(f"{whole}.{digits[2] or 0}{power}")
    negative = parts["open"] or "-" in parts.group("sign", "inner_sign", "late_sign")
    return -value if negative else value


def is_number(text: str) -> bool:
    """Whether `text` spells a number."""
    return not np.isnan(parse_number(text.strip()))


def parse_truth(text: str) -> float:
    """1 for a word such as yes or TRUE, 0 for its opposite, otherwise NaN."""
    return _TRUTHS.get(text.lower(), np.nan)


def are_truths(texts: Iterable[str]) -> bool:
    """Whether all `texts` say yes or no. Single letters must be a pair, unlike F and N."""
    letters = set()
    for text in map(str.lower, texts):
        if text not in _TRUTHS:
            return False
        if len(text) == 1:
            letters.add(text)
    return letters <= {"y", "n"} or letters <= {"t", "f"}


def parse_plain(cells: np.ndarray, joined: str, decimal: str) -> np.ndarray | None:
    """All `cells` at once if each is empty or a bare number, else None. `joined` has one a line."""
    other = "," if decimal == "point" else "."
    if other in joined or "_" in joined:  # float() would take 1_2 for 12
        return None
    if len(cells) >= _MANY_CELLS and _are_short_decimals(data := _lines(joined), len(cells)):
        return _parse_lines(data, _MARKS[decimal])
    if decimal == "comma":
        swapped = np.array(joined.replace(",", ".").split("\n"), dtype=object)
        if len(swapped) != len(cells):
            return None
        cells = swapped
    if "\n\n" in f"\n{joined}\n":
        cells = np.where(cells == "", np.array(np.nan, object), cells)
    with suppress(ValueError):
        return np.fromiter(map(float, cells.tolist()), np.float64, len(cells))
    return None


def _lines(joined: str) -> bytes:
    return joined.encode(errors="replace") + b"\n"


def _are_short_decimals(data: bytes, n_cells: int) -> bool:
    """Up to 15 digits, pandas' quick parser gives exactly what `float` does."""
    if data.translate(None, b"0123456789.,-\n"):
        return False
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    return len(ends) == n_cells and np.diff(ends, prepend=-1).max() <= 16


def _parse_lines(data: bytes, mark: str) -> np.ndarray | None:
    with suppress(ValueError):
        return pd.read_csv(
            io.BytesIO(data),
            sep=";",
            decimal=mark,
            names=["value"],
            dtype=np.float64,
            skip_blank_lines=False,
        )["value"].to_numpy()
    return None


def decimal_shown(joined: str) -> str | None:
    """The decimal mark that these numbers, one a line, give away. None if neither or both."""
    present = [name for name, mark in _MARKS.items() if mark in joined]
    if len(present) == 1 and _SHOWS_DECIMAL[present[0]].search(joined):
        return present[0]
    shown = [name for name in _MARKS if present and _SHOWS_DECIMAL[name].search(joined)]
    return shown[0] if len(shown) == 1 else None


def number_with_two_readings(joined: str) -> str | None:
    """The first number such as 1.234, whose mark could be decimal or separate thousands."""
    found = ("." in joined or "," in joined) and _TWO_READINGS.search(joined)
    return found[0] if found else None
