"""A model that answers 2 KB of new prose, at once or after a delay. It takes next to no CPU."""

import asyncio
import itertools
import json
import random
import re
import string
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import cast

import uvloop

REPLY_CHARACTERS = 2048
_LENGTH = re.compile(rb"(?i)content-length: *(\d+)")


def _prose(words: int) -> str:
    """Made-up words at the frequencies of real ones, so that it compresses and indexes as text does."""
    chance = random.Random(0)
    known = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9))) for _ in range(5000)]
    return " ".join(chance.choices(known, [1 / rank for rank in range(1, 5001)], k=words))


class _Connection(asyncio.Protocol):
    prose = ""
    delay = 0.0
    starts = itertools.count(0, 4099)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport, self._buffer = cast(asyncio.Transport, transport), b""

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        head, blank, body = self._buffer.partition(b"\r\n\r\n")
        if blank and (length := _LENGTH.search(head)) and len(body) >= int(length[1]):
            self._buffer = b""
            asyncio.get_running_loop().call_later(self.delay, self._answer, len(body))

    def _answer(self, asked: int) -> None:
        start = next(self.starts) % (len(self.prose) - REPLY_CHARACTERS)
        message = {"role": "assistant", "content": self.prose[start : start + REPLY_CHARACTERS]}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        usage = {"prompt_tokens": asked // 4, "completion_tokens": REPLY_CHARACTERS // 4}
        body = json.dumps({"choices": [choice], "usage": usage}).encode()
        head = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n" % len(body)
        if not self._transport.is_closing():
            self._transport.write(head + body)


@asynccontextmanager
async def model_server(delay: float = 0) -> AsyncIterator[str]:
    """In a process of its own. Gives the base URL."""
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", __name__, str(delay), stdout=asyncio.subprocess.PIPE
    )
    try:
        assert process.stdout is not None
        yield (await process.stdout.readline()).decode().strip()
    finally:
        process.kill()
        await process.wait()


async def _serve() -> None:
    _Connection.prose, _Connection.delay = _prose(1_000_000), float(sys.argv[1])
    server = await asyncio.get_running_loop().create_server(_Connection, "127.0.0.1", 0, backlog=1024)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(_serve())
