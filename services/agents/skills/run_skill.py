import asyncio
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import msgspec

from kingclaw.company.skills.skill import is_safe_path
from kingclaw.errors import BadInput, Unavailable, unknown
from kingclaw.lib.files import write_file
from kingclaw.sdk import ToolContext, run_sandboxed
from kingclaw.sdk.images import keeps_rows_back
from proto.base import doc
from proto.plan import FileRef
from services.agents.files.opening import load
from services.agents.skills.contents import BASE_DIR, inside, why_withheld
from services.agents.skills.offer import find

ATTACHED = "attached"
_SHARE_OF_TIME = 0.8  # of a tool's, so that what a slow script printed still comes back


class Ran(msgspec.Struct):
    ending: str
    output: str


async def run_skill(
    context: ToolContext,
    skill: str,
    script: str,
    arguments: Annotated[tuple[str, ...], doc(f"A file of this flow is {ATTACHED}/NAME.")] = (),
    stdin: str = "",
) -> Ran:
    """Run one of a skill's scripts, offline. Only what it prints is kept."""
    found, path = await find(context, skill), inside(script)
    if path not in found.scripts:
        raise BadInput(unknown("script of this skill", path, found.scripts))
    contents = await context.log.blobs([each.hash for each in found.files])
    files = [(FileRef(each.path, each.hash), one) for each, one in zip(found.files, contents, strict=True)]
    files += await _attached(context, arguments, {each.path for each in found.files})
    command = [found.scripts[path], f"./{path}", *(each.replace(BASE_DIR, ".") for each in arguments)]
    company, seconds = context.company, context.company.limits.tool_seconds * _SHARE_OF_TIME
    with TemporaryDirectory(prefix="kingclaw-skill-", ignore_cleanup_errors=True) as name:
        await asyncio.to_thread(_write, context, files, Path(name))
        try:
            ran = await run_sandboxed(
                command, Path(name), company, context.settings, seconds=seconds, stdin=stdin.encode()
            )
        except Unavailable as error:  # it would have the task wait, as for a server that is down
            raise BadInput(str(error)) from None
    return Ran(ran.ending, ran.output)


async def _attached(
    context: ToolContext, arguments: tuple[str, ...], own: set[str]
) -> list[tuple[FileRef, bytes]]:
    named = (re.fullmatch(rf"(?:-[\w-]+=)?(?:\./)?({ATTACHED}/.+)", each) for each in arguments)
    files = []
    for path in {match[1] for match in named if match} - own:
        # A script can read any format, so no look at the file would do.
        if context.flow.as_of or keeps_rows_back(context):
            raise BadInput("some data is kept back from this task, so a script is given none of its files")
        file, content = await load(context, path.removeprefix(f"{ATTACHED}/"))
        if reason := await asyncio.to_thread(why_withheld, context, file, content):
            raise BadInput(reason)
        files.append((FileRef(path, file.hash), content))
    return files


def _write(context: ToolContext, files: list[tuple[FileRef, bytes]], folder: Path) -> None:
    for file, content in files:
        if not is_safe_path(file.name):
            raise BadInput(f"a script cannot be given a file that is called {file.name!r}")
        if not why_withheld(context, file, content):
            write_file(folder / file.name, content)
            (folder / file.name).chmod(0o755)  # one script may start another
