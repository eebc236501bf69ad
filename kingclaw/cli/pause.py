"""`kingclaw pause` and `unpause`."""

from kingclaw.cli.command_scope import command_scope
from kingclaw.cli.flow_driver import flow_driver
from kingclaw.cli.runtime import Json


async def pause(json: Json = False) -> None:
    """Abort the calls in flight and hold all work, across restarts."""
    async with command_scope(json) as scope, flow_driver(scope) as driver:
        await driver.client.pause()
        scope.terminal.line(scope.company.words("terminal.paused", command=scope.terminal.command))
        scope.terminal.value({"paused": True})


async def unpause(json: Json = False) -> None:
    """Let the work go on."""
    async with command_scope(json) as scope, flow_driver(scope) as driver:
        await driver.client.unpause()
        scope.terminal.line(scope.company.words("chat.unpaused"))
        scope.terminal.value({"paused": False})
