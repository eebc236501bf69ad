"""Reading which work waits for a model or for memory."""

from typing import NamedTuple

import msgspec

from kingclaw.platform.log.problems import open_problems
from kingclaw.platform.log.store import EventLog
from proto.outages import KINDS
from proto.problems import Problem

_WAITS = """
    SELECT flow, conversation, problem::text FROM leases JOIN outages ON subject = waits_for[1]
    WHERE awaited(waits_for) <@ ARRAY(SELECT subject FROM outages)
      AND (%(flow)s::text IS NULL OR flow = %(flow)s)
    ORDER BY position"""
_TURNS = "SELECT count(DISTINCT flow) FROM leases WHERE conversation = %s"


class Wait(NamedTuple):
    flow: str
    conversation: str | None
    problem: Problem


async def waits(log: EventLog, flow: str | None = None) -> list[Wait]:
    """One for each task that waits out an outage now, oldest first."""
    rows = await log.database.query(_WAITS, {"flow": flow})
    return [Wait(name, talk, msgspec.json.decode(problem, type=Problem)) for name, talk, problem in rows]


async def wait_of(log: EventLog, flow: str) -> Problem | None:
    return next((wait.problem for wait in await waits(log, flow)), None)


async def untold_waits(log: EventLog) -> list[Problem]:
    """What work waits for that has not lasted long enough to be among the open problems."""
    problems = {wait.problem.subject: wait.problem for wait in await waits(log)}
    told = {each.problem.subject for each in await open_problems(log) if each.problem.kind in KINDS}
    return [problem for subject, problem in problems.items() if subject not in told]


async def wait_ahead(log: EventLog, conversation: str) -> Problem | None:
    """What an earlier turn waits for, if the conversation's newest is queued behind it."""
    for wait in await waits(log):
        if wait.conversation == conversation:
            [(turns,)] = await log.database.query(_TURNS, [conversation])
            return wait.problem if turns > 1 else None
    return None
