"""What search needs of an embedding model."""

from collections.abc import Sequence
from typing import Protocol

Vector = list[float]


class Embedder(Protocol):
    """Vectors have length 1. None stands for a text that the model refuses, which no retry will cure."""

    name: str  # vectors are kept and compared under it

    async def embed(self, texts: Sequence[str]) -> list[Vector | None]:
        """One for each text. Raises Unavailable if the model cannot be reached or loaded."""

    async def embed_query(self, text: str) -> Vector | None:
        """The same, without waiting behind `embed`."""

    async def close(self) -> None: ...
