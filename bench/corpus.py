"""Generated notes, queries and vectors for the search benchmark. No model or data set is involved.

Words follow Zipf's law, as do the characters that Chinese words are made of. Each note has a topic, which
supplies a third of its words and the cluster of its vector.
"""

import random
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import accumulate

import numpy as np

from services.memory.search.index import Document

DIMENSIONS, TOPICS, WORDS, CHARACTERS = 384, 200, 30_000, 3_500
SMALL_SHELF = "small"  # holds one note in a hundred
SHELVES = [SMALL_SHELF, *(f"shelf{number}" for number in range(59))]


def _zipf(size: int, shift: int) -> list[float]:
    return list(accumulate(1 / (rank + shift) for rank in range(1, size + 1)))


class Corpus:
    """It is also the embedder: it knows the vector of each text that it made."""

    name = "generated"

    def __init__(self, size: int) -> None:
        self._random, self._normal = random.Random(1), np.random.default_rng(1)
        pick = self._random.choices
        characters, skew = [chr(0x4E00 + 5 * rank) for rank in range(CHARACTERS)], _zipf(CHARACTERS, 10)
        syllables = [first + second for first in "bdfgklmnprtvz" for second in "aiou"]
        self._chinese = [
            "".join(pick(characters, cum_weights=skew, k=pick([1, 2, 3], [2, 7, 1])[0])) for _ in range(WORDS)
        ]
        self._english = ["".join(pick(syllables, k=3)) for _ in range(WORDS)]
        self._skew, self._topic_skew = _zipf(WORDS, 3), _zipf(100, 3)
        self._topics = [self._random.sample(range(200, WORDS), 100) for _ in range(TOPICS)]
        self._common, *self._centres = self._normal.standard_normal((TOPICS + 1, DIMENSIONS), np.float32)

        self.vectors: dict[str, np.ndarray] = {}
        self.documents: list[Document] = []
        self._words: list[list[str]] = []
        shelf_skew = _zipf(len(SHELVES) - 1, 2)
        for n in range(size):
            topic = self._random.randrange(TOPICS)
            self._words.append(self._note(topic))
            text = "".join(self._words[-1])
            # Like a real model's, the vectors share a direction, so unrelated ones have a cosine near 0.45.
            self._remember(text, self._common + 0.6 * self._centres[topic] + 0.9 * self._noise())
            shelf = SMALL_SHELF if n % 100 == 0 else pick(SHELVES[1:], cum_weights=shelf_skew)[0]
            day = date(2026, 1, 1) + timedelta(days=n * 365 // size)
            self.documents.append(Document(n, shelf, f"{shelf}/{day}", day, text))

    def queries(self, shelves: Sequence[str], count: int) -> list[str]:
        """Each is 1 to 12 words in a row from a note on these shelves, with a vector near that note's."""
        readable = [document for document in self.documents if document.shelf in shelves]
        queries = []
        for document in self._random.choices(readable, k=count):
            words, length = self._words[document.n], self._random.randint(1, 12)
            start = self._random.randrange(len(words) - length + 1)
            queries.append("".join(words[start : start + length]).strip())
            self._remember(queries[-1], 1.5 * DIMENSIONS**0.5 * self.vectors[document.text] + self._noise())
        return queries

    def _note(self, topic: int) -> list[str]:
        """About 50 to 500 characters. Two notes in three are Chinese, with a tenth of their words English."""
        pick, size = self._random.choices, round(self._random.triangular(22, 90, 30))
        ranks = pick(range(WORDS), cum_weights=self._skew, k=size - size // 3)
        ranks += pick(self._topics[topic], cum_weights=self._topic_skew, k=size // 3)
        self._random.shuffle(ranks)
        english = pick([0.1, 1.0], [2, 1])[0]
        return [
            f"{self._english[rank]} "
            if self._random.random() < english
            else self._chinese[rank] + pick(["", "，"], [6, 1])[0]
            for rank in ranks
        ]

    def _noise(self) -> np.ndarray:
        return self._normal.standard_normal(DIMENSIONS, np.float32)

    def _remember(self, text: str, vector: np.ndarray) -> None:
        self.vectors.setdefault(text, vector / np.linalg.norm(vector))

    async def embed(self, texts: Sequence[str]) -> list[list[float] | None]:
        return [self.vectors[text].tolist() for text in texts]

    async def embed_query(self, text: str) -> list[float] | None:
        return (await self.embed([text]))[0]

    async def close(self) -> None:
        pass
