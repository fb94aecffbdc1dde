"""Timing contenders side by side."""

import time
from collections.abc import Callable


def race(contenders: dict[str, Callable], repeats: int = 3) -> dict[str, tuple[float, object]]:
    """Each contender's best time in seconds, and its result. They take turns to share drift."""
    best: dict[str, tuple[float, object]] = {}
    for _ in range(repeats):
        for name, run in contenders.items():
            start = time.perf_counter()
            result = run()
            seconds = time.perf_counter() - start
            if name not in best or seconds < best[name][0]:
                best[name] = seconds, result
    return best
