"""`kingclaw discord`."""

from kingclaw.cli.command_scope import command_scope
from kingclaw.cli.runtime import Json, group
from kingclaw.errors import BadInput
from kingclaw.platform.settings import Settings
from services.discord_bridge.config import read_config


async def setup(json: Json = False) -> None:
    """Print the invite link, create the channels, and name what is missing. Safe to repeat."""
    from services.discord_bridge.setup import set_up

    config = read_config(Settings())
    async with command_scope(json) as scope, scope.servers.connect("bridge") as link:
        terminal = scope.terminal
        outcome = await set_up(config, scope.company, link.log.database, terminal.line)
        for name in outcome.channels:
            warning = " (every member of the server can read it)" if name in outcome.public else ""
            terminal.line(f"{'created' if name in outcome.created else 'found':<8} #{name}{warning}")
        terminal.value(outcome)
        if outcome.problems:
            raise BadInput("; ".join(outcome.problems))
        terminal.line(f"{outcome.guild} is ready. Next: {terminal.command} up")


app = group("Set up the Discord server.", setup)
