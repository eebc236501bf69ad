"""Chooses the embedding model: `[embedding]` in company.toml, completed by the environment."""

from kingclaw.company.schema import Embedding
from kingclaw.settings import Settings
from services.memory.embedding.base import Embedder

__all__ = ["Embedder", "embedder_for"]


def embedder_for(config: Embedding, settings: Settings) -> Embedder | None:
    return None
