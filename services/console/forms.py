"""Reads what a form sent."""

import json
from hashlib import sha256
from typing import NamedTuple

import msgspec
from aiohttp import web

from kingclaw.channels.chat.actions import Action
from kingclaw.errors import BadInput
from kingclaw.platform.text import scrub
from kingclaw.sdk.console import PageContext, Upload
from services.console.guards import FORGERY_FIELD

KEY_FIELD = "key"


class Posted(NamedTuple):
    fields: list[tuple[str, str]]
    uploads: list[Upload]
    key: str


async def read_form(request: web.Request) -> Posted:
    """The key covers the content, so another button or a corrected text is another request."""
    fields, uploads = [], []
    form = await request.post()
    for name, value in form.items():
        if isinstance(value, web.FileField):
            uploads.append(Upload(name, scrub(value.filename), value.file.read()))
        elif isinstance(value, str) and name != FORGERY_FIELD:
            fields.append((scrub(name), scrub(value).replace("\r\n", "\n")))
    if not form.get(KEY_FIELD):
        raise BadInput("the form has no key; load the page again")
    files = [(each.field, each.name, sha256(each.content).hexdigest()) for each in uploads]
    key = sha256(msgspec.json.encode([request.raw_path, fields, files])).hexdigest()[:32]
    return Posted([each for each in fields if each[0] != KEY_FIELD], uploads, key)


def action_field(action: Action) -> str:
    """In ASCII, since a page replaces the marks of direction that pasted text often holds."""
    return json.dumps(msgspec.to_builtins(action))


def chosen(context: PageContext) -> Action:
    """The action of the button of `ui.choices` that he pressed, with his note."""
    try:
        action = msgspec.json.decode(context.field("choice"), type=Action)
    except msgspec.DecodeError:
        raise BadInput("that is no choice; load the page again") from None
    note = context.field("note").strip()
    return msgspec.structs.replace(action, text=note) if note else action
