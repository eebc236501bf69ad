"""The messages that make one turn of a conversation. No I/O."""

import dataclasses
from datetime import datetime

from discord.utils import snowflake_time
from msgspec.structs import replace

from kingclaw.channels.chat.actions import Action, Heard
from kingclaw.channels.chat.files import MOST_FILES, named_apart
from proto.base import Record
from proto.plan import ATTACHED, FileRef

MOST_MESSAGES = 20


class Part(Record, frozen=True):
    """One message, which was read as talk."""

    channel: int
    message: int
    action: Action
    heard: Heard
    addressed: bool = False  # it names a role, or replies to one
    edited_at: datetime | None = None


class Turn(Record, frozen=True):
    parts: tuple[Part, ...]
    edits: int = 0
    replaces: str | None = None  # the flow that it was before it last changed

    @property
    def first(self) -> int:
        return self.parts[0].message

    @property
    def last(self) -> int:
        return self.parts[-1].message

    @property
    def channel(self) -> int:
        return self.parts[0].channel

    @property
    def key(self) -> str:
        """It changes whenever the turn does."""
        return self.parts[-1].heard.key + (f":{self.edits}" if self.edits else "")

    @property
    def files(self) -> list[FileRef]:
        return [*dict.fromkeys(file for part in self.parts for file in part.heard.files.values())]

    @property
    def action(self) -> Action:
        speaking = next((part for part in reversed(self.parts) if part.addressed), self.parts[0])
        text = "\n".join(filter(None, (part.action.text for part in self.parts)))
        return Action("say", speaking.action.target, text)

    @property
    def heard(self) -> Heard:
        last = self.parts[-1].heard
        replying = next((part.heard for part in self.parts if part.heard.author), last)
        files = as_attached(self.files)
        return dataclasses.replace(
            replying, origin=last.origin, key=self.key, files=files, replaces=self.replaces
        )

    def seconds_before(self, message: int) -> float:
        return (snowflake_time(message) - snowflake_time(self.last)).total_seconds()

    def can_take(self, part: Part) -> bool:
        """Not if it is someone else's, for another role, about another post, or too much."""
        new, old, action = part.heard, self.heard, self.action
        for_another = part.addressed and action.text and part.action.target != action.target
        about_another = new.author and old.author and new.quote != old.quote
        fits = len(self.parts) < MOST_MESSAGES and len(old.files) + len(new.files) <= MOST_FILES
        return fits and new.by == old.by and not (for_another or about_another)

    def part(self, message: int) -> Part:
        return next(part for part in self.parts if part.message == message)

    def edited(self, new: Part) -> "Turn":
        parts = tuple(new if part.message == new.message else part for part in self.parts)
        return replace(self, parts=parts, edits=self.edits + 1)


def as_attached(files: list[FileRef]) -> dict[str, FileRef]:
    return {f"{ATTACHED}{number}": file for number, file in enumerate(named_apart(files), 1)}
