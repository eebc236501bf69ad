"""Wires the bridge: one active replica, which keeps logging in until Discord refuses it for good."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import discord
import structlog

from kingclaw.company.schema import Company
from kingclaw.errors import BadInput, Unavailable
from kingclaw.log.database import Database
from kingclaw.log.sole import while_sole_holder
from kingclaw.loop import stop
from kingclaw.servers import Link
from services.discord_bridge.bot import INTENT_ADVICE, reaching_discord
from services.discord_bridge.bridge import Bridge
from services.discord_bridge.config import Config

RETRY_SECONDS = 5.0
# Discord resets the token after 1,000 logins in a day. Past the free ones, this wait allows 720 more.
FREE_LOGINS, LOGIN_WAIT_SECONDS = 100, 120.0

logger = structlog.get_logger()


@asynccontextmanager
async def bridge_service(
    link: Link, database_url: str, company: Company, config: Config
) -> AsyncIterator[asyncio.Task[None]]:
    """Yields the bridge's task, which ends only with an error that no retry can cure."""

    async def session() -> None:
        await _pace_logins(link.log.database)
        async with Bridge(config, company, link) as bridge:
            await bridge.sign_in(config)
            if not bridge.reads_content:
                raise BadInput(INTENT_ADVICE)
            async with bridge.working():
                with reaching_discord():
                    await bridge.connect()

    async def keep_up() -> None:
        while True:
            try:
                await while_sole_holder(database_url, "discord", session)
            except discord.ConnectionClosed as error:
                raise BadInput(
                    f"Discord closed the connection with code {error.code}; check the token"
                ) from None
            except Unavailable as error:
                logger.warning("discord_unavailable", error=str(error))
            await asyncio.sleep(RETRY_SECONDS)

    task = asyncio.create_task(keep_up(), name="discord")
    try:
        yield task
    finally:
        await stop(task)


async def _pace_logins(database: Database) -> None:
    await database.query("DELETE FROM discord_logins WHERE at < now() - interval '1 day'")
    [(recent,)] = await database.query("SELECT count(*) FROM discord_logins")
    if recent >= FREE_LOGINS:
        logger.warning("discord_login_delayed", logins_today=recent, seconds=LOGIN_WAIT_SECONDS)
        await asyncio.sleep(LOGIN_WAIT_SECONDS)
    await database.query("INSERT INTO discord_logins DEFAULT VALUES")
