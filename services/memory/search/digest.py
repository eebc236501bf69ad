"""Short keys for long names and texts, which keep the rows that a search scans narrow."""

from hashlib import sha256
from uuid import UUID


def name_key(name: str) -> int:
    return int.from_bytes(_digest(name)[:8], signed=True)


def text_key(text: str) -> UUID:
    return UUID(bytes=_digest(text)[:16])


def _digest(text: str) -> bytes:
    return sha256(text.encode(errors="replace")).digest()
