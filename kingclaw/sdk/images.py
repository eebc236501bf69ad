"""The images that a tool can work on: a photo that he attached, or one that `make_image` made."""

import asyncio
import io
import re
from functools import partial

from kingclaw.company.teams import attempt
from kingclaw.errors import BadInput
from kingclaw.lib.documents import kind_of, render
from kingclaw.sdk.context import ToolContext
from kingclaw.sdk.extensions import FlowData
from kingclaw.views.facts import read_facts
from proto.task_events import FactRecorded, Picture

_TOPIC = "image"
_ID = re.compile(r"image-[0-9a-f]{10}")


def keeps_rows_back(context: ToolContext) -> str | None:
    """Such a task is shown no picture at all, since code cannot tell a chart of those rows from a photo."""
    for data in context.company.teams.every(FlowData, even_off=True):
        if attempt(data.name, partial(data.has, context.flow)) and (reason := data.withheld(context)):
            return reason
    return None


def keep_image(context: ToolContext, digest: str) -> str:
    """Gives a stored JPEG an id, by which any later task can use it."""
    name = f"image-{digest[:10]}"
    context.record(FactRecorded(_TOPIC, name, {"hash": digest}))
    return name


async def load_image(context: ToolContext, name: str) -> bytes:
    """As an upright JPEG with no metadata, of 1,568 pixels a side at most. Raises BadInput or NotFound."""
    if reason := keeps_rows_back(context):
        raise BadInput(reason)
    if _ID.fullmatch(name):
        for event in await read_facts(context.log, FactRecorded, topic=_TOPIC, key=name):
            assert isinstance(event.body, FactRecorded)
            return (await context.log.blobs([event.body.content["hash"]]))[0]
        raise BadInput(f"no image has the id {name}")
    [content] = await context.log.blobs([context.file(name).hash])
    try:
        return await asyncio.to_thread(plain_jpeg, content)
    except BadInput as error:
        raise BadInput(f"{name} cannot be used: {error}") from None


def plain_jpeg(content: bytes) -> bytes:
    """Blocks, while another process decodes it. Raises BadInput."""
    if kind_of(content) != "picture":
        raise BadInput("it is no photo or picture")
    first, *more = render(content, (1,))
    if more:
        raise BadInput("it is a long screenshot")
    return first.content


def shown_as(name: str, digest: str, jpeg: bytes) -> Picture:
    """A stored JPEG, for `context.pictures`. Only its header is read."""
    from PIL import Image

    return Picture(name, name, digest, *Image.open(io.BytesIO(jpeg), formats=["JPEG"]).size)
