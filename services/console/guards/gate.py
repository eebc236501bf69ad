"""The middleware that every request passes first, whatever its route, and whether or not it has one."""

import asyncio
import time
from collections import deque

from aiohttp import web
from aiohttp.typedefs import Handler

from kingclaw.errors import Unavailable
from kingclaw.platform import sign_ins
from kingclaw.platform.log.database import Database
from kingclaw.platform.log.store import MAX_BLOB_BYTES
from services.console.guards.devices import device_name
from services.console.guards.door import STYLESHEET, Door, stylesheet
from services.console.guards.forgery import COOKIE, has_token, is_from_our_page, is_our_host

SIGN_IN = web.RequestKey("sign_in", str)  # its id
MAX_FORM_BYTES = 2**20  # the longest note, in Chinese and percent-encoded
MAX_BODY_BYTES = MAX_BLOB_BYTES + MAX_FORM_BYTES  # with files
MAX_FAILURES, FAILURE_SECONDS = 10, 60
RECHECK_SECONDS = 1.0
_LINKS = sign_ins.link_to("", "")
_READS = ("GET", "HEAD")


def cookie_name(port: int) -> str:
    """A browser keeps one set of cookies for all the ports of a host, and each company has its own port."""
    return f"kingclaw_{port}"


class Gate:
    def __init__(self, database: Database, door: Door, port: int, public_url: str | None) -> None:
        self._database, self._door, self._public_url = database, door, public_url
        self._cookie = cookie_name(port)
        # Of all callers together: behind a proxy or on loopback, they have one address.
        self._failures: deque[float] = deque(maxlen=MAX_FAILURES)
        self._readers: set[asyncio.Task[None]] = set()

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            answer = await self._answer_at_door(request)
        except Unavailable:
            answer = self._door.refusal(503, "unavailable")
        if answer is not None:
            return answer
        return await (self._read(request, handler) if request.method in _READS else handler(request))

    async def end_streams(self, _app: web.Application) -> None:
        for reader in self._readers:
            reader.cancel()

    async def _answer_at_door(self, request: web.Request) -> web.Response | None:
        """None lets the request in."""
        door, reads = self._door, request.method in _READS
        if not is_our_host(request.headers.get("Host", ""), self._public_url):
            return door.refusal(403, "wrong_host")
        if not reads and not is_from_our_page(request.headers, self._public_url):
            return door.refusal(403, "forged")
        if reads and request.path == STYLESHEET:
            return stylesheet()
        if request.path.startswith(_LINKS):
            return await self._use_link(request) if request.method == "POST" else door.welcome()
        if not await self._identify(request):
            return door.ask_for_link(401, "signed_out")
        return None if reads else await self._refuse_change(request)

    async def _identify(self, request: web.Request) -> bool:
        cookie = request.cookies.get(self._cookie)
        if cookie and (found := await sign_ins.sign_in_of(self._database, cookie)):
            request[SIGN_IN], request[COOKIE] = found, cookie
        return SIGN_IN in request

    async def _refuse_change(self, request: web.Request) -> web.Response | None:
        limit = MAX_BODY_BYTES if request.content_type == "multipart/form-data" else MAX_FORM_BYTES
        if (request.content_length or 0) > limit:
            return self._door.refusal(413, "too_large")
        try:
            return None if await has_token(request) else self._door.refusal(403, "forged")
        except (ValueError, LookupError):  # a form that cannot be read, or an unknown charset
            return self._door.refusal(400, "forged")

    async def _use_link(self, request: web.Request) -> web.Response:
        now = time.monotonic()
        if len(self._failures) == MAX_FAILURES and now - self._failures[0] < FAILURE_SECONDS:
            refusal = self._door.refusal(429, "too_many")
            refusal.headers["Retry-After"] = str(FAILURE_SECONDS)
            return refusal
        device = device_name(request.headers.get("User-Agent", ""))
        cookie = await sign_ins.use_link(self._database, request.path.removeprefix(_LINKS), device)
        was_in = await self._identify(request)
        if not cookie and not was_in:
            self._failures.append(now)
            return self._door.ask_for_link(403, "spent")
        home = web.Response(status=303, headers={"Location": "/start"})
        if cookie:
            if was_in:  # this browser's old cookie is about to be replaced
                await sign_ins.revoke(self._database, request[SIGN_IN])
            # Not Strict, under which a card's link from Discord would find him signed out.
            home.set_cookie(
                self._cookie,
                cookie,
                max_age=sign_ins.SIGN_IN_DAYS * 86400,
                httponly=True,
                samesite="Lax",
                secure=self._is_https(request),
            )
        return home

    def _is_https(self, request: web.Request) -> bool:
        by = (request.headers.get("Origin"), f"https://{request.host}")
        return (
            self._public_url is not None and self._public_url.startswith("https:") and self._public_url in by
        )

    async def _read(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """A read may be a stream, which must end with its sign-in, its reader, or the server."""
        serving = asyncio.current_task()
        assert serving is not None
        watching = asyncio.create_task(self._while_welcome(request))

        def hang_up(_: object) -> None:
            if request.transport:
                request.transport.close()
            serving.cancel()

        watching.add_done_callback(hang_up)
        self._readers.add(watching)
        try:
            return await handler(request)
        finally:
            self._readers.discard(watching)
            watching.remove_done_callback(hang_up)
            watching.cancel()

    async def _while_welcome(self, request: web.Request) -> None:
        try:
            while True:
                await asyncio.sleep(RECHECK_SECONDS)
                if not request.transport or not await sign_ins.sign_in_of(self._database, request[COOKIE]):
                    return
        except Unavailable:
            return  # the browser connects again, and is checked then
