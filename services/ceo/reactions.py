"""Runs the teams' reactions. Each follows the log by itself, so none can hold up a flow or another."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from uuid import uuid4, uuid5

import structlog

from kingclaw.company.streams import Reaction
from kingclaw.company.teams import explain_crash
from kingclaw.errors import KingClawError
from kingclaw.platform.bus import Bus
from kingclaw.platform.log.consumer import SAVE_POSITION, Consumer
from kingclaw.platform.log.problems import close_problem, open_problem, open_problems
from kingclaw.platform.loop import repeating
from proto.events import Event
from services.ceo.team_context import TeamContexts

FAILED, STOPPED = "reaction_failed", "reactions_stopped"
_CONSUMER = "reaction-"
MOST_SECONDS = 300.0  # for one call
_LAST_SECONDS = 3.0

logger = structlog.get_logger()


@asynccontextmanager
async def reacting(contexts: TeamContexts, bus: Bus, *, private: bool) -> AsyncIterator[None]:
    """The position of a team that is off or broken stays where it is, so it misses nothing."""
    consumers = []
    if not private:
        await _tell_of_absent(contexts)
    async with AsyncExitStack() as stack:
        for reaction in contexts.company.teams.every(Reaction):
            if reaction.types:
                name, handle = _CONSUMER + reaction.name, partial(_run, contexts, reaction)
                await contexts.log.database.query(SAVE_POSITION, [name, 0])  # so that it would be missed
                consumer = Consumer(name, contexts.log, handle, types=reaction.types)
                await stack.enter_async_context(consumer.running(bus))
                consumers.append(consumer)
            if reaction.every and not private:
                tick = _Ticks(contexts, reaction).run
                await stack.enter_async_context(repeating(reaction.name, tick, every=reaction.every))
        yield
        if private:  # or what a short command has set off would wait for the next one
            with suppress(KingClawError, TimeoutError):
                async with asyncio.timeout(_LAST_SECONDS):
                    for consumer in consumers:
                        await consumer.catch_up()


async def _tell_of_absent(contexts: TeamContexts) -> None:
    """A broken team cannot say what it would have run, but its reactions have left their positions."""
    log, teams = contexts.log, contexts.company.teams
    rows = await log.database.query("SELECT name FROM consumers WHERE starts_with(name, %s)", [_CONSUMER])
    installed = {_CONSUMER + each.name for each in teams.every(Reaction, even_off=True)}
    if teams.broken and {name for (name,) in rows} - installed:
        details = {"teams": ", ".join(teams.broken), "reason": "; ".join(teams.broken.values())}
        await open_problem(log, STOPPED, details=details)
    else:
        await close_problem(log, STOPPED)
    running = {each.name for each in teams.every(Reaction) if each.every}
    for known in await open_problems(log):
        if known.problem.kind == FAILED and known.problem.subject not in running:
            await close_problem(log, FAILED, known.problem.subject)


class _Failed(KingClawError):
    """Unlike Unavailable or a fault of the data, a consumer neither repeats it in silence nor skips it."""


async def _run(contexts: TeamContexts, reaction: Reaction, event: Event | None) -> None:
    context = await contexts.make(uuid5(event.id, reaction.name) if event else uuid4(), reaction.name)
    try:
        async with asyncio.timeout(MOST_SECONDS):
            await reaction.handle(event, context)
    except (Exception, SystemExit) as error:
        await contexts.log.head()  # if Postgres is away, that is the cause, and this raises it
        logger.error("reaction_failed", reaction=reaction.name, exc_info=error)
        raise _Failed(explain_crash(error, contexts.log.secrets.blank)) from None


class _Ticks:
    def __init__(self, contexts: TeamContexts, reaction: Reaction) -> None:
        self._contexts = contexts
        self._reaction = reaction
        self._may_be_open = True  # from before a restart

    async def run(self) -> None:
        log, name = self._contexts.log, self._reaction.name
        try:
            await _run(self._contexts, self._reaction, None)
        except _Failed as error:
            self._may_be_open = True
            await open_problem(log, FAILED, name, {"reason": error})
        else:
            if self._may_be_open:
                await close_problem(log, FAILED, name)
                self._may_be_open = False
