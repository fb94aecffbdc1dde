"""Whether the latest answers still changed the predictions for the better."""

from dataclasses import dataclass

import numpy as np

from fewlabel.active.history import ANSWERED, History
from fewlabel.active.models import without
from fewlabel.active.pool import Pool
from fewlabel.scaling import sample_rows

_LEAST_RECENT = 20
_RECENT_SHARE = 1 / 3
_NEGLIGIBLE_GAIN = 0.004
_NEGLIGIBLE_CLASS_GAIN = 0.05


@dataclass(frozen=True)
class Progress:
    """What the most recent answers did to the rows that have no label.

    Attributes
    ----------
    n_recent : int
        How many answers count as recent: the last third. It is 0 while there are too few.
    changed : float
        The share of predictions that they changed, or NaN.
    gain : float
        The accuracy that they added, as the model itself expects it, or NaN.
    class_gain : float
        The largest such gain among the rows of one predicted class, so that rare classes count.
    found_new_class : bool
        Whether one of them was the first of its class.
    """

    n_recent: int = 0
    changed: float = np.nan
    gain: float = np.nan
    class_gain: float = np.nan
    found_new_class: bool = False

    @property
    def stopped_helping(self) -> bool:
        """True once recent answers gained next to nothing in any class, and found no new one."""
        return self.gain < _NEGLIGIBLE_GAIN and self.class_gain < _NEGLIGIBLE_CLASS_GAIN

    def __str__(self) -> str:
        if self.found_new_class:
            return f"More labels still help: the last {self.n_recent:,} found a new class."
        if np.isnan(self.gain):
            return "It is too early to tell whether more labels will help."
        verdict = "have stopped helping" if self.stopped_helping else "still help"
        return (
            f"More labels {verdict}: the last {self.n_recent:,} changed "
            f"{self.changed:.1%} of the predictions."
        )


def measure_progress(history: History, pool: Pool) -> Progress:
    """Compare the predictions for the pool without and with the recent answers."""
    labels, answered = history.labels(), history.rows(status=ANSWERED)
    left = sample_rows(np.flatnonzero(~labels.labeled))
    # Given labels come in the order of the file, in which the last third means nothing.
    asked = answered[np.isin(answered, history.asked())]
    n_recent = int(_RECENT_SHARE * len(answered))
    if not _LEAST_RECENT <= n_recent <= len(asked) or len(labels.classes) < 2 or not len(left):
        return Progress()
    earlier = without(labels, asked[-n_recent:])
    if not earlier.counts.all():
        return Progress(n_recent, found_new_class=True)
    now, old = pool.guide(labels)(left), pool.guide(earlier)(left).argmax(axis=1)
    new, gains = now.argmax(axis=1), now.max(axis=1) - now[np.arange(len(left)), old]
    by_class = np.bincount(new, gains) / np.maximum(np.bincount(new), 1)
    return Progress(
        n_recent, float(np.mean(new != old)), float(gains.mean()), float(by_class.max())
    )
