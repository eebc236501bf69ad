"""BM25 over the documents in scope, from the postings that Postgres holds for a query's terms."""

import math
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from services.memory.search.postings import POSTING, address, invert_joined
from services.memory.search.scope import EDITION, Scope
from services.memory.search.terms import QueryTerms

K1, B = 0.9, 0.4  # the usual values for short passages

# One statement, so that a document which is being moved into a block is seen exactly once.
# The recent ones come as one row, since a thousand rows cost more than the search.
_READ = f"""
    SELECT * FROM (
        SELECT bucket, first, postings, NULL FROM search_postings WHERE bucket = ANY(%(buckets)s::smallint[])
        UNION ALL
        SELECT NULL, min(slot), string_agg(terms, ''),
               string_agg(int4send(slot) || int4send(length(terms)), '')
        FROM search_recent WHERE shelf = ANY(%(shelves)s::integer[]) HAVING count(*) > 0
    ) AS parts WHERE {EDITION} = %(edition)s"""

Bucket = list[tuple[int, bytes]]  # its part of each block, with the block's first slot


async def _read(scope: Scope, wanted: list[int]) -> dict[int, Bucket]:
    buckets: dict[int, Bucket] = defaultdict(list)
    for bucket, first, packed, recent in await scope.rows(_READ, buckets=wanted):
        parts = {bucket: packed}
        if recent:
            slots, sizes = np.frombuffer(recent, ">i4").reshape(-1, 2).T
            parts = invert_joined(packed, slots - first, sizes, wanted)
        for number, part in parts.items():
            buckets[number].append((first, part))
    return buckets


def _holders(bucket: Bucket, number: int) -> tuple[NDArray[np.intp], NDArray[np.uint8]]:
    """The slots of the documents that have a term, and how often each has it."""
    postings = np.frombuffer(b"".join([part for _, part in bucket]), POSTING)
    its_own = np.flatnonzero(postings["term"] == number)
    starts = np.cumsum([0, *(len(part) // POSTING.itemsize for _, part in bucket)])
    slots = np.array([first for first, _ in bucket], np.intp).repeat(np.diff(its_own.searchsorted(starts)))
    slots += postings["at"][its_own]
    return slots, postings["count"][its_own]


class Keywords(NamedTuple):
    """Every document in scope that matches a query, and its score."""

    numbers: NDArray[np.int64]
    values: NDArray[np.float64]

    @classmethod
    async def look_up(cls, scope: Scope, terms: QueryTerms) -> "Keywords":
        main, characters = [*map(address, terms.main)], [*map(address, terms.characters)]
        buckets = await _read(scope, [*{bucket for bucket, _ in main + characters}])
        lengths, scores = scope.documents["length"].astype(np.float32), np.zeros(len(scope.visible))
        total = int(scope.documents["length"].sum(where=scope.visible))
        damping = K1 * (1 - B) + K1 * B * scope.size / max(total, 1) * lengths
        visible = np.append(scope.visible, False)  # the last stands for all that was added since

        def add(bucket: int, number: int) -> None:
            slots, counts = _holders(buckets[bucket], number)
            if not (seen := visible.take(slots, mode="clip")).all():
                slots, counts = slots[seen], counts[seen]
            rarity = math.log((scope.size + 1) / (len(slots) + 0.5))
            np.add.at(
                scores, slots, np.multiply(counts / (counts + damping.take(slots)), rarity, dtype=float)
            )

        for term in main:
            add(*term)
        matches = np.flatnonzero(scores > 0)
        for term in characters if len(matches) else ():
            add(*term)
        return cls(scope.documents["n"][matches], scores[matches])

    def best(self, most: int) -> list[int]:
        """Of equals, the newer comes first."""
        cut = np.partition(self.values, -most)[-most] if len(self.values) > most else 0
        numbers, values = self.numbers[self.values >= cut], self.values[self.values >= cut]
        return [*map(int, numbers[np.lexsort((numbers, values))[::-1][:most]])]

    def scores(self, numbers: Collection[int]) -> dict[int, float]:
        """For those of these documents that match."""
        among = np.isin(self.numbers, [*numbers])
        return dict(zip(self.numbers[among].tolist(), self.values[among].tolist(), strict=True))
