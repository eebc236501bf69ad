"""What search needs of an embedding model."""

import math
from collections.abc import Sequence
from typing import Protocol

Vector = list[float]

# A token is at least a byte, so this fits the 8,192 tokens that OpenAI allows a text.
MAX_CHARACTERS = 2000


class Embedder(Protocol):
    """Vectors have length 1. None stands for a text that the model refuses, which no retry will cure."""

    name: str  # vectors are kept and compared under it

    async def embed(self, texts: Sequence[str]) -> list[Vector | None]:
        """One for each text. Raises Unavailable if the model cannot be reached or loaded."""

    async def embed_query(self, text: str) -> Vector | None:
        """The same, without waiting behind `embed`."""

    async def close(self) -> None: ...


def unit(values: Sequence[float]) -> Vector | None:
    """Scaled to length 1, or None if it has no direction."""
    length = math.hypot(*values)
    if not 0 < length < math.inf:
        return None
    # Rounded, because Postgres refuses a number that is too near zero for its `real`.
    return [round(value / length, 10) for value in values]
