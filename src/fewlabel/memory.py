"""Refusing a job that cannot fit in memory before it starts."""

import os
from contextlib import suppress
from pathlib import Path

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_ASSUMED_BYTES = 64 * 2**30  # where the system does not say, as on Windows


def machine_bytes() -> int:
    """The memory of this machine, or of this container if that is less."""
    total = _ASSUMED_BYTES
    with suppress(AttributeError, ValueError):
        total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):
        total = min(total, int(_CONTAINER_LIMIT.read_text()))
    return total


def require_memory(n_bytes: float, *, job: str, remedy: str) -> None:
    """Raise `MemoryError` with the estimate and the way out if `n_bytes` will not fit."""
    total = machine_bytes()
    if n_bytes > total:
        raise MemoryError(
            f"{job} needs about {n_bytes / 2**30:,.1f} GiB, "
            f"but this machine has {total / 2**30:,.1f} GiB. {remedy}"
        )
