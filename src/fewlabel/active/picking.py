"""From a strategy and the answers so far to the rows of the next batch."""

from dataclasses import replace

import numpy as np

from fewlabel.active.history import PENDING, Entry, History
from fewlabel.active.pool import Pool
from fewlabel.active.strategies import Strategy, margin
from fewlabel.labels import Labels
from fewlabel.methods.resampling import bootstrap, keep_only

COVERAGE, UNCERTAIN = "coverage", "uncertain"

_CHUNK = 16_384
_COVER_FIRST = 20


def pick(
    strategy: Strategy | str,
    pool: Pool,
    history: History,
    rows: np.ndarray,
    audits: np.ndarray,
    n: int,
    rng: np.random.Generator,
) -> dict[int, Entry]:
    """`n` of the open `rows` to stand beside these `audits`, each with its reason and score."""
    labels, geometry = history.labels(), pool.geometry
    seen = np.append(history.rows(), audits)
    taken = np.append(history.rows(status=PENDING), audits)
    if np.count_nonzero(fresh := ~geometry.are_copies(rows, seen)) >= n:
        rows = rows[fresh]
    if not pool.can_predict(labels) or (strategy == "auto" and labels.counts.sum() < _COVER_FIRST):
        rows = rng.permutation(rows)[: max(2000, 10 * n)]
        reason, scores = COVERAGE, np.full(len(rows), np.nan)
        ranked = geometry.typical_first(rows, n, rng)
    elif isinstance(strategy, Strategy):
        reason, scores = strategy.name, _score(strategy, pool, labels, rows, rng)
        ranked = rows[strategy.rank(scores, rng)]
    else:
        reason, scores = UNCERTAIN, _score(Strategy(margin), pool, labels, rows, rng)
        ranked = rows[np.argsort(-scores)]
        ranked[: 10 * n] = geometry.typical_first(ranked[: 10 * n], n, rng)
    score_of = np.zeros(pool.n_rows)
    score_of[rows] = scores
    chosen = geometry.first_distinct(ranked, n, taken).tolist()
    return {row: Entry(reason=reason, score=float(score_of[row])) for row in chosen}


def _score(
    strategy: Strategy, pool: Pool, labels: Labels, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    if strategy.committee is None:
        predict = pool.guide(labels)
    else:
        draws = (
            keep_only(labels.codes, bootstrap(labels.codes, rng)) for _ in range(strategy.committee)
        )
        members = [pool.guide(replace(labels, codes=codes)) for codes in draws]

        def predict(chunk: np.ndarray) -> np.ndarray:
            return np.stack([member(chunk) for member in members])

    chunks = np.split(rows, range(_CHUNK, len(rows), _CHUNK))
    return np.concatenate([strategy.scores_of(predict(chunk)) for chunk in chunks])
