"""NATS: requests, the services that answer them, and the wake-ups that say the log has news."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any, NamedTuple, TypeVar
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit
from uuid import uuid4

import msgspec
import nats.errors
import nats.micro
import structlog
from nats.aio.client import Client as Connection
from nats.aio.msg import Msg
from nats.micro.request import Request

from kingclaw.errors import BadInput, KingClawError, Unavailable, from_code
from kingclaw.platform.access import inbox
from kingclaw.platform.loop import stop
from kingclaw.platform.resends import HEADER, Resends
from kingclaw.platform.secrets import Secrets
from kingclaw.platform.text import DECODE_ERRORS, clip, explain, scrub
from proto import subjects
from proto.requests import ErrorReply

REQUEST_SECONDS = 30.0
# NATS gives each try to any one replica, so it takes many to be sure of missing a frozen one.
RESEND_AFTER_SECONDS, RESEND_EVERY_SECONDS = 2.0, 0.5
REJOIN_SECONDS = 3.0  # after NATS has been away, for the services to find it again too
MAX_OPEN_REQUESTS = 1000
# The server counts headers towards its limit and hangs up on a client that passes it.
_HEADER_ROOM = 4096

T = TypeVar("T")
logger = structlog.get_logger()


class Endpoint(NamedTuple):
    subject: str
    request: type[msgspec.Struct]
    handle: Callable[[Any], Awaitable[msgspec.Struct]]

    async def answer(self, payload: bytes, secrets: Secrets) -> msgspec.Struct:
        """Any NATS client may have sent it, so it is blanked here too."""
        try:
            request = msgspec.convert(_cleaned(msgspec.json.decode(payload), secrets), self.request)
        except DECODE_ERRORS as error:
            raise BadInput(f"bad request to {self.subject}: {explain(error)}") from None
        return await self.handle(request)


class Bus:
    def __init__(self, private: dict[str, Endpoint], secrets: Secrets) -> None:
        self.secrets = secrets
        self.connection = Connection()
        self.closed = asyncio.Event()
        self._private = private
        self._rejoined_by = 0.0

    @classmethod
    @asynccontextmanager
    async def open(
        cls, url: str, private: dict[str, Endpoint] | None = None, secrets: Secrets | None = None
    ) -> AsyncIterator["Bus"]:
        """Connections that share `private` reach each other's private services."""
        bus = cls({} if private is None else private, secrets or Secrets())
        await bus._connect(url)
        try:
            yield bus
        finally:
            with suppress(nats.errors.Error, OSError, RuntimeError):
                await bus.connection.close()

    async def _connect(self, url: str) -> None:
        problems: list[Exception] = []

        async def on_error(error: Exception) -> None:
            problems[:] = [error]
            logger.debug("nats_error", error=str(error))

        async def on_close() -> None:
            self.closed.set()

        async def on_reconnect() -> None:
            self._rejoined_by = time.monotonic() + REJOIN_SECONDS

        servers = [_address(server.strip()) for server in url.split(",")]
        try:
            await self.connection.connect(
                [server._replace(query="").geturl() for server in servers],
                **_login(servers[0]),
                tls=_tls(servers[0]),
                inbox_prefix=inbox(servers[0].username),
                error_cb=on_error,
                closed_cb=on_close,
                reconnected_cb=on_reconnect,
                max_reconnect_attempts=1,
                reconnect_time_wait=1,
                ping_interval=10,
            )
        except (nats.errors.Error, OSError) as error:
            where = ", ".join(f"{server.hostname}:{server.port or 4222}" for server in servers)
            problem = problems[0] if problems else error
            cause = str(problem) or type(problem).__name__
            # A server that refuses the login often hangs up before its reason can be read.
            if isinstance(problem, ConnectionResetError) or "Authorization" in cause:
                cause += "; check the user and password"
            raise Unavailable(f"cannot connect to NATS at {where}: {cause}") from None
        # Set only now: the first connection must fail quickly, and later ones never give up.
        self.connection.options["max_reconnect_attempts"] = -1

    @property
    def max_payload(self) -> int:
        return self.connection.max_payload - _HEADER_ROOM

    async def wake(self, topics: Iterable[str]) -> None:
        """Best effort: every reader also sweeps."""
        if self.connection.is_connected:
            with suppress(nats.errors.Error):
                for topic in topics:
                    await self.connection.publish(subjects.wake(topic))

    @asynccontextmanager
    async def wakes(
        self, topics: Iterable[str], event: asyncio.Event | None = None
    ) -> AsyncIterator[asyncio.Event]:
        """An event that is set whenever one of the topics has news."""
        woken = event or asyncio.Event()

        async def on_wake(_: Msg) -> None:
            woken.set()

        try:
            subscriptions = [await self.connection.subscribe(subjects.wake(t), cb=on_wake) for t in topics]
        except nats.errors.Error as error:
            raise Unavailable(f"cannot listen to NATS: {error}") from None
        try:
            yield woken
        finally:
            with suppress(nats.errors.Error):
                for subscription in subscriptions:
                    await subscription.unsubscribe()

    async def request(
        self,
        subject: str,
        request: msgspec.Struct,
        reply: type[T],
        seconds: float | None = None,
        *,
        resend: bool = False,
    ) -> T:
        """Raises the service's own error, or Unavailable, after which it may still have been done.

        `resend` is for a quick request that is safe to repeat. If it went to a replica that has died or
        frozen, another then gets it. Those in `subjects.RESENT` always are.
        """
        payload = msgspec.json.encode(_cleaned(msgspec.to_builtins(request), self.secrets))
        if len(payload) > self.max_payload:
            raise BadInput(
                f"the request is larger than a NATS message ({self.connection.max_payload >> 10} KiB)"
            )
        if endpoint := self._private.get(subject):
            return msgspec.convert(await endpoint.answer(payload, self.secrets), reply)
        try:
            ask = self._keep_asking if resend or subject in subjects.RESENT else self._ask
            message = await ask(subject, payload, seconds or REQUEST_SECONDS)
        except nats.errors.NoRespondersError:
            raise Unavailable(f"no service answers {subject}; start the company with `kingclaw up`") from None
        except nats.errors.Error as error:
            raise Unavailable(f"no reply from {subject}: {error}") from None
        try:
            if "Nats-Service-Error" not in (message.headers or {}):
                return msgspec.json.decode(message.data, type=reply)
            failure = msgspec.json.decode(message.data, type=ErrorReply)
        except DECODE_ERRORS as error:
            raise KingClawError(f"cannot read the reply from {subject}: {explain(error)}") from None
        raise from_code(failure.code, failure.error)

    async def is_up(self, service: str) -> bool:
        try:
            await self._ask(f"$SRV.PING.{service}", b"", 5)
        except nats.errors.Error:
            return False
        return True

    async def _ask(
        self, subject: str, payload: bytes, seconds: float, headers: dict[str, str] | None = None
    ) -> Msg:
        """Agents may not write to the inbox where the other services answer, so they get one per request."""
        of_agents = subject.startswith(("kingclaw.agent.", f"$SRV.PING.{subjects.agent_service('')}"))
        while True:
            try:
                return await self.connection.request(
                    subject, payload, timeout=seconds, old_style=of_agents, headers=headers
                )
            except nats.errors.NoRespondersError:
                if time.monotonic() > self._rejoined_by:
                    raise
                await asyncio.sleep(0.1)

    async def _keep_asking(self, subject: str, payload: bytes, seconds: float) -> Msg:
        """Earlier tries stay open, since a service that is only slow answers them first."""
        deadline, headers = time.monotonic() + seconds, {HEADER: uuid4().hex}
        tries: list[asyncio.Task[Msg]] = []
        try:
            while True:
                left = max(deadline - time.monotonic(), 0)
                tries.append(asyncio.create_task(self._ask(subject, payload, left, headers)))
                wait = RESEND_AFTER_SECONDS if len(tries) == 1 else RESEND_EVERY_SECONDS
                done, _ = await asyncio.wait(tries, timeout=wait, return_when=asyncio.FIRST_COMPLETED)
                if done:
                    return min(done, key=lambda each: each.exception() is not None).result()
        finally:
            for each in tries:
                each.cancel()
                # One whose refusal has just come in swallows that, and asyncio would report it as unseen.
                each.add_done_callback(lambda over: over.cancelled() or over.exception())

    @asynccontextmanager
    async def serve_privately(self, endpoints: Sequence[Endpoint]) -> AsyncIterator[None]:
        """Answer this process's own requests only, for a service that lives as long as one command."""
        self._private.update({endpoint.subject: endpoint for endpoint in endpoints})
        try:
            yield
        finally:
            for endpoint in endpoints:
                del self._private[endpoint.subject]

    @asynccontextmanager
    async def serve(self, name: str, description: str, endpoints: Sequence[Endpoint]) -> AsyncIterator[None]:
        """Answer requests as a `nats.micro` service. On leaving, those in hand get a moment to finish."""
        open_requests: set[asyncio.Task[None]] = set()
        resends = Resends()

        def handler(endpoint: Endpoint) -> Callable[[Request], Awaitable[None]]:
            # Micro runs an endpoint's requests one after another, so hand each off at once.
            async def hand_off(request: Request) -> None:
                resent_as = (request.headers or {}).get(HEADER)
                if resent_as and resends.can_ignore(resent_as):
                    return
                if len(open_requests) >= MAX_OPEN_REQUESTS:
                    await _refuse(
                        request, Unavailable(f"{name} has {MAX_OPEN_REQUESTS} requests open; try later")
                    )
                    return
                task = asyncio.create_task(_respond(endpoint, request, self.max_payload, self.secrets))
                open_requests.add(task)
                task.add_done_callback(open_requests.discard)
                if resent_as:
                    resends.keep_until_done(resent_as, task)

            return hand_off

        try:
            service = await nats.micro.add_service(
                self.connection, name=name, version=version("kingclaw"), description=description
            )
            for endpoint in endpoints:
                await service.add_endpoint(
                    name=endpoint.subject.rpartition(".")[2],
                    subject=endpoint.subject,
                    handler=handler(endpoint),
                )
            # The client's ping can overtake buffered subscriptions, so only a second one proves them made.
            await self.connection.flush()
            await self.connection.flush()
        except nats.errors.Error as error:
            raise Unavailable(f"cannot serve {name} on NATS: {error}") from None
        try:
            async with resends.watching():
                yield
        finally:
            with suppress(nats.errors.Error):
                await service.stop()
            if open_requests:
                await asyncio.wait(open_requests, timeout=2)
            await stop(*open_requests)


