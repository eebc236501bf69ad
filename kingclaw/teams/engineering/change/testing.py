"""Runs the repository's tests on the base and with the edits."""

import asyncio

from kingclaw.sdk import ToolContext
from kingclaw.teams.engineering.change.records import Run, Tests
from kingclaw.teams.engineering.change.results import compare, read_run
from kingclaw.teams.engineering.workspace.commands import NotRun, run_tests
from kingclaw.teams.engineering.workspace.state import Workspace
from proto.events import Body

_OUTPUT_BYTES = 2**20  # read for the names of failures. Only the end is kept


class BaseTested(Body, frozen=True):
    """So that the base is run once in a flow, unless he changes these commands."""

    TYPE = "task.repository_tested"
    commands: tuple[str, str]
    run: Run


async def test_before_and_after(context: ToolContext, workspace: Workspace) -> Tests:
    repository = workspace.repository(context.company)
    commands = repository.setup, repository.test
    facts = (event.body for event in await context.log.flow(context.flow.flow, [BaseTested.TYPE]))
    before = next((f.run for f in facts if isinstance(f, BaseTested) and f.commands == commands), None)
    try:
        if before is None:
            before, _ = await _run(context, workspace, edited=False)
            if before.code is not None:  # a limit may have been raised by the next time
                context.record(BaseTested(commands, before))
        return compare(repository.test, before, *await _run(context, workspace, edited=True))
    except NotRun as error:
        return Tests("not_run", repository.test, why_not=str(error))


async def _run(context: ToolContext, workspace: Workspace, *, edited: bool) -> tuple[Run, str]:
    result = await run_tests(context, workspace, edited=edited, output_bytes=_OUTPUT_BYTES)
    # Before it is cut, since half a key is not recognised.
    output = await asyncio.to_thread(context.log.secrets.blank, result.output)
    return await asyncio.to_thread(read_run, result.code, result.ending, output), output
