"""Telling two spellings of one class or category from two different ones."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator

import numpy as np

_STRAIGHT_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_SHORT_WORDS = {"no", "ok", "up", "on"}
_LONG_WORD = 5


def typing_key(text: str) -> str:
    """A label without the accidents of typing: wide letters, curly marks and a full stop."""
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_STRAIGHT_MARKS).split())
    return re.sub(r"(?<=[^\W\d]{2})\.$", "", text)


def rival_spellings(
    texts: list[str], counts: np.ndarray, known: Collection[str], key: Callable[[str], str]
) -> Iterator[list[str]]:
    """Spellings with one key, led by the one to keep: a known class, or the most frequent."""
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for text, count in [*zip(texts, counts, strict=True), *((name, 0) for name in known)]:
        groups[key(text)][text] += count
    for group in groups.values():
        # Two known classes in one group show that the difference matters.
        if len(group) > 1 and sum(text in known for text in group) < 2:
            yield sorted(group, key=lambda text: (text not in known, -group[text], text))


def is_word(spellings: list[str]) -> bool:
    """Whether these are a word, as Spam is, rather than a code such as Aa, AAA or AaBb."""
    letters = [letter for letter in spellings[0].casefold() if letter.isalpha()]
    if spellings[0].casefold() in _SHORT_WORDS or len(letters) >= _LONG_WORD:
        return True
    usual = all(text.islower() or text.isupper() or text.istitle() for text in spellings)
    return usual and len(letters) >= 3 and 2 * len(set(letters)) > len(letters)


def merge_categories(texts: list[str], counts: np.ndarray, known: Collection[str]) -> list[str]:
    """`texts` with one spelling for each word. Codes that differ by case stay apart."""
    spelling: dict[str, str] = {}
    for group in rival_spellings(texts, counts, known, lambda text: typing_key(text).casefold()):
        if is_word(group):
            spelling |= dict.fromkeys(group, group[0])
    return [spelling.get(text, text) for text in texts]
