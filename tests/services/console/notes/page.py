"""A team's page, for the tests of the frame. It shows whatever a test puts on `board`."""

from dataclasses import dataclass, field

from kingclaw.lib.parts import Document
from kingclaw.sdk.console import Done, Menu, Page, View

page = Page(__name__, "notes", Menu("console.note", "/notes"), assets=["notes.css"])


@dataclass
class Board:
    news: str = "first"
    hash: str = "first"
    document: Document | None = None
    error: Exception | None = None
    keys: list[str] = field(default_factory=list)


board = Board()


@page.get("/notes")
async def show(context):
    return View("notes.html", board=board)


@page.get("/notes/more")
async def more(context):
    return View("more.html")


@page.post("/notes")
async def send(context):
    if board.error:
        raise board.error
    board.keys.append(context.key)
    return Done("Sent")


@page.part("today")
async def part(context):
    if board.error:
        raise board.error
    return View("part.html")
