"""What one change does. No I/O. A change that is made twice does nothing the second time."""

from dataclasses import dataclass
from datetime import date

from kingclaw.errors import BadInput, Conflict, no_such
from kingclaw.memory.markdown import tidy
from proto import memory as m
from proto.events import Body
from proto.ids import flow_id
from proto.plan import CHAIRMAN


@dataclass(frozen=True)
class Hand:
    """Who makes a change, and on what terms."""

    author: str
    today: date
    source: m.Source = "written"
    task: str | None = None
    private: bool = False
    held: bool = False
    names_entries: bool = False  # an id that is new makes an entry, where it would be an error
    overwrites: bool = True  # without it, an entry that exists is left as it is


def entry_id(change: m.Change, hand: Hand) -> str:
    """The same words in the same file are the same entry."""
    day = (change.day or hand.today) if change.kind == "note" else ""
    return change.id or flow_id(f"{change.kind}:{day}:{hand.private}:{tidy(change.text or '')}")


def apply(role: str, change: m.Change, entry: m.Entry | None, hand: Hand) -> tuple[m.Outcome, Body | None]:
    text, name = tidy(change.text or ""), entry_id(change, hand)
    if entry is None:
        if not text and not change.id:
            raise BadInput("a change needs a text, an id, or both")
        if change.seen is not None:
            return "conflict", None
        if change.id and not (text and hand.names_entries):
            raise no_such(f"entry of {role}", change.id)
        day = change.day or hand.today
        new = m.EntryWritten(
            role, name, change.kind, day, text, hand.author, hand.source, hand.task, hand.private, hand.held
        )
        return "added", new

    active = entry.status == "active"
    gone = entry.status == "forgotten" or (not active and hand.author != CHAIRMAN)
    if (active and entry.text == text) or (gone and not text) or not hand.overwrites:
        return "unchanged", None
    if hand.source == "loaded" and change.seen is None:
        # A file that is loaded again may bring a new text, but undoes nothing that has happened since.
        if not change.id or entry.text == text:
            return "unchanged", None
        if not active or entry.author != hand.author:
            return "conflict", None
    if change.seen is not None and entry.changed > change.seen:
        return "conflict", None
    if hand.author != CHAIRMAN and (entry.author == CHAIRMAN or entry.status == "forgotten"):
        raise Conflict(f"entry {name} is the chairman's to change; tell him if you think that it is wrong")
    if text:
        return "corrected", m.EntryCorrected(role, name, hand.today, text, hand.author, hand.task, hand.held)
    return "removed", m.EntryRetired(
        role, name, hand.author, hand.task, change.reason, hand.author == CHAIRMAN
    )
