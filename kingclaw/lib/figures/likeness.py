"""How alike the words around two numbers are: TF-IDF, with nearness in place of frequency. No I/O."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, NamedTuple, TypeVar

Words = Mapping[str, float]  # each with its weight
T = TypeVar("T")

_STOP_WORDS = re.compile("the|and|for|that|this|with|was|are|were|has|have|had|not|but|its|only|about|which")
_CHARACTER = 0.6  # the weight of one Chinese character, where a pair has 1


class Likeness(NamedTuple):
    shared: float = 0  # grows with the words in common
    cosine: float = 0


def words_in(text: str, weight: float = 1) -> dict[str, float]:
    """What two sentences on one thing will share: the stems of English words, and pairs of characters."""
    words: dict[str, float] = {}
    for run in re.findall(r"[a-z]{2,}|[\u4e00-\u9fff]+", text.lower()):
        if not run.isascii():
            words |= dict.fromkeys(run, weight * _CHARACTER)
            words |= dict.fromkeys((run[n : n + 2] for n in range(len(run) - 1)), weight)
        elif not _STOP_WORDS.fullmatch(run):
            words[run.removesuffix("s")[:5]] = weight
    return words


def heaviest(*several: Words) -> dict[str, float]:
    words: dict[str, float] = {}
    for each in several:
        words |= {word: weight for word, weight in each.items() if weight > words.get(word, 0)}
    return words


class Rarity:
    """From 1 for a word that nothing has, down to 0 for one that everything has."""

    def __init__(self, texts: Iterable[Words]) -> None:
        texts = [*texts]
        self._counts = Counter(word for words in texts for word, weight in words.items() if weight >= 0.5)
        self._scale = math.log(len(texts) + 50)

    def weighted(self, words: Words) -> dict[str, float]:
        return {w: n * (1 - math.log1p(self._counts[w]) / self._scale) for w, n in words.items()}


class Index(Generic[T]):
    def __init__(self, entries: Iterable[tuple[T, Words]], rarity: Rarity) -> None:
        self._rarity = rarity
        self._entries: list[tuple[T, float]] = []
        self._by_word: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for place, (entry, words) in enumerate(entries):
            weighted = rarity.weighted(words)
            self._entries.append((entry, math.hypot(*weighted.values())))
            for word, weight in weighted.items():
                self._by_word[word].append((place, weight))

    def like(self, words: Words) -> Iterator[tuple[T, Likeness]]:
        """Each entry that has any word in common."""
        weighted, products = self._rarity.weighted(words), defaultdict[int, float](float)
        for word, weight in weighted.items():
            for place, other in self._by_word.get(word, ()):
                products[place] += weight * other
        length = math.hypot(*weighted.values())
        for place, product in products.items():
            entry, other = self._entries[place]
            yield entry, Likeness(math.sqrt(min(product, 4)), product / (length * other))
