import asyncio
import re
from typing import Annotated

import msgspec

from kingclaw.company.teams import attempt
from kingclaw.errors import BadInput
from kingclaw.lib.files import decode
from kingclaw.sdk import FlowData, ToolContext
from kingclaw.views.files import own_tables
from proto.base import doc
from proto.flow_events import FlowStarted
from proto.plan import DATA, FileRef

PAGE = 20_000
_DATED_ROW = re.compile(r"^[^\n]{0,40}?\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[^\w\n]{1,20}\d", re.MULTILINE)
_LEAST_DATED_ROWS = 5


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
    [content] = await context.log.blobs([file.hash])
    text = await asyncio.to_thread(decode, content)
    for each in context.company.teams.every(FlowData, even_off=True):
        if reason := _withheld(each, context, file, text or ""):
            raise BadInput(reason)
    if text is None or "\x00" in text:
        raise BadInput(f"{name} is not text. Images and PDFs cannot be read; ask for the text, or a CSV")
    end = offset + PAGE
    return Page(text[offset:end], len(text), end if end < len(text) else None)


def _withheld(data: FlowData, context: ToolContext, file: FileRef, text: str) -> str | None:
    """Rows that a team keeps back are in its own file, and may be in any other table."""
    flow = context.flow
    if (held := flow.files.get(data.name)) and held.hash == file.hash:
        return data.withheld(context)
    is_table = file in own_tables(flow) and not file.name.lower().endswith(".txt")
    has_dated_rows = len(_DATED_ROW.findall(text)) >= _LEAST_DATED_ROWS
    if (is_table or has_dated_rows) and attempt(data.name, lambda: data.has(flow)):
        return data.withheld(context)
    return None
