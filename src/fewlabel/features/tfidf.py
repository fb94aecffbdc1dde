"""Text to vectors by word counts: TF-IDF, reduced by a truncated SVD."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han
_MARKS = "\u0300-\u036f\u0900-\u0dff"  # accents and Indic vowels, which \w leaves out
WORD = rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[{_MARKS}])+"

_BUCKETS = 2**22
_MOST_WORDS = 20_000
_MOST_FITTED_TEXTS = 50_000
_DIMENSIONS = 100


@dataclass(frozen=True)
class WordTopics:
    """The hashes of the known words, and each word's weighted loading on each topic."""

    hashes: np.ndarray
    loadings: np.ndarray

    @property
    def width(self) -> int:
        return self.loadings.shape[1]

    def embed(self, texts: list[str], n_jobs: int | None) -> np.ndarray:
        """A unit vector for each text, or zeros if none of its words is known."""
        return normalize(_select(_count_words(texts), self.hashes) @ self.loadings)


def fit_word_topics(texts: list[str], rng: np.random.Generator) -> WordTopics:
    """Learn the words and topics of distinct texts."""
    texts = sorted(texts)  # row order must not matter
    if len(texts) > _MOST_FITTED_TEXTS:
        texts = [texts[at] for at in rng.choice(len(texts), _MOST_FITTED_TEXTS, replace=False)]
    counts = _count_words(texts)
    hashes, n_texts = np.unique(counts.indices, return_counts=True)
    if not len(hashes):
        return WordTopics(np.zeros(1, np.int32), np.zeros((1, 1), np.float32))
    kept = np.sort(np.argsort(-n_texts, kind="stable")[:_MOST_WORDS])
    rarity = np.log((1 + len(texts)) / n_texts[kept]).astype(np.float32)
    weighted = normalize(_select(counts, hashes[kept]) @ sparse.diags_array(rarity))
    width = min(_DIMENSIONS, *weighted.shape)
    topics = randomized_svd(weighted, width, n_iter=4, random_state=int(rng.integers(2**31)))[2]
    return WordTopics(hashes[kept], np.ascontiguousarray(topics.T * rarity[:, None], np.float32))


def _count_words(texts: list[str]) -> sparse.csr_array:
    hasher = HashingVectorizer(
        token_pattern=WORD, n_features=_BUCKETS, alternate_sign=False, norm=None, dtype=np.float32
    )
    counts = sparse.csr_array(hasher.transform(texts))
    counts.data = 1 + np.log(counts.data)
    return counts


def _select(counts: sparse.csr_array, hashes: np.ndarray) -> sparse.csr_array:
    """`counts[:, hashes]`, without SciPy's pass over all the buckets."""
    at = np.minimum(np.searchsorted(hashes, counts.indices), len(hashes) - 1)
    values = counts.data * (hashes[at] == counts.indices)
    selected = sparse.csr_array((values, at, counts.indptr), (counts.shape[0], len(hashes)))
    selected.eliminate_zeros()
    return selected
