"""Giving a round of requests to one replica, without a word in the log."""

from kingclaw.platform.log.database import Database

_CLAIM = """
    INSERT INTO outside_cache AS taken VALUES (%s, %b, now() + interval '2 days')
    ON CONFLICT (key) DO UPDATE SET content = excluded.content, expires_at = excluded.expires_at
    WHERE taken.content <> excluded.content RETURNING true"""


async def claim_slot(database: Database, work: str, slot: str) -> bool:
    """True for the first who asks, until `work` has another slot. Emptying the cache frees it."""
    return bool(await database.query(_CLAIM, [f"slot {work}", slot.encode()]))
