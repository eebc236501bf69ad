"""`/livez`, `/readyz` and `/metrics`. Nothing is done between requests."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from importlib.metadata import version
from types import SimpleNamespace

import prometheus_client as prometheus
from prometheus_client.core import CounterMetricFamily, Metric

from kingclaw.errors import BadInput, Unavailable
from kingclaw.platform.link import Link
from kingclaw.platform.monitor import logs
from kingclaw.platform.monitor.meter import Meter
from kingclaw.views.gauges import gauge, gauges

CHECK_SECONDS = 2.0
READING_SECONDS = 5.0
_VERSION = version("kingclaw")

Reading = Callable[[], Awaitable[Sequence[Metric]]]


class Monitor:
    def __init__(self, services: Sequence[str]) -> None:
        self._services = services
        self._registry = prometheus.CollectorRegistry()
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        prometheus.ProcessCollector(registry=self._registry)
        self.meter = Meter(self._registry)
        self.not_serving: str | None = "starting"
        self.links: Sequence[Link] = ()
        self.readings: Sequence[Reading] = ()

    async def problem(self) -> str | None:
        """Why the process is not ready, if it is not."""
        if self.not_serving:
            return self.not_serving
        if not all(link.bus.connection.is_connected for link in self.links):
            return "NATS is not connected"
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                for link in self.links:
                    await link.log.database.query("SELECT 1")
        except (Unavailable, TimeoutError):
            return "Postgres is not answering"
        return None

    async def metrics(self) -> bytes:
        """While Postgres is away its readings are left out, and the rest is still served."""
        ready = await self.problem() is None
        families = [*self._registry.collect(), *self._own(ready)]
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(READING_SECONDS):
                for read in self.readings if ready else ():
                    families += await read()
        return prometheus.generate_latest(SimpleNamespace(collect=lambda: families))

    def _own(self, ready: bool) -> Iterator[Metric]:
        yield gauge("ready", "1 while /readyz passes.", ready)
        served: dict[tuple[str, ...], int] = {(name, _VERSION): 1 for name in self._services}
        yield gauges("service_info", "What this process serves.", ["name", "version"], served)
        errors = CounterMetricFamily("kingclaw_logged_errors", "Log lines at level error.")
        errors.add_metric([], logs.counts["error"])
        yield errors

    @asynccontextmanager
    async def listening(self, address: str) -> AsyncIterator[None]:
        host, _, port = address.rpartition(":")
        if not (host and port.isascii() and port.isdecimal() and len(port) <= 5 and 0 < int(port) < 2**16):
            raise BadInput("KINGCLAW_LISTEN must look like 127.0.0.1:8080")
        try:
            server = await asyncio.start_server(self._answer, host.strip("[]"), int(port))
        except OSError as error:
            raise Unavailable(f"cannot listen on {address}: {error.strerror}") from None
        try:
            yield
        finally:
            server.close()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Only the path counts. aiohttp's server would add 2 MiB to a role, and more to the other services.
        try:
            with suppress(OSError, ValueError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
                _, target, _ = (await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), 10)).split(b" ", 2)
                status, body = await self._route(target.partition(b"?")[0])
                head = (
                    f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Length: {len(body)}\r\n"
                    "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\nConnection: close\r\n\r\n"
                )
                writer.write(head.encode() + body)
                await writer.drain()
        finally:
            writer.close()

    async def _route(self, path: bytes) -> tuple[HTTPStatus, bytes]:
        if path == b"/metrics":
            return HTTPStatus.OK, await self.metrics()
        if path == b"/readyz" and (problem := await self.problem()):
            return HTTPStatus.SERVICE_UNAVAILABLE, f"{problem}\n".encode()
        if path in (b"/livez", b"/readyz"):
            return HTTPStatus.OK, b"ok\n"
        return HTTPStatus.NOT_FOUND, b"try /livez, /readyz or /metrics\n"
