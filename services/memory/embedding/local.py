"""Embeddings from a model in this process, which is fetched and loaded when the first text comes."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING

from kingclaw.errors import Unavailable
from kingclaw.platform.text import clip, scrub
from services.memory.embedding.base import MAX_CHARACTERS, Vector, unit
from services.memory.embedding.download import download

if TYPE_CHECKING:
    from services.memory.embedding.encoder import Encoder

# Work for a fraction of a second: a thread cannot be cancelled, and shutting down waits for it.
_STEP_CHARACTERS = 1000


class LocalEmbedder:
    def __init__(self, name: str, home: Path | None = None) -> None:
        """With `home`, the name is a folder, which may be relative to it."""
        self.name = name
        self._home = home
        self._loading: asyncio.Task[Encoder] | None = None

    async def close(self) -> None:
        if loading := self._loading:
            self._loading = None
            loading.cancel()
            await asyncio.gather(loading, return_exceptions=True)

    async def embed(self, texts: Sequence[str]) -> list[Vector | None]:
        encoder = await self._encoder()
        steps: list[list[str]] = []
        for text in texts:
            if not steps or sum(map(len, steps[-1])) >= _STEP_CHARACTERS:
                steps.append([])
            steps[-1].append(scrub(text.strip()[:MAX_CHARACTERS]))
        try:
            return [unit(row) for step in steps for row in await asyncio.to_thread(encoder.encode, step)]
        except (LookupError, ValueError) as error:
            raise Unavailable(f"the files of the embedding model {self.name} do not fit: {error}") from None

    async def embed_query(self, text: str) -> Vector | None:
        # Each call has a thread of its own, so this runs beside a backlog.
        return (await self.embed([text]))[0]

    async def _encoder(self) -> "Encoder":
        if self._loading is None or (self._loading.done() and self._loading.exception()):
            self._loading = asyncio.create_task(self._load())
        loading = self._loading
        await asyncio.wait([loading])  # which, if this caller gives up, leaves it running for the next
        if loading.cancelled():
            raise Unavailable("the embedding model was closed")
        return loading.result()

    async def _load(self) -> "Encoder":
        try:
            if self._home is None:
                folder = await _abandonable(lambda: download(self.name))
            else:
                folder = self._home / Path(self.name).expanduser()  # noqa: ASYNC240
            return await asyncio.to_thread(_open, folder)
        except Exception as error:  # the hub and the tokenizer have no common kind of error
            cause = f"it lacks {error}" if isinstance(error, KeyError) else clip(str(error), 200)
            raise Unavailable(f"cannot load the embedding model {self.name}: {cause}") from None


def _open(folder: Path) -> "Encoder":
    from services.memory.embedding.encoder import Encoder

    return Encoder(folder)


async def _abandonable(work: Callable[[], Path]) -> Path:
    """Like `to_thread`, but the process does not wait for it before it exits."""
    outcome: Future[Path] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
