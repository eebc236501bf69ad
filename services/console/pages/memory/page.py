"""Memory: his rules, what each role knows or knew, and the State Diff."""

from datetime import datetime, timedelta
from typing import cast
from urllib.parse import urlencode

from kingclaw.channels.chat.rule_proposals import bound_roles
from kingclaw.errors import BadInput, Conflict
from kingclaw.lib.dates import parse_moment
from kingclaw.lib.parts import Bullets
from kingclaw.present.diff import diff_parts
from kingclaw.sdk.console import Done, Menu, Page, PageContext, View
from proto import memory as m
from proto.ids import flow_of

page = Page(__name__, "memory", Menu("console_memory.title", "/memory", "memory", 50), ["memory.css"])

_ENTRIES = 20  # to a page
_HITS = 10
_LINES = 100  # of each list in a State Diff
_LONGEST_QUERY = 2000


def _address(path: str, **query: str | None) -> str:
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}"


def _view(template: str, **values: object) -> View:
    return View(template, address=_address, bound_roles=bound_roles, **values)


def _moment(context: PageContext, name: str, *, end: bool = False) -> datetime | None:
    typed, zone = context.query.get(name, "").strip(), context.company.zone
    try:
        return parse_moment(typed, zone, end=end).astimezone(zone) if typed else None
    except BadInput:
        raise BadInput(context.words("console_memory.bad_moment")) from None


@page.get("/memory")
async def show(context: PageContext) -> View:
    client, query = context.client, context.query
    if not query.get("role"):
        return _view("memory.html", rules=await client.rules())
    role, at = context.company.find_role(query["role"]), _moment(context, "at", end=True)
    kind, before = cast(m.Kind, query.get("kind", "memory")), query.get("before")
    entries = await client.memories(role, kind=kind, at=at, before=before, limit=_ENTRIES + 1)
    return _view(
        "role.html",
        live=at is None,
        role=role,
        kind=kind,
        at=at,
        rules=await client.rules(role, at=at) if kind == "memory" and not before else [],
        entries=[entry for entry in entries[:_ENTRIES] if not entry.is_rule_for(role)],
        last=entries[_ENTRIES - 1].id if len(entries) > _ENTRIES else None,
    )


@page.get("/memory/search")
async def search(context: PageContext) -> View:
    """It is not live, since each search may be a call to a paid embedding model."""
    words, role = context.query.get("q", "").strip()[:_LONGEST_QUERY], context.query.get("role") or None
    found = await context.client.search_memory(words, role=role, limit=_HITS) if words else m.Found([])
    return _view("search.html", live=False, typed=words, role=role, found=found)


@page.get("/memory/entry")
async def one_entry(context: PageContext) -> View:
    entry = await context.client.memory(context.query.get("role", ""), context.query.get("id", ""))
    return _view("entry.html", entry=entry, source=entry.flow or (entry.task and flow_of(entry.task)))


@page.post("/memory/{verb:add|correct|forget}")
async def change(context: PageContext) -> Done:
    client, words, field, verb = context.client, context.words, context.field, context.path["verb"]
    role, entry, text, seen = field("role"), field("id"), field("text"), field("seen")
    if verb != "forget" and not 0 < len(text.strip()) <= m.MAX_ENTRY:
        raise BadInput(words("console_memory.bad_text", most=m.MAX_ENTRY))
    if verb != "add" and not (seen.isdecimal() and len(seen) < 19):
        raise BadInput("the form does not say what it showed; load the page again")
    try:
        if verb == "add":
            await client.remember(role, text)
        elif verb == "correct":
            await client.correct(role, entry, text, seen=int(seen))
        else:
            await client.forget(role, entry, seen=int(seen))
    except Conflict:
        raise Conflict(words("console_memory.changed_since")) from None
    return Done(words(f"console_memory.done_{verb}"))


@page.get("/memory/diff")
async def diff(context: PageContext) -> View:
    """It reads all of the span, so it is made only when he asks, and once."""
    company, now = context.company, datetime.now(context.company.zone)
    since, until = _moment(context, "since"), _moment(context, "until", end=True)
    spans = {"hour": now - timedelta(hours=1), "day": now - timedelta(1), "week": now - timedelta(7)}
    backwards = bool(since and since > (until or now))
    parts = (
        diff_parts(await context.client.state_diff(since, until), company) if since and not backwards else []
    )
    return _view(
        "diff.html",
        live=False,
        since=since or spans["day"],
        until=until,
        spans=spans,
        backwards=backwards,
        facts=[part for part in parts if not isinstance(part, Bullets)],
        lists=[part for part in parts if isinstance(part, Bullets)],
        most=_LINES,
    )
