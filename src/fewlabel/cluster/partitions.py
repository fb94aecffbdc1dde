"""Passes over a table in parts, as plain Dask graphs.

Every task can run again from its inputs, so Dask recovers from a lost worker by itself.
"""

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any
from uuid import uuid4

import pandas as pd

from fewlabel.extras import require

Work = Callable[[pd.DataFrame], pd.DataFrame]
Reader = Callable[[Any, list[Any] | None], Iterable[pd.DataFrame]]

_FAN_IN = 8


@dataclass(frozen=True)
class Partitions:
    """A table that only workers read. Chunks are indexed by their rows' positions in the whole.

    Attributes
    ----------
    parts : list
        One for each task: a Dask `Delayed`, or any small description.
    lengths : list of int
        The number of rows in each.
    read : callable
        From a part and the wanted columns, or None for all, to its consecutive chunks.
    """

    parts: Sequence[Any]
    lengths: Sequence[int]
    read: Reader

    def __len__(self) -> int:
        return sum(self.lengths)

    @property
    def starts(self) -> list[int]:
        """The position of each part's first row."""
        return list(accumulate(self.lengths, initial=0))[:-1]

    def gather(self, work: Work) -> pd.DataFrame:
        """What `work` keeps of every chunk, in the table's order."""
        return _join(compute(self._tasks(work, _unchanged, None)))

    def reduce(self, work: Work, shrink: Work, columns: list[Any] | None = None) -> pd.DataFrame:
        """As `gather`, but the workers `shrink` what they join, so that little is ever held."""
        tasks, merge = self._tasks(work, shrink, columns), task(_merge)
        while len(tasks) > 1:
            groups = (tasks[at : at + _FAN_IN] for at in range(0, len(tasks), _FAN_IN))
            tasks = [merge(shrink, *group) for group in groups]
        return compute(tasks)[0]

    def _tasks(self, work: Work, shrink: Work, columns: list[Any] | None) -> list[Any]:
        job, run = shared(partial(_fold, self.read, work, shrink, columns)), task(_run)
        return [run(job, *place) for place in zip(self.parts, self.starts, strict=True)]


def task(function: Callable[..., Any]) -> Any:
    """`function`, with its calls put off until `compute`."""
    return require("dask", extra="dask").delayed(function, pure=False)


def shared(value: Any) -> Any:
    """`value` as one node of the graph, which each worker fetches once.

    Scattered data would be lost with its workers, whereas the scheduler keeps a node.
    """
    delayed = require("dask", extra="dask").delayed
    return delayed(value, name=f"fewlabel-{uuid4().hex}", traverse=False)


def compute(tasks: Sequence[Any]) -> Sequence[Any]:
    """The results of `tasks`, from the current Dask scheduler."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # the model, sent once
        return require("dask", extra="dask").compute(*tasks)


def on_one_thread(model: Any) -> Any:
    """A fitted model that starts no threads, since Dask already runs a task on every core."""
    model = copy.copy(model)
    if hasattr(model, "n_jobs"):
        model.n_jobs = 1
    return model


def numbered(chunks: Iterable[pd.DataFrame], start: int) -> Iterator[pd.DataFrame]:
    """Consecutive chunks, indexed by position from `start`."""
    for chunk in chunks:
        yield chunk.set_axis(pd.RangeIndex(start, start := start + len(chunk)))


def _run(job: Callable[[Any, int], pd.DataFrame], part: Any, start: int) -> pd.DataFrame:
    return job(part, start)


def _fold(
    read: Reader, work: Work, shrink: Work, columns: list[Any] | None, part: Any, start: int
) -> pd.DataFrame:
    return _merge(shrink, *map(work, numbered(read(part, columns), start)))


def _merge(shrink: Work, *frames: pd.DataFrame) -> pd.DataFrame:
    return shrink(_join(frames))


def _join(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([frame for frame in frames if len(frame)] or frames[:1])


def _unchanged(frame: pd.DataFrame) -> pd.DataFrame:
    return frame
