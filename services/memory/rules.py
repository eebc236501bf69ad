"""What one change does. No I/O. A change that is made twice does nothing the second time."""

from dataclasses import dataclass
from datetime import date

from kingclaw.errors import BadInput, Conflict, no_such
from kingclaw.present.memory_markdown import tidy
from proto import memory as m
from proto.events import Body
from proto.ids import flow_id
from proto.plan import CHAIRMAN


@dataclass(frozen=True)
class Authorship:
    """Who makes a change, and on what terms."""

    author: str
    today: date
    source: m.Source = "written"
    task: str | None = None
    private: bool = False
    held: bool = False
    names_entries: bool = False  # an id that is new makes an entry, where it would be an error
    overwrites: bool = True  # without it, an entry that exists is left as it is


def entry_id(change: m.Change, authorship: Authorship) -> str:
    """The same words in the same file are the same entry."""
    # A file that is loaded again tomorrow holds the same notes.
    today = "" if authorship.source == "loaded" else authorship.today
    day = (change.day or today) if change.kind == "note" else ""
    return change.id or flow_id(f"{change.kind}:{day}:{authorship.private}:{tidy(change.text or '')}")


def apply(
    role: str, name: str, change: m.Change, entry: m.Entry | None, authorship: Authorship
) -> tuple[m.Outcome, Body | None]:
    text = tidy(change.text or "")
    if entry is None:
        if not text and not change.id:
            raise BadInput("a change needs a text, an id, or both")
        if change.seen is not None:
            return "conflict", None
        if change.id and not (text and authorship.names_entries):
            raise no_such(f"entry of {role}", change.id)
        day = change.day or authorship.today
        new = m.EntryWritten(
            role,
            name,
            change.kind,
            day,
            text,
            authorship.author,
            authorship.source,
            authorship.task,
            authorship.private,
            authorship.held,
        )
        return "added", new

    active = entry.status == "active"
    gone = entry.status == "forgotten" or (not active and authorship.author != CHAIRMAN)
    same = active and entry.text == text and not _takes_over(change, entry, authorship)
    if same or (gone and not text) or not authorship.overwrites:
        return "unchanged", None
    if authorship.source == "loaded" and change.seen is None:
        # A file that is loaded again may bring a new text, but undoes nothing that has happened since.
        if not change.id or entry.text == text:
            return "unchanged", None
        if not active or entry.author != authorship.author:
            return "conflict", None
    if change.seen is not None and entry.changed > change.seen:
        return "conflict", None
    if authorship.author != CHAIRMAN and (entry.author == CHAIRMAN or entry.status == "forgotten"):
        raise Conflict(f"entry {name} is the chairman's to change; tell him if you think that it is wrong")
    if text:
        return "corrected", m.EntryCorrected(
            role, name, authorship.today, text, authorship.author, authorship.task, authorship.held
        )
    return "removed", m.EntryRetired(
        role, name, authorship.author, authorship.task, change.reason, authorship.author == CHAIRMAN
    )


def _takes_over(change: m.Change, entry: m.Entry, authorship: Authorship) -> bool:
    """Whether saying an entry's words again changes whose they are."""
    if authorship.author == CHAIRMAN:
        return entry.author != CHAIRMAN and authorship.source == "written" and change.seen is None
    # The review that would have released it has sent its task back, so it goes with the new attempt.
    return entry.held and authorship.held and entry.task != authorship.task
