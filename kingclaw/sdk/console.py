"""What a page of the console is made of. The core's pages and a team's are written alike."""

import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from kingclaw.client import Client
from kingclaw.company.company import Company
from kingclaw.company.teams import Extension
from kingclaw.lib.words import Words
from kingclaw.platform.link import Link
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.settings import Settings

if TYPE_CHECKING:
    from aiohttp import web


@dataclass(frozen=True)
class ConsolePage(Extension):
    """Pages of the console. `module` has a `page = Page(...)`, and only the console imports it."""

    NAMESPACE = "page of the console"
    module: str


class Menu(NamedTuple):
    """An entry of the navigation. On a phone, the first four are in the bar and the rest under More."""

    word: str  # the key of its label
    path: str
    icon: str = "page"
    order: int = 100


class View:
    """A template in the page's folder, with its values."""

    def __init__(self, template: str, /, **values: object) -> None:
        self.template, self.values = template, values


class Done(NamedTuple):
    """A change was made. He is shown `message`, on the page `to` or else where he is."""

    message: str = ""
    to: str = ""


class Json(NamedTuple):
    """Data for a page's script."""

    value: object


class Download(NamedTuple):
    """A picture is shown, and any other file is saved. Neither can run anything."""

    name: str
    content: bytes


class Upload(NamedTuple):
    field: str
    name: str
    content: bytes


@dataclass(frozen=True)
class PageContext:
    """One request from the chairman, who is signed in."""

    client: Client
    company: Company
    settings: Settings
    link: Link
    request: "web.Request"
    # `await parts(SLOT, *arguments)` gives the HTML that pages add there with `Page.part`.
    parts: Callable[..., Awaitable[Sequence[str]]]
    fields: Sequence[tuple[str, str]] = ()  # of a POST
    uploads: Sequence[Upload] = ()
    key: str = ""  # of a POST: the same when the same form is sent again with the same content

    @property
    def words(self) -> Words:
        return self.company.words

    @property
    def log(self) -> EventLog:
        return self.link.log

    @property
    def path(self) -> Mapping[str, str]:
        """The `{names}` in the route."""
        return self.request.match_info

    @property
    def query(self) -> Mapping[str, str]:
        return self.request.query

    def field(self, name: str, default: str = "") -> str:
        return next(iter(self.field_list(name)), default)

    def field_list(self, name: str) -> list[str]:
        return [value for each, value in self.fields if each == name]


PageHandler = Callable[[PageContext], Awaitable["View | Done | Json | Download | web.StreamResponse"]]
PartHandler = Callable[..., Awaitable[View | None]]
H = TypeVar("H", bound=PageHandler)
P = TypeVar("P", bound=PartHandler)


@dataclass(eq=False)
class Page:
    """`Page(__name__, NAME)`. The folder of that module holds its templates, and `static/`.

    `assets` are the stylesheets and scripts in `static/` that its views and parts load, in order.
    """

    module: str
    name: str
    menu: Menu | None = None
    assets: Sequence[str] = ()
    routes: list[tuple[str, str, PageHandler]] = field(default_factory=list, init=False)
    parts: list[tuple[str, PartHandler]] = field(default_factory=list, init=False)

    @property
    def folder(self) -> Path:
        return Path(sys.modules[self.module].__file__ or "").parent

    def get(self, path: str) -> Callable[[H], H]:
        return _adding(self.routes, "GET", path)

    def post(self, path: str) -> Callable[[H], H]:
        return _adding(self.routes, "POST", path)

    def part(self, slot: str) -> Callable[[P], P]:
        """Add to another page. The function takes the context, then the slot's arguments."""
        return _adding(self.parts, slot)


def _adding(entries: list[Any], *before: str) -> Callable[[Any], Any]:
    def add(function: Any) -> Any:
        entries.append((*before, function))
        return function

    return add
