"""Routes each request to its page, and turns what the page returns into a response."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import msgspec
import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from kingclaw.client import Client
from kingclaw.company.company import Company
from kingclaw.errors import BadInput
from kingclaw.platform.link import Link
from kingclaw.platform.settings import Settings
from kingclaw.sdk.console import Done, Download, Json, Page, PageContext, PageHandler, View
from services.console import files
from services.console.errors import explain
from services.console.forms import KEY_FIELD, read_form
from services.console.guards import FORGERY_FIELD, MAX_BODY_BYTES
from services.console.live import Live
from services.console.templating import Templates
from services.console.uploads import admitted

BY_SCRIPT = "X-Console"  # the header of a request that console.js makes

logger = structlog.get_logger()


class Console:
    def __init__(self, pages: Sequence[Page], link: Link, company: Company, settings: Settings) -> None:
        self._pages = [files.page, *pages]
        self._link, self._company, self._settings = link, company, settings
        self._client = Client(link, company)
        self._templates = Templates(self._pages, company)

    def application(self, live: Live) -> web.Application:
        app = web.Application(client_max_size=MAX_BODY_BYTES, middlewares=[self._explaining])
        app.router.add_get("/static/{name:.+}", self._templates.assets.serve)
        app.router.add_get("/live", live.stream, allow_head=False)
        app.router.add_get("/more", self._more)
        for page in self._pages:
            for method, path, handler in page.routes:
                app.router.add_route(method, path, partial(self._handle, page, handler))
        return app

    async def _handle(self, page: Page, handler: PageHandler, request: web.Request) -> web.StreamResponse:
        if "\0" in request.path or any("\0" in value for value in request.query.values()):
            raise BadInput("the address holds a NUL character")
        context = self._context(request)
        position = None
        if request.method == "POST":
            fields, uploads, key = await read_form(request)
            context = replace(context, fields=fields, uploads=await admitted(uploads, context), key=key)
        else:  # before the page reads, so that what is written meanwhile brings an update
            position = await self._link.log.head()
        match answer := await handler(context):
            case View():
                return _html(self._templates.view(request, page, answer, position))
            case Done():
                return self._done(request, answer)
            case Json(value):
                return web.Response(body=msgspec.json.encode(value), content_type="application/json")
            case Download():
                return files.file_response(answer)
            case web.StreamResponse():
                return answer
        raise TypeError(f"the page {page.name} returned {type(answer).__name__}")

    def _context(self, request: web.Request) -> PageContext:
        parts = partial(self._parts, request)
        return PageContext(self._client, self._company, self._settings, self._link, request, parts)

    async def _parts(self, request: web.Request, slot: str, *arguments: object) -> list[str]:
        """A part that fails says so in its place, and costs him nothing else of the page."""
        shown: list[str] = []
        for page in self._pages:
            for make in (make for name, make in page.parts if name == slot):
                try:
                    if view := await make(self._context(request), *arguments):
                        shown.append(self._templates.part(request, page, view))
                except Exception:
                    logger.exception("part_failed", page=page.name, slot=slot)
                    shown.append(self._templates.render(request, "part.html", html=None))
        return shown

    def _done(self, request: web.Request, done: Done) -> web.Response:
        if done.to and (
            not done.to.startswith("/") or done.to[1:2] in ("/", "\\") or not done.to.isprintable()
        ):
            done = done._replace(to="/")  # he is never led out of the console
        if BY_SCRIPT in request.headers:
            return web.json_response(done._asdict())
        if done.message:
            return _html(self._templates.render(request, "done.html", done=done))
        return web.Response(status=303, headers={"Location": done.to or "/"})

    async def _more(self, request: web.Request) -> web.Response:
        return _html(self._templates.render(request, "more.html"))

    @web.middleware
    async def _explaining(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except Exception as error:
            if isinstance(error, web.HTTPException) and error.status < 400:
                raise
            failure = explain(error, request, self._company.words)
        typed = await _typed(request) if failure.status != 413 else []
        return _html(
            self._templates.render(request, "error.html", failure=failure, typed=typed), failure.status
        )


async def _typed(request: web.Request) -> list[str]:
    """With the script, the form is still on his screen. Without it, he gets his words back to copy."""
    if request.method != "POST" or BY_SCRIPT in request.headers:
        return []
    hidden = (FORGERY_FIELD, KEY_FIELD, "hash", "choice")
    form = await request.post()
    return [value for name, value in form.items() if isinstance(value, str) and value and name not in hidden]


def _html(text: str, status: int = 200) -> web.Response:
    return web.Response(
        body=text.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
    )