def _address(url: str) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(url)
        # An unescaped / ? or # leaves the start of the password where an error would quote it.
        stray = "@" in parts.path + parts.query + parts.fragment
        if parts.scheme in ("nats", "tls") and parts.hostname and parts.port != 0 and not stray:
            return parts
    raise BadInput(
        "KINGCLAW_NATS_URL must look like nats://user:password@host:4222, "
        "with any punctuation in the password percent-encoded"
    )


def _login(server: SplitResult) -> dict[str, Any]:
    """The client would send a URL's percent-escapes as they are, and no login to a server it discovers."""
    if not server.username:
        return {}
    if server.password is None:
        return {"token": unquote(server.username)}
    return {"user": unquote(server.username), "password": unquote(server.password)}


def _tls(server: SplitResult) -> ssl.SSLContext | None:
    """From `?ca=FILE&cert=FILE&key=FILE`. Any of them makes TLS a must."""
    files = dict(parse_qsl(server.query, keep_blank_values=True))
    if not files:
        return None
    key_alone = "key" in files and "cert" not in files
    if files.keys() - {"ca", "cert", "key"} or not all(files.values()) or key_alone:
        raise BadInput("KINGCLAW_NATS_URL may end in ?ca=FILE&cert=FILE&key=FILE, and in nothing else")
    try:
        context = ssl.create_default_context(cafile=files.get("ca"))
        if "cert" in files:
            context.load_cert_chain(files["cert"], files.get("key"))
    except OSError as error:
        raise BadInput(f"cannot use {', '.join(files.values())} for TLS to NATS: {error}") from None
    return context


