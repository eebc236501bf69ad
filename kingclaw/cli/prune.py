"""`kingclaw prune`."""

from typing import Annotated

import typer

from kingclaw.cli.command_scope import command_scope
from kingclaw.cli.runtime import Json
from kingclaw.platform.log import retention
from kingclaw.platform.log.rewriting import as_owner, vacuum
from proto.erasure import LogPruned


async def prune(
    days: Annotated[int, typer.Option(min=7, max=36_500, help="Keep those of this many days.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much it would remove.")] = False,
    json: Json = False,
) -> None:
    """Remove old flows' attachments and prompts, as the database's owner. Decisions and work are kept."""
    async with command_scope(json) as scope:
        pruned = await _prune(scope.servers.database_url("owner"), days, dry_run)
        key = "prune.none" if not pruned.flows else "prune.would" if dry_run else "prune.done"
        counts = {"days": days, "flows": pruned.flows, "attachments": pruned.attachments}
        scope.terminal.line(scope.terminal.words(key, **counts, size=f"{pruned.bytes / 2**20:,.1f}"))
        scope.terminal.value({**counts, "bytes": pruned.bytes})


async def _prune(url: str, days: int, dry_run: bool = False) -> LogPruned:
    async with as_owner(url) as connection:
        pruned = await retention.prune(connection, days, dry_run=dry_run)
        if pruned.flows and not dry_run:
            await vacuum(connection)
        return pruned
