"""A button's id is all that it needs to work: `verb:target`, and the hash of a stored note if it has one."""

from typing import cast, get_args

from kingclaw.channels.chat.actions import Action, Choice, Verb
from kingclaw.platform.log.store import EventLog
from services.discord_bridge.markup import fit
from services.discord_bridge.post import Button

# Pressing these opens a form, whose text goes with the action.
FORMS: dict[str, Verb] = {"send_back": "revise", "guide": "resume"}


def button(label: str, verb: str, target: str) -> Button:
    return Button(fit(label, 80), f"{verb}:{target}")


async def choice_button(choice: Choice, log: EventLog) -> Button:
    action = choice.action
    note = f":{await log.store_blob(action.text.encode())}" if action.text else ""
    return button(choice.label, action.verb, f"{action.target}{note}"[: 99 - len(action.verb)])


async def action_of(custom_id: str, log: EventLog) -> Action | None:
    verb, target, note = [*custom_id.split(":"), "", ""][:3]
    if verb not in get_args(Verb):
        return None
    rows = note and await log.database.query(
        # By prefix, since a long target leaves no room for the whole hash.
        "SELECT content FROM blobs WHERE hash BETWEEN %s AND %s",
        [note.ljust(64, "0"), note.ljust(64, "f")],
    )
    return Action(cast(Verb, verb), target, rows[0][0].decode() if rows else "")
