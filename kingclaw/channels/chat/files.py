"""The files that come with a message of his, in whichever medium."""

import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from kingclaw.channels.chat.targets import FLOW_ID
from kingclaw.errors import NotFound, Unreadable
from kingclaw.platform.log.store import EventLog
from kingclaw.views.dossier import load_dossier
from proto.plan import FileRef

MOST_FILES = 20
SEALED = "[The rest of this card is left out. It may show a sealed result, which only he may see.]"
CARD_FILE = re.compile(rf"{FLOW_ID}-a\d+\.txt(\.zip)?")
_HEADING = re.compile("━━ .* ━━")  # as `plain_text` begins a document


def named_apart(files: Sequence[FileRef]) -> list[FileRef]:
    """A role asks for a file by its name, which forwards and pasted pictures share."""
    named: list[FileRef] = []
    for number, file in enumerate(files, 1):
        is_taken = any(each.name == file.name for each in named)
        named.append(replace(file, name=f"{number}-{file.name}") if is_taken else file)
    return named


async def without_sealed(
    name: str, content: bytes, log: EventLog, flows_headed: Callable[[str], Awaitable[Iterable[str]]]
) -> bytes:
    """He may save a card's file and send it again. Its name says whose it is, or else its heading does."""
    heading = _HEADING.match(content[:2000].decode("utf-8-sig", "ignore"))
    if not (heading or CARD_FILE.fullmatch(name)):
        return content
    title = heading[0] if heading else name
    for flow in dict.fromkeys([*re.findall(rf"^{FLOW_ID}(?![a-z2-7])", name), *await flows_headed(title)]):
        with suppress(NotFound):  # the name only looks like an id
            if await _has_sealed_step(flow, log):
                return f"{title}\n{SEALED}\n\n(flow {flow})".encode()
    return content


async def _has_sealed_step(flow: str, log: EventLog) -> bool:
    try:
        return any(step.sealed for step in (await load_dossier(log, flow)).started.plan.steps)
    except Unreadable:
        return True
