"""The packed form of the keyword index. No I/O.

A row for each term of each note would take ten times the space, and most of the time of a write or a search.
So documents are indexed in blocks, each with its postings in buckets by the hash of their terms. Tables hold
these bytes, so a change to the layout or the hash needs a migration.
"""

import struct
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

BUCKETS = 2048
# In a document's own terms, `at` is more of the hash, and chooses the bucket. In a bucket, it is the
# document's slot, counted from the block's first.
POSTING = np.dtype([("term", "<u4"), ("at", "<u2"), ("count", "u1")])


def _hash(term: str) -> bytes:
    return blake2b(term.encode(), digest_size=6).digest()


def address(term: str) -> tuple[int, int]:
    """The term's bucket, and its number there."""
    number, at = struct.unpack("<IH", _hash(term))
    return at % BUCKETS, number


def pack(counts: Mapping[str, int]) -> bytes:
    return b"".join([_hash(term) + min(count, 255).to_bytes() for term, count in counts.items()])


def invert(documents: Mapping[int, bytes], first: int) -> dict[int, bytes]:
    """A block's buckets, from each document's packed terms by its slot."""
    places, sizes = np.array([*documents]) - first, np.array([*map(len, documents.values())])
    return invert_joined(b"".join(documents.values()), places, sizes)


def invert_joined(
    terms: bytes, places: NDArray[Any], sizes: NDArray[Any], only: Sequence[int] = range(BUCKETS)
) -> dict[int, bytes]:
    """From documents' packed terms end to end, with each one's place in the block and its bytes."""
    postings = np.frombuffer(terms, POSTING)
    wanted = np.zeros(BUCKETS, bool)
    wanted[[*only]] = True
    buckets = postings["at"] & (BUCKETS - 1)
    chosen = np.flatnonzero(wanted.take(buckets))
    chosen = chosen[np.argsort(buckets[chosen], kind="stable")]
    ends = np.cumsum(sizes) // POSTING.itemsize
    inverted = postings[chosen]
    inverted["at"] = places[np.searchsorted(ends, chosen, "right")]
    found, starts = np.unique(buckets[chosen], return_index=True)
    return {int(b): part.tobytes() for b, part in zip(found, np.split(inverted, starts)[1:], strict=True)}
