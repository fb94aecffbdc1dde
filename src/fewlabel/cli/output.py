"""What commands print: results on standard output, and all else on standard error."""

import json
import os
import re
import shlex
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from fewlabel.messages import progress_to

MISTAKE, REFUSED, SYSTEM, INTERRUPTED, PIPE_CLOSED = 2, 3, 4, 130, 141

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_LISTED_CLASSES = 15
# The library names its keywords. Text in quotes is the user's own, and is passed over.
_OWN_TERMS = {
    r"(?<!\w)'[^'\n]*'": r"\g<0>",
    r"(?<![-\w])text=[\"']([^\"']*)[\"']": r"--text \1",
    r"(?<![-\w])unlabeled=None": "--unlabeled none",
    r"(?<![-\w])unlabeled=": "--unlabeled=",
    r"`unlabeled` setting": "--unlabeled option",
    r"`?\bclass_prior\b`?": "--class-prior",
    r"give a class prior": "pass --class-prior",
    r"`?\brandom_rows\b`?": "--no-random-labels",
    r"\bAutoClassifier\b": "--method auto",
    r"\bX (has|lacks)\b": r"The table \1",
}


def show(result: dict[str, Any], lines: Iterable[str], *, as_json: bool) -> None:
    """Print a command's result, as one JSON object or as lines to read."""
    _print(
        json.dumps(result, indent=2, allow_nan=False) if as_json else "\n".join(lines), sys.stdout
    )


def fail(error: BaseException, *, as_json: bool) -> int:
    """Say what went wrong in one message, and return the exit code."""
    if isinstance(error, BrokenPipeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit flushes again
        return PIPE_CLOSED
    problems = getattr(error, "problems", None)
    code, message = REFUSED if problems else MISTAKE, str(error)
    if isinstance(error, KeyboardInterrupt):
        code, message = INTERRUPTED, "Interrupted."
    elif isinstance(error, MemoryError):
        code, message = SYSTEM, message or "There is not enough memory."
    elif isinstance(error, OSError):
        is_wrong_path = isinstance(
            error, FileNotFoundError | IsADirectoryError | NotADirectoryError
        )
        code = MISTAKE if is_wrong_path or isinstance(error, FileExistsError) else SYSTEM
        message = f"{error.filename}: {error.strerror}." if error.filename else message
    message = in_own_terms("\n".join([message, *getattr(error, "__notes__", [])]))
    _print(f"Error: {message}", sys.stderr)
    if as_json:
        show({"error": message, "problems": problems or [], "exit_code": code}, (), as_json=True)
    return code


@contextmanager
def tidy_messages() -> Iterator[None]:
    """Show each step, and each warning once, as a line on standard error."""
    seen = set()

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            _print(f"Warning: {in_own_terms(str(message))}", sys.stderr)

    with warnings.catch_warnings(), progress_to(lambda step: _print(f"... {step}", sys.stderr)):
        warnings.showwarning = show_warning
        yield


def in_own_terms(message: str) -> str:
    """A message of the library, with options spelled as the command line takes them."""

    def translate(found: re.Match[str]) -> str:
        pattern = next(pattern for pattern in _OWN_TERMS if re.fullmatch(pattern, found[0]))
        return re.sub(pattern, _OWN_TERMS[pattern], found[0])

    return re.sub("|".join(_OWN_TERMS), translate, message)


def command_line(*words: object) -> str:
    """A command that can be pasted into a shell."""
    return shlex.join(["fewlabel", *map(str, words)])


def table_lines(header: Sequence[str], rows: Iterable[Sequence[object]], align: str) -> list[str]:
    """Aligned columns. `align` has < or > for each."""
    cells = [[" ".join(str(cell).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(["", *map("{:{}{}}".format, row, align, widths)]).rstrip() for row in cells]


def fit_lines(summary: dict[str, Any]) -> list[str]:
    """A project's summary for the terminal."""
    classes = summary["classes"]
    lines = [
        f"{summary['rows']:,} rows: {summary['labelled']:,} labelled, "
        f"{summary['predicted']:,} predicted.",
        *summary["notes"],
    ]
    if whole := summary["whole_table"]:
        lines.insert(0, f"The project holds a sample of the {whole['rows']:,} rows of the table.")
    if classes:
        counts = [(c["name"], f"{c['given']:,}", f"{c['predicted']:,}") for c in classes]
        lines += [
            "",
            *table_lines(("class", "given", "predicted"), counts[:_LISTED_CLASSES], "<>>"),
        ]
    if len(classes) > _LISTED_CLASSES:
        lines.append(f"  and {len(classes) - _LISTED_CLASSES:,} more classes, in the report")
    return [*lines, "", *map(in_own_terms, summary["findings"])]


def closing_lines(summary: dict[str, Any]) -> list[str]:
    """Where the results are, and what to do next."""
    lines = ["", f"Wrote {summary['labels_file']} and {summary['report_file']}."]
    if (whole := summary["whole_table"]) and whole["labels_are_current"]:
        lines.append(f"All {whole['rows']:,} rows are labelled in {whole['labels_folder']}.")
    elif whole and summary["assessment"]:
        lines.append(
            f"{whole['labels_folder']} is not up to date. To label all {whole['rows']:,} rows: "
            f"{command_line('fit', summary['project'])} [--scheduler ADDRESS]"
        )
    if summary["labelled"] < summary["rows"]:
        lines.append(
            f"To label more: {command_line('next', summary['project'], '-o', 'batch.csv')}"
        )
    else:
        lines.append(f"To check the labels: {command_line('suspects', summary['project'])}")
    return lines


def _print(text: str, stream: TextIO) -> None:
    """Cells cannot steer the terminal, and what it cannot show is spelled out."""
    text = _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
