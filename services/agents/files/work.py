"""The pictures of colleagues' work that a task is given, and of its own previous attempt."""

from contextlib import suppress

from kingclaw.sdk import ToolContext
from kingclaw.sdk.images import shown_as
from kingclaw.views.attachments import read_attachment
from kingclaw.views.dossier import Dossier
from proto.attachments import Attachment, attachments_of, pictures_among
from proto.task_events import Picture
from services.agents.files.pictures import store_pictures
from services.agents.visibility import visible_output

# What every provider takes as it is.
_MOST_PIXELS, _MOST_BYTES = 2000, 3 * 2**20


def work_pictures(context: ToolContext, dossier: Dossier) -> list[Attachment]:
    tasks = filter(None, [*context.assignment.inputs, context.assignment.previous])
    outputs = filter(None, (visible_output(context, dossier, task) for task in tasks))
    return pictures_among(attachments_of(*(output.content for output in outputs)))


async def as_shown(context: ToolContext, file: Attachment) -> Picture:
    """The very file if possible, so that a reviewer judges what he gets. Raises BadInput."""
    content = await read_attachment(context.log, file)
    with suppress(OSError):  # it is no JPEG
        picture = shown_as(file.name, file.hash, content)
        if max(picture.width, picture.height) <= _MOST_PIXELS and len(content) <= _MOST_BYTES:
            return picture
    return (await store_pictures(context.log, file.name, content, [1], 1))[0]
