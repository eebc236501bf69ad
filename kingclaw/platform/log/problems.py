"""Opening, closing and reading the company's problems. Each call is safe to repeat, from any replica."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
import structlog

from kingclaw.platform.log.commands import retry_on_conflict
from kingclaw.platform.log.store import EventLog, NewEvent, VersionConflict
from kingclaw.platform.text import clip
from proto.events import Body
from proto.problems import (
    CheckRequested,
    Problem,
    ProblemChanged,
    ProblemClosed,
    ProblemContinued,
    ProblemOpened,
    problem_stream,
)

REMIND_AFTER = timedelta(days=1)
REFRESH_AFTER = timedelta(minutes=10)  # details that change with every report must not fill the log
_ACTOR = "health"
_DETAIL_LENGTH = 500

_OPEN = """
    SELECT (latest.data -> 'problem')::text, opened.at, opened.position, latest.version,
           now() - told.at, now() - latest.at
    FROM (
        SELECT DISTINCT ON (stream) stream, at, position FROM events
        WHERE type = 'problem.opened' AND (%(stream)s::text IS NULL OR stream = %(stream)s)
        ORDER BY stream DESC, version DESC
    ) AS opened,
    LATERAL (SELECT * FROM events WHERE stream = opened.stream ORDER BY version DESC LIMIT 1) AS latest,
    LATERAL (
        SELECT at FROM events WHERE stream = opened.stream AND type <> 'problem.changed'
        ORDER BY version DESC LIMIT 1
    ) AS told
    WHERE latest.type <> 'problem.closed' ORDER BY opened.position"""

logger = structlog.get_logger()


class OpenProblem(NamedTuple):
    problem: Problem
    since: datetime
    position: int  # of the event that opened it
    version: int
    untold_for: timedelta
    unchanged_for: timedelta


async def open_problems(log: EventLog) -> list[OpenProblem]:
    """Oldest first."""
    return await _read(log, None)


async def open_problem(
    log: EventLog, kind: str, subject: str = "", details: Mapping[str, object] | None = None
) -> None:
    """If it is open already, he is not told again, and its details are renewed from time to time."""
    texts = {name: clip(str(value), _DETAIL_LENGTH) for name, value in (details or {}).items()}
    problem, stream = Problem(kind, subject, texts), problem_stream(kind, subject)

    async def attempt() -> None:
        version, known = await log.version(stream), await _read(log, stream)
        if not known:
            await _append(log, version, ProblemOpened(problem), stream)
            logger.info("problem_opened", kind=kind, subject=subject, details=texts)
        elif known[0].problem != problem and abs(known[0].unchanged_for) >= REFRESH_AFTER:
            await _append(log, known[0].version, ProblemChanged(problem), stream)

    await retry_on_conflict(attempt)


async def close_problem(log: EventLog, kind: str, subject: str = "") -> None:
    """If it is not open, nothing happens."""
    stream = problem_stream(kind, subject)

    async def attempt() -> None:
        for known in await _read(log, stream):
            await _append(log, known.version, ProblemClosed(known.problem), stream)
            logger.info("problem_closed", kind=kind, subject=subject)

    await retry_on_conflict(attempt)


async def remind_of_problems(log: EventLog) -> None:
    for known in await open_problems(log):
        # Either way: a notice that a wrong clock dated next month must not silence those before then.
        if abs(known.untold_for) >= REMIND_AFTER:
            stream = problem_stream(known.problem.kind, known.problem.subject)
            with suppress(VersionConflict):
                await _append(log, known.version, ProblemContinued(known.problem), stream)


async def record_check(log: EventLog, subject: str) -> None:
    stream = problem_stream("check", subject)

    async def attempt() -> None:
        await _append(log, await log.version(stream), CheckRequested(subject), stream)

    await retry_on_conflict(attempt)


async def _read(log: EventLog, stream: str | None) -> list[OpenProblem]:
    rows = await log.database.query(_OPEN, {"stream": stream})
    return [OpenProblem(msgspec.json.decode(problem, type=Problem), *rest) for problem, *rest in rows]


async def _append(log: EventLog, version: int, body: Body, stream: str) -> None:
    await log.append(stream, version, [NewEvent(body)], actor=_ACTOR)
