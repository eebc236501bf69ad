"""The bytes of the files that a piece of work names."""

import hashlib
from collections.abc import Sequence

from kingclaw.errors import BadInput, NotFound
from kingclaw.platform.log.store import EventLog
from proto.attachments import Attachment


async def read_attachment(log: EventLog, file: Attachment) -> bytes:
    """Exactly what was named. Raises BadInput if it has expired, or words were erased from it."""
    try:
        [content] = await log.blobs([file.hash])
    except NotFound:
        raise BadInput(f"{file.name} is no longer stored") from None
    if hashlib.sha256(content).hexdigest() != file.hash:
        raise BadInput(f"{file.name} has been erased or has expired since it was shown")
    return content


async def read_attachments(log: EventLog, files: Sequence[Attachment]) -> list[tuple[Attachment, bytes]]:
    return [(file, await read_attachment(log, file)) for file in files]
