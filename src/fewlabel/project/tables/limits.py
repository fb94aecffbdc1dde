"""The stated limits on input, and their refusals."""

from pathlib import Path

MAX_CELL_CHARACTERS = 131_072  # also the limit of Python's csv module
MAX_LINE_BYTES = 16 * 2**20
MAX_COLUMNS = 20_000
MAX_CLASSES = 1_000
MAX_SHEET_CELLS = 50_000_000
MAX_UNPACKING_RATIO = 200
ALWAYS_UNPACKED_BYTES = 128 * 2**20


def check_columns(n_columns: int, name: str) -> None:
    """Refuse a table that is too wide."""
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"{name} has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}. "
            "Save wide numeric data as a .npy or .npz file, which has no such limit."
        )


def check_unpacked(n_bytes: int, path: Path) -> None:
    """Refuse a packed file that swells far more than real tables do."""
    if n_bytes > max(ALWAYS_UNPACKED_BYTES, MAX_UNPACKING_RATIO * path.stat().st_size):
        raise ValueError(
            f"{path.name} unpacks to {n_bytes / 2**20:,.0f} MiB or more. The limit is "
            f"{MAX_UNPACKING_RATIO} times a file's own size, or {ALWAYS_UNPACKED_BYTES >> 20} MiB "
            "if that is more. If you trust the file, save it again without compression."
        )


def cell_too_long(place: str) -> ValueError:
    """The refusal of a cell past the limit."""
    return ValueError(
        f"{place} has a cell of over {MAX_CELL_CHARACTERS:,} characters, which is the limit. "
        "Shorten it, or look for a quotation mark that is never closed."
    )
