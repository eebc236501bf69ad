"""`kingclaw prune`, and the same by itself while the company runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

import structlog
import typer

from kingclaw.cli.command_scope import command_scope
from kingclaw.cli.runtime import Json
from kingclaw.errors import BadInput
from kingclaw.platform.log import retention
from kingclaw.platform.log.rewriting import as_owner, vacuum
from kingclaw.platform.loop import repeating
from proto.erasure import LogPruned

EVERY_SECONDS = 6 * 3600.0

logger = structlog.get_logger()


async def prune(
    days: Annotated[int | None, typer.Option(min=7, max=36_500, help="In place of `retention_days`.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much it would remove.")] = False,
    json: Json = False,
) -> None:
    """Remove old flows' attachments and prompts, as the database's owner. Decisions and work are kept."""
    async with command_scope(json) as scope:
        if (days := days or scope.company.config.retention_days) is None:
            raise BadInput("retention is off; set retention_days in company.toml, or give --days")
        pruned = await _prune(scope.servers.database_url("owner"), days, dry_run)
        key = "prune.none" if not pruned.flows else "prune.would" if dry_run else "prune.done"
        counts = {"days": days, "flows": pruned.flows, "attachments": pruned.attachments}
        scope.terminal.line(scope.terminal.words(key, **counts, size=f"{pruned.bytes / 2**20:,.1f}"))
        scope.terminal.value({**counts, "bytes": pruned.bytes})


@asynccontextmanager
async def pruning(url: str, days: int) -> AsyncIterator[None]:
    """For a process that stays. Without the owner's login it says so, and leaves it to `prune`."""

    async def prune_now() -> None:
        try:
            await _prune(url, days)
        except BadInput as error:
            logger.warning("retention_needs_owner", advice="run `kingclaw prune` daily", error=str(error))

    async with repeating("retention", prune_now, every=EVERY_SECONDS):
        yield


async def _prune(url: str, days: int, dry_run: bool = False) -> LogPruned:
    async with as_owner(url) as connection:
        pruned = await retention.prune(connection, days, dry_run=dry_run)
        if pruned.flows and not dry_run:
            await vacuum(connection)
        return pruned
