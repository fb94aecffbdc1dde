"""The random sample behind the accuracy estimate.

Rows picked for being hard cannot measure accuracy, so a share of all questions is drawn at
random from the pool. The estimate speaks of the rows that still have no label.
"""

import numpy as np

from fewlabel.active.history import ANSWERED, AUDIT, GIVEN_AT_RANDOM, SKIPPED, History
from fewlabel.active.models import held_out_folds
from fewlabel.active.pool import Pool
from fewlabel.active.strategies import margin
from fewlabel.labels import Labels
from fewlabel.scaling import sample_rows

_RANDOM_REASONS = (AUDIT, GIVEN_AT_RANDOM)
_SMALL_DRAW = 10
_DOUBT_BANDS = np.array([0.02, 0.05, 0.1, 0.2, 0.4])  # shares of the pool, most doubtful first


def audits_due(history: History, n: int, share: float) -> int:
    """How many of the next `n` questions keep the audit rows at `share` of all questions."""
    n_asked = len(history.asked())
    owed = int(share * (n_asked + n) + 0.5) - len(history.rows(reasons=[AUDIT]))
    return int(np.clip(owed, 0, np.ceil(share * n)))


def draw_audits(shuffled_pool: np.ndarray, n: int, pool: Pool) -> np.ndarray:
    """The next `n` rows of the pool, which always comes in the same random order.

    Passing over a near-copy would bias the sample against common rows, so the first near-copy
    within a small batch ends the draw instead, and leads the next one.
    """
    rows = shuffled_pool[:n]
    if not 1 < n <= _SMALL_DRAW:
        return rows
    repeats = np.tril(pool.geometry.are_near_copies(rows, rows), -1).any(axis=1)
    return rows[: repeats.argmax()] if repeats.any() else rows


def random_sample(history: History, pool: Pool, rng: np.random.Generator) -> np.ndarray:
    """A mask of the answered rows that are a random sample of the rows still without a label.

    A random row was drawn from a pool that has since lost its hardest rows to the strategy. So the
    sample is thinned to match: a row stays with the chance that a row as doubtful as it has
    stayed in the pool.
    """
    labels, answered = history.labels(), history.rows(status=ANSWERED)
    is_random = np.isin(answered, history.rows(reasons=_RANDOM_REASONS))
    is_picked = ~is_random
    n_left = history.n_rows - len(answered)
    sample = np.zeros(history.n_rows, bool)
    sample[answered[is_random]] = True
    picked_later = np.cumsum(is_picked[::-1])[::-1]
    is_negligible = picked_later[is_random].sum() < n_left / 2  # under half a row would go
    if is_negligible or n_left == 0 or len(labels.classes) < 2:
        return sample
    ranks = _doubt_ranks(pool, labels, rng)[answered]
    bands = np.searchsorted(_DOUBT_BANDS, ranks)
    left = n_left * np.diff(_DOUBT_BANDS, prepend=0, append=1)
    lost = np.zeros(len(answered))
    for band, size in enumerate(left):
        gone = np.cumsum((is_picked & (bands == band))[::-1])[::-1]
        lost[bands == band] = (gone / (gone + size))[bands == band]
    order = np.flatnonzero(is_random)[np.argsort(ranks[is_random], kind="stable")]
    dropped = np.diff(np.floor(np.cumsum(lost[order]) + 0.5), prepend=0) > 0
    sample[answered[order[dropped]]] = False
    return sample


def _doubt_ranks(pool: Pool, labels: Labels, rng: np.random.Generator) -> np.ndarray:
    """The share of the pool that is more doubtful than each labelled row without its own label."""
    ranks, left = np.ones(pool.n_rows), sample_rows(np.flatnonzero(~labels.labeled))
    for fold, rows in held_out_folds(labels, rng):
        predict = pool.guide(fold)
        doubts, own = np.sort(margin(predict(left))), margin(predict(rows))
        below = np.searchsorted(doubts, own, "left") + np.searchsorted(doubts, own, "right")
        ranks[rows] = 1 - below / (2 * len(left))
    return ranks


def audit_notes(history: History) -> list[str]:
    """What the reader of an assessment must know about its sample."""
    n_drawn = len(history.rows(reasons=[AUDIT]))
    n_skipped = len(history.rows(status=SKIPPED, reasons=[AUDIT]))
    if not n_skipped:
        return []
    return [
        f"{n_skipped:,} of the {n_drawn:,} audit rows were skipped. If that was for being "
        "hard, the true accuracy is lower than this estimate."
    ]
