"""Embeddings from an OpenAI-compatible server."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import msgspec

from kingclaw.errors import Unavailable
from kingclaw.platform.text import DECODE_ERRORS, clip, printable, scrub
from services.memory.embedding.base import MAX_CHARACTERS, Vector, unit

if TYPE_CHECKING:
    import httpx2

BATCH = 32  # which keeps a request under OpenAI's 300,000 tokens
BATCH_SECONDS, QUERY_SECONDS = 120.0, 20.0
MAX_REPLY_BYTES = 32 * 2**20
MAX_DIMENSIONS = 16_000  # pgvector's limit
_SHORTEST = 100
_HARMLESS = "hello"
# Answers that one text can cause. Some local servers answer 500 to one that is too long.
_REFUSALS = (400, 413, 422, 500)


class _Item(msgspec.Struct):
    embedding: Annotated[list[float], msgspec.Meta(min_length=1, max_length=MAX_DIMENSIONS)]
    index: int = 0


class _Reply(msgspec.Struct):
    data: list[_Item]


class _Refused(Unavailable):
    pass


class RemoteEmbedder:
    def __init__(self, name: str, base_url: str, key: str | None) -> None:
        self.name = name
        parts = urlsplit(base_url)
        self._url = parts._replace(path=parts.path.rstrip("/") + "/embeddings").geturl()
        self._server = f"the embedding server at {parts.netloc.rpartition('@')[2]}"
        self._loopback = parts.hostname in ("127.0.0.1", "localhost", "::1")
        self._key = key
        self._client: httpx2.AsyncClient | None = None

    async def close(self) -> None:
        if self._client is not None:
            await self._client.aclose()
            self._client = None

    async def embed(self, texts: Sequence[str]) -> list[Vector | None]:
        vectors = []
        for start in range(0, len(texts), BATCH):
            vectors += await self._embed(texts[start : start + BATCH], BATCH_SECONDS)
        return vectors

    async def embed_query(self, text: str) -> Vector | None:
        return (await self._embed([text], QUERY_SECONDS))[0]

    async def _embed(self, texts: Sequence[str], seconds: float) -> list[Vector | None]:
        texts = [scrub(text.strip()[:MAX_CHARACTERS]) or "." for text in texts]  # a blank one is an error
        try:
            return await self._post(texts, seconds)
        except _Refused:
            # A server that refuses everything, say for a wrong model name, is down: no text is to blame.
            await self._post([_HARMLESS], seconds)
        if len(texts) == 1:
            return [await self._embed_shorter(texts[0], seconds)]
        half = len(texts) // 2
        return await self._embed(texts[:half], seconds) + await self._embed(texts[half:], seconds)

    async def _embed_shorter(self, text: str, seconds: float) -> Vector | None:
        """Whole once more, since the fault may have passed, then ever less of its beginning."""
        while True:
            try:
                return (await self._post([text], seconds))[0]
            except _Refused:
                if len(text) <= _SHORTEST:
                    await self._post([_HARMLESS], seconds)
                    return None
                text = text[: len(text) // 2]

    async def _post(self, texts: Sequence[str], seconds: float) -> list[Vector | None]:
        status, content = await self._exchange(texts, seconds)
        if status != 200:
            kind = _Refused if status in _REFUSALS else Unavailable
            raise kind(f"{self._server} answered {status}: {self._quote(content)}")
        try:
            items = sorted(msgspec.json.decode(content, type=_Reply).data, key=lambda item: item.index)
        except DECODE_ERRORS:
            raise _Refused(f"{self._server} answered with no vectors: {self._quote(content)}") from None
        if len(items) != len(texts) or len({len(item.embedding) for item in items}) != 1:
            raise _Refused(f"{self._server} did not answer with one vector of one size for each text")
        vectors = [unit(item.embedding) for item in items]
        if None in vectors:
            raise _Refused(f"{self._server} answered with a vector of zeros")
        return vectors

    async def _exchange(self, texts: Sequence[str], seconds: float) -> tuple[int, bytes]:
        import httpx2

        body = {"model": self.name, "input": list(texts)}
        content = bytearray()
        try:
            if self._client is None:
                # It follows no redirect, so the key goes to this address alone; and no proxy to loopback.
                headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
                self._client = httpx2.AsyncClient(headers=headers, timeout=None, trust_env=not self._loopback)
            async with asyncio.timeout(seconds), self._client.stream("POST", self._url, json=body) as reply:
                async for chunk in reply.aiter_bytes():
                    content += chunk
                    if len(content) > MAX_REPLY_BYTES:
                        raise Unavailable(f"{self._server} sent more than {MAX_REPLY_BYTES >> 20} MiB")
        except TimeoutError:
            raise Unavailable(f"{self._server} did not answer in {seconds:g} s") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            detail = self._quote(str(error).encode()) or type(error).__name__
            raise Unavailable(f"cannot reach {self._server}: {detail}") from None
        return reply.status_code, bytes(content)

    def _quote(self, content: bytes) -> str:
        said = content.decode(errors="replace")
        return printable(clip(said.replace(self._key, "[key]") if self._key else said, 200))
