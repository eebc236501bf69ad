"""Opens a file for a task. The brief and `read_file` both come this way, so neither shows more."""

import asyncio
import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kingclaw.errors import BadInput
from kingclaw.lib.documents import Document, Refused, kind_of, read_document, unpack
from kingclaw.sdk import ToolContext
from kingclaw.sdk.images import keeps_rows_back
from kingclaw.views.files import transcription_of
from proto.plan import SPOKEN, FileRef
from proto.task_events import Picture
from services.agents.files.pictures import MOST_AT_ONCE, store_pictures
from services.agents.files.withheld import withheld


class Opened(NamedTuple):
    file: FileRef
    content: bytes
    document: Document
    had_secret: bool = False


async def load(context: ToolContext, name: str) -> tuple[FileRef, bytes]:
    """A file of the flow, or `NAME.zip/MEMBER`."""
    names = {file.name for file in context.flow.files.values()}
    outer = name if name in names else next((n for n in names if name.startswith(f"{n}/")), name)
    file = context.file(outer)
    [content] = await context.log.blobs([file.hash])
    if outer == name:
        return file, content
    if kind_of(content) != "zip":
        raise BadInput(f"{outer} is no zip file")
    member = await asyncio.to_thread(unpack, content, name.removeprefix(f"{outer}/"))
    if kind_of(member) == "zip":
        raise Refused("nested")
    return FileRef(name, hashlib.sha256(member).hexdigest()), member


def is_recording(file: FileRef, content: bytes) -> bool:
    return file.source == SPOKEN or kind_of(content) == "audio"


async def open_file(context: ToolContext, file: FileRef, content: bytes) -> Opened:
    """Raises Refused if nobody can read it, or another BadInput, such as when this task may not."""
    if not is_recording(file, content):
        document = await asyncio.to_thread(read_document, content)
    elif heard := await transcription_of(context.log, file.hash):
        document = Document("audio", heard)
    else:
        raise BadInput("this recording has not been transcribed")
    if reason := await asyncio.to_thread(withheld, context, file, document):
        raise BadInput(reason)
    if document.kind == "text":  # it was blanked as it was stored
        return Opened(file, content, document)
    # All of it, since a key that the end of a page cuts in two would not be recognised.
    text = await asyncio.to_thread(context.log.secrets.blank, document.text)
    return Opened(file, content, replace(document, text=text), had_secret=text != document.text)


async def pictures_of(
    context: ToolContext, opened: Opened, numbers: Sequence[int], most: int = MOST_AT_ONCE
) -> list[Picture]:
    if reason := keeps_rows_back(context):
        raise BadInput(reason)
    if opened.had_secret and opened.document.kind == "pdf":
        raise BadInput("it holds a key or a password, so its pages are not shown as pictures")
    return await store_pictures(context.log, opened.file.name, opened.content, numbers, most)
