"""Opening a text file, packed or not, in its own encoding."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from fewlabel.project.tables import limits

_BLOCK_BYTES = 2**16
_GZIP_SIGNATURE = b"\x1f\x8b"
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


@contextmanager
def open_text(path: Path, encoding: str | None, notes: list[str]) -> Iterator[IO[str]]:
    """The text of `path` from after any byte-order mark, with its line ends untouched."""
    try:
        sample = _survey(path)
        chosen = encoding or _detect_encoding(sample)
        if not encoding and chosen == "cp1252":
            notes.append("The text was read as cp1252. If letters look wrong, pass --encoding.")
        with _open_bytes(path) as raw:
            try:
                stream = io.TextIOWrapper(raw, chosen, newline="")
            except LookupError:
                raise ValueError(
                    f"--encoding {chosen} is not known. Examples: utf-8, cp1250, shift_jis."
                ) from None
            rewind(stream)
            yield stream
    except UnicodeError as error:
        raise ValueError(
            f"{path.name} is not valid {chosen} text. If it is a table, save it as UTF-8 CSV "
            "or pass its --encoding."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(
            f"{path.name} is damaged or cut short ({error}). Copy it again."
        ) from error


def rewind(stream: IO[str]) -> None:
    """Go back to the first character that is not a byte-order mark."""
    stream.seek(0)
    if stream.read(1) != "\ufeff":
        stream.seek(0)


def _open_bytes(path: Path) -> Any:
    with path.open("rb") as raw:
        if raw.read(2) != _GZIP_SIGNATURE:
            return path.open("rb")
        raw.seek(max(path.stat().st_size - 4, 0))
        declared = int.from_bytes(raw.read(4), "little")
    # The last bytes hold the size, unless the file was cut short: then they can be anything.
    if declared <= 1032 * path.stat().st_size:  # the most that gzip can achieve
        limits.check_unpacked(declared, path)
    return gzip.open(path)


def _survey(path: Path) -> bytes:
    """Check the limits on size, and return the first lines that are more than plain ASCII."""
    sample, n_bytes, unbroken = b"", 0, 0
    with _open_bytes(path) as raw:
        while block := raw.read(_BLOCK_BYTES):
            if not sample and (not block.isascii() or _is_wide(block)):
                block += raw.readline(_BLOCK_BYTES)
                sample = block
            n_bytes += len(block)
            unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
            if n_bytes > limits.ALWAYS_UNPACKED_BYTES:
                limits.check_unpacked(n_bytes, path)
            if unbroken > limits.MAX_LINE_BYTES:
                raise ValueError(
                    f"{path.name} has a line of over {limits.MAX_LINE_BYTES >> 20} MiB, which is "
                    "the limit. A table needs a line for each row."
                )
    return sample


def _is_wide(sample: bytes) -> bool:
    """Whether zero bytes are as common as in UTF-16, rather than strays."""
    return sample.startswith(_UTF16_MARKS) or (
        b"\0" in sample and 10 * sample.count(0) > len(sample)
    )


def _detect_encoding(sample: bytes) -> str:
    if not sample:
        return "utf-8"
    from charset_normalizer import from_bytes

    # Left to choose among all encodings, the library misreads small Western files.
    allowed = ["utf_8", "cp1252"]
    if _is_wide(sample):
        allowed, sample = ["utf_16", "utf_16_le", "utf_16_be"], sample[: len(sample) // 2 * 2]
    matches = from_bytes(sample, cp_isolation=allowed, threshold=100, preemptive_behaviour=False)
    names = [match.encoding for match in matches]
    return "utf-8" if "utf_8" in names or not names else names[0]
