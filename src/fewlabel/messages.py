"""How the library speaks: progress and warnings."""

import inspect
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

_listener: ContextVar[Callable[[str], object] | None] = ContextVar("listener", default=None)


class FewlabelWarning(UserWarning):
    """Something about the data or the fit that you should know before using the result."""


def warn(message: str) -> None:
    """Raise a `FewlabelWarning` that points at the caller's own line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("fewlabel."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FewlabelWarning, stacklevel=level)


def report(step: str) -> None:
    """Tell whoever is listening which step has begun. Silent by default."""
    if listener := _listener.get():
        listener(step)


@contextmanager
def progress_to(listener: Callable[[str], object] | None) -> Iterator[None]:
    """Send the steps reported inside the block to `listener`; None silences them."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def progress_shown(verbose: bool) -> AbstractContextManager[None]:
    """Write the steps reported inside the block to standard error if `verbose`."""
    return progress_to(lambda step: print(step, file=sys.stderr)) if verbose else nullcontext()
