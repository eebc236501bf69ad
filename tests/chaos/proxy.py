"""A loopback TCP proxy between one process and one server, which can misbehave."""

import asyncio
import re
from contextlib import asynccontextmanager, suppress


class Proxy:
    def __init__(self, upstream):
        self._upstream = upstream
        self._writers = set()
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._refusing = self._deaf = False

    @asynccontextmanager
    async def serving(self):
        server = await asyncio.start_server(self.connect, "127.0.0.1", 0)
        self.port = server.sockets[0].getsockname()[1]
        try:
            yield self
        finally:
            server.close()
            self._abort()

    async def cut(self, seconds):
        """Break every connection, and any new one for a while."""
        self._refusing = True
        self._abort()
        await asyncio.sleep(seconds)
        self._refusing = False

    async def lose_replies(self, seconds):
        """Requests take effect, and then the connection breaks before their sender has learnt so."""
        self._deaf = True
        await asyncio.sleep(seconds)
        self._abort()
        self._deaf = False

    async def stall(self, seconds):
        """Everything arrives, but late."""
        self._flowing.clear()
        await asyncio.sleep(seconds)
        self._flowing.set()

    def _abort(self):
        for writer in self._writers:
            writer.transport.abort()

    async def connect(self, reader, writer, already_read=b""):
        ends = [writer]
        with suppress(OSError):
            if not self._refusing:
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._upstream)
                ends.append(far_writer)
                self._writers.update(ends)
                await self._flowing.wait()
                far_writer.write(already_read)
                await asyncio.gather(
                    self._pump(reader, far_writer, replies=False),
                    self._pump(far_reader, writer, replies=True),
                )
        self._writers.difference_update(ends)
        for end in ends:
            end.close()

    async def _pump(self, reader, writer, *, replies):
        with suppress(OSError):
            while (data := await reader.read(2**16)) and not writer.is_closing():
                await self._flowing.wait()
                if not (replies and self._deaf) and not writer.is_closing():
                    writer.write(data)
                    await writer.drain()
        writer.close()


@asynccontextmanager
async def one_address(proxies):
    """A port for all, since the product knows a provider by its address. A request's key names its proxy."""

    async def connect(reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError):
            head = await reader.readuntil(b"\r\n\r\n")
            await proxies[re.search(rb"Bearer (\S+)", head)[1].decode()].connect(reader, writer, head)
        writer.close()

    server = await asyncio.start_server(connect, "127.0.0.1", 0)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