def _cleaned(request: Any, secrets: Secrets) -> Any:
    """An idempotency key is stored only as a hash, and two that were blanked would pass for one."""
    request = scrub(request)
    if isinstance(request, dict) and "key" in request:
        return {"key": request.pop("key"), **secrets.blank_data(request)}
    return secrets.blank_data(request)


def _encode(message: msgspec.Struct) -> bytes:
    return msgspec.json.encode(scrub(msgspec.to_builtins(message)))


async def _respond(endpoint: Endpoint, request: Request, room: int, secrets: Secrets) -> None:
    try:
        reply = _encode(await endpoint.answer(request.data, secrets))
        if len(reply) > room:
            raise KingClawError(f"the reply from {endpoint.subject} is larger than a NATS message")
    except KingClawError as error:
        await _refuse(request, error)
    except asyncio.CancelledError:
        await _refuse(request, Unavailable("the service is stopping; repeat the request with the same key"))
        raise
    except Exception:
        logger.exception("request_failed", subject=endpoint.subject)
        await _refuse(request, KingClawError(f"{endpoint.subject} failed; the service's log has the cause"))
    else:
        with suppress(nats.errors.Error, ValueError):  # ValueError: the sender wants no reply
            await request.respond(reply)


async def _refuse(request: Request, error: KingClawError) -> None:
    message = str(error)[:4000]
    header = clip(message, 200).encode("ascii", "replace").decode()
    with suppress(nats.errors.Error, ValueError):
        await request.respond_error(str(error.code), header, _encode(ErrorReply(message, error.code)))
