"""Imports of optional dependencies, with the install command when one is missing."""

from importlib import import_module
from types import ModuleType


def require(module: str, *, extra: str) -> ModuleType:
    """Import `module`, which the named extra of fewlabel installs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}, which comes with fewlabel's '{extra}' extra. "
            f'In your copy of fewlabel, run: pip install ".[{extra}]"'
        ) from error
