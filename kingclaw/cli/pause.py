"""`kingclaw pause` and `unpause`."""

from kingclaw.cli.desk import desk_of
from kingclaw.cli.runtime import Json
from kingclaw.cli.visit import visiting


async def pause(json: Json = False) -> None:
    """Abort the calls in flight and hold all work, across restarts."""
    async with visiting(json) as visit, desk_of(visit) as desk:
        await desk.client.pause()
        visit.terminal.line(visit.company.words("terminal.paused", command=visit.terminal.command))
        visit.terminal.value({"paused": True})


async def unpause(json: Json = False) -> None:
    """Let the work go on."""
    async with visiting(json) as visit, desk_of(visit) as desk:
        await desk.client.unpause()
        visit.terminal.line(visit.company.words("chat.unpaused"))
        visit.terminal.value({"paused": False})
