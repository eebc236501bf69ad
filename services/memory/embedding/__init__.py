"""Chooses the embedding model: `[embedding]` in company.toml, completed by the environment."""

import re

from kingclaw.company.schema import Embedding
from kingclaw.errors import BadInput
from kingclaw.platform.accounts import OPENAI, origin
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import clip
from services.memory.embedding.base import Embedder
from services.memory.embedding.local import LocalEmbedder
from services.memory.embedding.remote import RemoteEmbedder

__all__ = ["Embedder", "embedder_for"]

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def embedder_for(config: Embedding, settings: Settings) -> Embedder | None:
    """None if embeddings are switched off. Nothing is read, loaded or contacted until the first text."""
    model = settings.get("KINGCLAW_EMBEDDING_MODEL") or config.model.strip()
    if model.lower() == "none":
        return None
    if config.base_url:
        return RemoteEmbedder(model, config.base_url, _key(config.base_url, config.api_key_env, settings))
    if config.api_key_env:
        raise BadInput("`api_key_env` under [embedding] in company.toml needs a `base_url` beside it")
    if model.startswith(("/", "./", "../", "~/")):
        return LocalEmbedder(model, home=settings.home)
    if not _HUB_NAME.fullmatch(model):
        raise BadInput(
            f"the embedding model {clip(model, 80)!r} is not a Hugging Face name (owner/model), a folder "
            "(./name) or none. For a server's model, set `base_url` under [embedding] in company.toml"
        )
    return LocalEmbedder(model)


def _key(base_url: str, variable: str | None, settings: Settings) -> str | None:
    if (server := origin(base_url)) is None:
        raise BadInput("base_url under [embedding] must look like https://host/v1")
    needed = variable is not None or server == origin(OPENAI.default_url)
    # OPENAI_API_KEY belongs to OPENAI_BASE_URL, and is sent nowhere else, not even to OpenAI.
    if variable is None and server == origin(OPENAI.url(settings.environ)):
        variable = "OPENAI_API_KEY"
    key = settings.get(variable) if variable else None
    if key is None and needed:
        missing = variable or "`api_key_env` under [embedding] in company.toml"
        raise BadInput(f"the embedding model needs a key: set {missing}")
    if key is not None and not (key.isascii() and key.isprintable()):
        raise BadInput(f"{variable} holds characters that no key has; copy it again")
    return key
