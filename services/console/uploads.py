"""The files of a form, as every page gets them: any of them may go on to a role."""

from collections.abc import Sequence
from functools import partial

from kingclaw.channels.chat.files import MOST_FILES, named_apart, without_sealed
from kingclaw.errors import BadInput
from kingclaw.sdk.console import PageContext, Upload
from proto.plan import FileRef
from services.console.posts.recorder import RECORDER, Recorder


async def admitted(uploads: Sequence[Upload], context: PageContext) -> list[Upload]:
    """Each has a name of its own, and none is a saved card that shows a sealed result."""
    words, log = context.words, context.log
    if len(uploads) > MOST_FILES:
        raise BadInput(words("hearing.too_many_files", count=len(uploads), limit=MOST_FILES))
    if empty := next((each for each in uploads if not each.content), None):
        raise BadInput(words("console_chat.empty_file", name=log.secrets.blank(empty.name)))
    flows_headed = partial(_flows_headed, context.request.app[RECORDER])
    renamed = named_apart([FileRef(each.name, "") for each in uploads])
    return [
        Upload(each.field, file.name, await without_sealed(each.name, each.content, log, flows_headed))
        for each, file in zip(uploads, renamed, strict=True)
    ]


async def _flows_headed(recorder: Recorder, heading: str) -> list[str]:
    await recorder.caught_up()
    return await recorder.posts.flows_titled(heading.removeprefix("━━ ").removesuffix(" ━━"))
