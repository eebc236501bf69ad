"""Wires the bridge: one active replica, which keeps logging in until Discord refuses it for good."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog

from kingclaw.company.company import Company
from kingclaw.errors import BadInput, NotSetUp, Unavailable
from kingclaw.platform.link import Link
from kingclaw.platform.log.advisory_lock import with_advisory_lock
from kingclaw.platform.log.database import Query
from kingclaw.platform.loop import stop
from services.discord_bridge.bot import INTENT_ADVICE
from services.discord_bridge.bridge import Bridge
from services.discord_bridge.config import Config
from services.discord_bridge.logins import pace_logins
from services.discord_bridge.places import channel_ids

RETRY_SECONDS = 5.0

logger = structlog.get_logger()


@asynccontextmanager
async def bridge_service(
    link: Link, database_url: str, company: Company, config: Config, online: asyncio.Event | None = None
) -> AsyncIterator[asyncio.Task[None]]:
    """Yields the bridge's task, which ends only with an error that no retry can cure.

    `online` is set while this replica is the active one and has its gateway.
    """
    online = online or asyncio.Event()
    if not await channel_ids(link.log.database):
        raise NotSetUp(
            f"Discord is not set up yet; run `{config.command} discord setup`, or unset DISCORD_TOKEN"
        )

    async def session(held: Query) -> None:
        await pace_logins(link.log.database)
        async with Bridge(config, company, link, online, held) as bridge:
            await bridge.sign_in(config)
            if not bridge.reads_content:
                raise BadInput(INTENT_ADVICE)
            async with bridge.working():
                await bridge.stay_connected()

    async def keep_up() -> None:
        while True:
            try:
                await with_advisory_lock(database_url, "discord", session)
            except Unavailable as error:
                logger.warning("discord_unavailable", error=str(error))
            online.clear()
            await asyncio.sleep(RETRY_SECONDS)

    task = asyncio.create_task(keep_up(), name="discord")
    try:
        yield task
    finally:
        await stop(task)
