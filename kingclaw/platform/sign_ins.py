"""Who may enter the console: single-use links, and the sign-ins that they become.

Times are the database's, and of each token it holds only the hash.
"""

import hashlib
import secrets
from datetime import timedelta

from kingclaw.platform.log.database import Database
from proto.sign_ins import SignIn

LINK_MINUTES = 10
SIGN_IN_DAYS = 30
TOKEN_MARK = "kcsign"  # `Secrets` knows it, and so blanks a link that is pasted into a conversation
_COLUMNS = "id, asked_by, device, created_at, seen_at, expires_at"


def new_token() -> str:
    return TOKEN_MARK + secrets.token_hex(24)


def hash_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def link_to(console_url: str, token: str) -> str:
    return f"{console_url}/sign-in/{token}"


async def allow_link(database: Database, link_hash: str, by: str) -> None:
    await database.query("DELETE FROM console.sign_ins WHERE expires_at <= now()")
    await database.query(
        """INSERT INTO console.sign_ins (link_hash, asked_by, expires_at) VALUES (%s, %s, now() + %s)
        ON CONFLICT DO NOTHING""",
        [link_hash, by, timedelta(minutes=LINK_MINUTES)],
    )


async def use_link(database: Database, token: str, device: str) -> str | None:
    """The new sign-in's cookie, unless the link is unknown, used or expired. One of a race wins."""
    cookie = new_token()
    # The second condition finds our own work, if the statement is sent again after its reply was lost.
    used = await database.query(
        """UPDATE console.sign_ins
        SET link_hash = NULL, cookie_hash = %(cookie)s, device = %(device)s, seen_at = now(),
            expires_at = now() + %(life)s
        WHERE link_hash = %(link)s AND expires_at > now() OR cookie_hash = %(cookie)s RETURNING id""",
        {
            "link": hash_of(token),
            "cookie": hash_of(cookie),
            "device": device,
            "life": timedelta(days=SIGN_IN_DAYS),
        },
    )
    return cookie if used else None


async def sign_in_of(database: Database, cookie: str) -> str | None:
    """The id of the sign-in that this cookie proves. Its use is noted, to the nearest five minutes."""
    rows = await database.query(
        """SELECT id, seen_at < now() - interval '5 minutes' FROM console.sign_ins
        WHERE cookie_hash = %s AND expires_at > now()""",
        [hash_of(cookie)],
    )
    if not rows:
        return None
    [(found, is_stale)] = rows
    if is_stale:
        await database.query("UPDATE console.sign_ins SET seen_at = now() WHERE id = %s", [found])
    return str(found)


async def list_sign_ins(database: Database) -> list[SignIn]:
    """Newest first, with the links that are still unused."""
    rows = await database.query(
        f"SELECT {_COLUMNS} FROM console.sign_ins WHERE expires_at > now() ORDER BY created_at DESC"
    )
    return [SignIn(*row) for row in rows]


async def revoke(database: Database, only: str | None) -> list[str]:
    """One sign-in or link, or with None all of them. Returns the ids of those that ended."""
    rows = await database.query(
        "DELETE FROM console.sign_ins WHERE id = coalesce(%s, id) AND expires_at > now() RETURNING id", [only]
    )
    return [found for (found,) in rows]
