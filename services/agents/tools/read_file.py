import asyncio
from typing import Annotated

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.files import decode
from kingclaw.sdk import FlowData, ToolContext
from kingclaw.views.files import own_tables
from proto.base import doc
from proto.flow_events import FlowStarted
from proto.plan import DATA

PAGE = 20_000


class Page(msgspec.Struct):
    text: str
    characters: int
    next_offset: int | None


def offered(flow: FlowStarted) -> bool:
    return bool(flow.files.keys() - {DATA})


async def read_file(
    context: ToolContext,
    name: str,
    offset: Annotated[int, msgspec.Meta(ge=0), doc("0, or the `next_offset` of the last page.")] = 0,
) -> Page:
    """Read a text file that the chairman attached, 20,000 characters at a time."""
    file = context.file(name)
    data = context.flow.files.get(DATA)
    if context.flow.as_of and file in (data, *own_tables(context.flow)):
        raise BadInput("this table may hold rows past the as-of date; use the tools that query it")
    for each in context.company.teams.every(FlowData, even_off=True):
        held = context.flow.files.get(each.name)
        if held and held.hash == file.hash and (reason := each.withheld(context)):
            raise BadInput(reason)
    [content] = await context.log.blobs([file.hash])
    if (text := await asyncio.to_thread(decode, content)) is None or "\x00" in text:
        raise BadInput(f"{name} is not text. Images and PDFs cannot be read; ask for the text, or a CSV")
    end = offset + PAGE
    return Page(text[offset:end], len(text), end if end < len(text) else None)
