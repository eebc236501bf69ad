"""A button's id is all that it needs to work: `verb:target`, and the hash of a stored note if it has one."""

from typing import cast, get_args

from kingclaw.channels.chat.actions import Action, Choice, Verb
from kingclaw.platform.log.store import EventLog
from services.discord_bridge.markup import fit
from services.discord_bridge.post import Button

# Pressing these opens a form, whose text goes with the action.
FORMS: dict[str, Verb] = {"send_back": "revise", "guide": "resume"}
_FORM_OF = {verb: form for form, verb in FORMS.items()}


async def choice_button(choice: Choice, log: EventLog) -> Button:
    action = choice.action
    verb = _FORM_OF[action.verb] if choice.takes_note else action.verb
    note = f":{await log.store_blob(action.text.encode())}" if action.text else ""
    return Button(fit(choice.label, 80), f"{verb}:{action.target}{note}"[:100])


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
