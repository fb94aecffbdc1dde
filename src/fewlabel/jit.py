"""The one way that kernels are compiled.

Kernels are serial and release the GIL; `fewlabel.threads` runs them side by side. Numba's own
parallel mode can abort under threads or after a fork. Import this module only from kernel files,
and those only for large inputs, so that small jobs never load Numba.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba import extending

# Sums may be reordered and fused, but NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's decorator for code written in LLVM instructions. Callers omit the first argument."""
    return extending.intrinsic(function)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """A part of a kernel, compiled into each caller."""
    return numba.njit(inline="always", **_OPTIONS)(function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, and cache it on disk if any folder is writable."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return numba.njit(**_OPTIONS)(function)
