import asyncio
from typing import Any

from msgspec.structs import replace

from kingclaw.sdk import BadInput, ToolContext, why_no_sandbox
from kingclaw.teams.engineering.workspace.browsing import list_folder
from kingclaw.teams.engineering.workspace.commands import prepared
from kingclaw.teams.engineering.workspace.commits import Commit
from kingclaw.teams.engineering.workspace.events import Base
from kingclaw.teams.engineering.workspace.fetching import WAIT_SECONDS, await_fetch
from kingclaw.teams.engineering.workspace.opening import choose
from kingclaw.teams.engineering.workspace.snapshot import Unfit, load_snapshot, store_snapshot
from kingclaw.teams.engineering.workspace.state import Workspace, read_base
from kingclaw.teams.engineering.workspace.tree import BLANK, Tree
from kingclaw.teams.engineering.workspace.zips import read_zip
from proto.task_events import BlobsUsed

BY_ORDER_ONLY = True


async def open_repository(context: ToolContext) -> dict[str, Any]:
    """Fix the commit that the flow works on, and run its set-up, before any model is paid for."""
    opened = await read_base(context.log, context.flow.flow)
    base = opened or await _new_base(context)
    tree = await load_snapshot(context.log, base.snapshot)
    blanked = await asyncio.to_thread(_blanked, base, tree)
    workspace = Workspace(base, tree, {})
    if not (no_sandbox := await why_no_sandbox(context.company, context.settings)):
        async with prepared(context, workspace):
            pass
    if not opened:
        context.record(replace(base, blanked=tuple(blanked)))
    name, count = base.zip or base.repository, f"{len(tree):,}"
    words = "repository.opened_zip" if base.zip else "repository.opened"
    found = {
        # Not `summary`, which would be posted to him.
        "opened": context.company.words(
            words, name=name, branch=base.branch, commit=base.commit[:7], files=count
        ),
        "test_command": workspace.repository(context.company).test,
        "no_sandbox": no_sandbox,
        "files_with_blanked_keys": blanked[:20],
        "contents": list_folder(tree, "", 60),
    }
    return {key: value for key, value in found.items() if value}


def _blanked(base: Base, tree: Tree) -> list[str]:
    """A zip was blanked as he sent it, so only the mark shows where."""
    return [path for path, file in tree.items() if file.is_blanked or (base.zip and BLANK in file.content)]


async def _new_base(context: ToolContext) -> Base:
    name, sent = choose(context.flow, context.company)
    context.allow(WAIT_SECONDS)
    if sent is None:
        branch, commit, snapshot = await await_fetch(context.log, context.assignment.task, context.company)
        base = Base(name, commit, snapshot, branch)
    else:
        [content] = await context.log.blobs([sent.hash])
        try:
            tree = await asyncio.to_thread(read_zip, content)
            snapshot = await store_snapshot(context.log, tree)
        except Unfit as error:
            raise BadInput(context.company.words(f"repository.{error.why}", **error.details)) from None
        base = Base(name, Commit().id(tree), snapshot, zip=sent.name)
    context.record(BlobsUsed((base.snapshot,)))  # even if the set-up then fails
    return base
