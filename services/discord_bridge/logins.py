"""Discord resets the token after 1,000 gateway logins in a day, so a crash loop must not get that far."""

import asyncio

import structlog

from kingclaw.platform.log.database import Database

# Past the free ones, this wait allows 720 more.
FREE_LOGINS, WAIT_SECONDS = 100, 120.0

logger = structlog.get_logger()


async def count_login(database: Database) -> None:
    await database.query("DELETE FROM discord_logins WHERE at < now() - interval '1 day'")
    await database.query("INSERT INTO discord_logins DEFAULT VALUES")


async def too_many_logins(database: Database) -> bool:
    [(recent,)] = await database.query(
        "SELECT count(*) FROM discord_logins WHERE at > now() - interval '1 day'"
    )
    return bool(recent >= FREE_LOGINS)


async def pace_logins(database: Database) -> None:
    if await too_many_logins(database):
        logger.warning("discord_login_delayed", seconds=WAIT_SECONDS)
        await asyncio.sleep(WAIT_SECONDS)
