import asyncio
from typing import Any

import msgspec

from kingclaw.sdk import BadInput, ToolContext, load_dossier
from kingclaw.teams.engineering.change import patches, signs
from kingclaw.teams.engineering.change.push import commit_of, place_of
from kingclaw.teams.engineering.change.records import Findings, NamedCommit
from kingclaw.teams.engineering.change.testing import test_before_and_after
from kingclaw.teams.engineering.workspace.commits import patch_of
from kingclaw.teams.engineering.workspace.state import workspace_of
from proto.attachments import ATTACHED_FILES, Attachment
from proto.task_events import BlobsUsed

BY_ORDER_ONLY = True
_GOES_BACK = (
    "This was not handed in: see `tests` and `unparsed`. Fix the cause, and never weaken a test. "
    "Submitted again with the same commit_message, it is checked again and handed in, with any failure shown."
)


async def check_change(context: ToolContext, commit_message: str) -> dict[str, Any]:
    """Make the commit and the patch of the edits, run the tests before and after, and look for signs."""
    workspace = await workspace_of(context)
    base, before, changes = workspace.base, workspace.before, workspace.changes
    if not changes:
        raise BadInput("no file differs from the base. Edit with the repo_ tools, or call `give_up`")
    if context.log.secrets.blank(commit_message) != commit_message:
        raise BadInput("the commit message holds what looks like a key or password")
    # Dated by the flow, so that the same edits and message always make the same commit.
    began = (await load_dossier(context.log, context.flow.flow)).view.created_at
    commit = commit_of(base.commit, commit_message, int(began.timestamp()))
    commit_id = await asyncio.to_thread(commit.id, workspace.after)
    named = NamedCommit(commit_id, base.commit, commit.seconds, base.repository, base.branch, base.zip)
    diff = await patch_of(before, changes)
    patch = patches.mailed(commit, commit_id, diff)
    attached = await _attach(context, commit_id, patch, patches.files_to_attach(changes, commit_id))
    tests, (shown, is_cut) = await test_before_and_after(context, workspace), patches.readable(diff)
    texts = await asyncio.to_thread(signs.texts_of, before, changes)
    found = Findings(
        tests=tests,
        unparsed=await asyncio.to_thread(signs.unparsed, texts),
        weakened_tests=await asyncio.to_thread(signs.weakened_tests, texts),
        test_settings=signs.test_settings(texts, tests.command),
        ci_files=signs.ci_files(changes),
        schema_signs=await asyncio.to_thread(signs.schema_signs, texts),
        binary_files=signs.binary_files(before, changes),
        blanked_files=base.blanked[:20],
        changed=await patches.changed_files(before, changes, diff),
        commit=named,
        destination=place_of(named, commit_message, context.company),
        patch_is_cut=is_cut,
        patch=shown,
    )
    # Where the tests pass, our parser may just be older than the project's language.
    goes_back = tests.verdict == "failed" or (found.unparsed and tests.verdict != "passed")
    problem = {"problem": _GOES_BACK} if goes_back else {}
    return {**problem, **msgspec.to_builtins(found), ATTACHED_FILES: attached}


async def _attach(
    context: ToolContext, commit: str, patch: bytes, files: dict[str, bytes]
) -> list[Attachment]:
    named = {patches.patch_name(commit): patch, **files}
    attached = [Attachment(name, await context.log.store_blob(content)) for name, content in named.items()]
    context.record(BlobsUsed(tuple(file.hash for file in attached)))
    if await context.log.blobs([attached[0].hash]) != [patch]:  # blanked, it would not apply
        raise BadInput("the patch would hold what looks like a key or password. Undo the edit that brings it")
    return attached
