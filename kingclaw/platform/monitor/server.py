"""`/livez`, `/readyz` and `/metrics`. Nothing is done between requests."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from types import SimpleNamespace

import prometheus_client as prometheus
from aiohttp import web
from aiohttp.http import HttpProcessingError
from prometheus_client.core import CounterMetricFamily, Metric

from kingclaw.errors import BadInput, Unavailable
from kingclaw.platform.link import Link
from kingclaw.platform.monitor import logs
from kingclaw.platform.monitor.gauges import gauge, gauges
from kingclaw.platform.monitor.meter import Meter

CHECK_SECONDS = 2.0
READING_SECONDS = 5.0
IDLE_SECONDS = 10.0  # then a connection that has sent no whole request is closed
_VERSION = version("kingclaw")
_METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"

# A malformed request is its sender's error, and must not count among ours.
_logger = logging.getLogger(__name__)
_logger.addFilter(lambda line: not (line.exc_info and isinstance(line.exc_info[1], HttpProcessingError)))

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
        if not (host and re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 2**16):
            raise BadInput("KINGCLAW_LISTEN must look like 127.0.0.1:8080")
        server = web.Server(self._answer, logger=_logger, access_log=None, keepalive_timeout=IDLE_SECONDS)
        runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, host.strip("[]"), int(port)).start()
        except OSError as error:
            raise Unavailable(f"cannot listen on {address}: {error.strerror}") from None
        try:
            yield
        finally:
            await runner.cleanup()

    async def _answer(self, request: web.BaseRequest) -> web.Response:
        if request.path == "/metrics":
            return web.Response(body=await self.metrics(), headers={"Content-Type": _METRICS_TYPE})
        if request.path == "/readyz" and (problem := await self.problem()):
            return web.Response(status=503, text=f"{problem}\n")
        if request.path in ("/livez", "/readyz"):
            return web.Response(text="ok\n")
        return web.Response(status=404, text="try /livez, /readyz or /metrics\n")
