"""Dates as people write them: 2024-02-01, 1.2.2024, 2/1/24 and 1 Feb 2024, with any time of day."""

import re
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_MONTH, _WEEKDAY = r"(?P<month>[a-z]{3,9})\.?", r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:,? |t| at )(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?"
)
_EITHER_ORDER, *_FIXED_ORDERS = (
    re.compile(date + _TIME, re.IGNORECASE)
    for date in (
        rf"(?P<day>\d\d?)(?P<mark>[-/])(?P<month>\d\d?)(?P=mark){_YEAR}",
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        # With dots the day comes first. 1.2.10 is more likely a version number.
        rf"(?=\d\d\.\d\d\.|.*\d{{4}})(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}",
        rf"{_WEEKDAY}{_DAY}\.?[- /]?{_MONTH},?[- /]?{_YEAR}",
        rf"{_WEEKDAY}{_MONTH}[- ]{_DAY},?[- ]{_YEAR}",
    )
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?")
_SERIAL = re.compile(r"[2-6]\d{4}(?:[.,]\d+)?")  # a spreadsheet's count of days, 1954 to 2091
_DATE_NAME = re.compile(
    r"(?:^|(?<!\bto)(?<!_to)[\W_]|(?-i:(?=D)))date|datum|fecha|timestamp|birthday|[ _](?:at|on)$"
    r"|^(?:day|dob|born|created|updated|modified|joined|opened|closed|due)$",
    re.IGNORECASE,
)
_SERIAL_START = datetime(1899, 12, 30)
_CENTURY_PIVOT = 69  # as in POSIX: 68 is 2068 and 69 is 1969


def parse_dates(texts: Sequence[str], order: str = "dmy") -> np.ndarray:
    """The moments in trimmed `texts`, in UTC where a zone is given, and NaT for the rest.

    `order` only decides where both readings make sense.

    Examples
    --------
    >>> parse_dates(["1/2/24", "Feb 1st, 2024"]).astype("datetime64[D]").astype(str).tolist()
    ['2024-02-01', '2024-02-01']
    """
    spelled = [text if _ISO.fullmatch(text) else _as_iso(text, order) for text in texts]
    moments = pd.to_datetime(spelled, format="ISO8601", errors="coerce", utc=True)
    return moments.tz_localize(None).to_numpy("datetime64[us]")


def is_date_name(name: str) -> bool:
    """Whether a column's name, such as "Order date" or "created_at", promises dates."""
    return bool(_DATE_NAME.search(name))


def are_serials(texts: Collection[str]) -> bool:
    """Whether `texts` could all be dates that lost their format in a spreadsheet, as 45335 did."""
    return len(texts) > 0 and all(map(_SERIAL.fullmatch, texts))


def order_shown(texts: Sequence[str]) -> tuple[str | None, str | None]:
    """The order that a date such as 31/01/2024 gives away, and a date that could be either."""
    orders, undecided = set(), None
    for text in texts:
        if parts := _EITHER_ORDER.fullmatch(text):
            first, second = int(parts["day"]), int(parts["month"])
            if max(first, second) > 12:
                orders.add("dmy" if first > 12 else "mdy")
            elif first != second:
                undecided = undecided or text
    return ("mixed" if len(orders) > 1 else next(iter(orders), None)), undecided


def _as_iso(text: str, order: str) -> str | None:
    text = text.replace("\u202f", " ")
    if parts := _EITHER_ORDER.fullmatch(text):
        day, month = int(parts["day"]), int(parts["month"])
        if month > 12 or (order == "mdy" and day <= 12):
            day, month = month, day
    elif parts := next(filter(None, (form.fullmatch(text) for form in _FIXED_ORDERS)), None):
        day, name = int(parts["day"]), parts["month"].lower()
        month = int(name) if name.isdigit() else _MONTH_NUMBERS.get(name, 0)
    elif _SERIAL.fullmatch(text):
        seconds = round(float(text.replace(",", ".")) * 86_400)
        return (_SERIAL_START + timedelta(seconds=seconds)).isoformat()
    else:
        return None
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < _CENTURY_PIVOT else 1900
    return f"{year:04}-{month:02}-{day:02}{_iso_time(parts)}"


def _iso_time(parts: re.Match[str]) -> str:
    if not parts["hour"]:
        return ""
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    return f" {hour:02}{parts['rest'].replace(',', '.')}{parts['zone'] or ''}"
