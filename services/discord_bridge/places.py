"""Where posts go. A place is a channel's name in channels.toml, or the id of a conversation's channel."""

from kingclaw.channels.notices.kinds import Notice
from kingclaw.platform.log.database import Database
from proto.plan import Origin

_PREFIX = "discord:"


def origin_at(channel_id: int, message_id: int | None = None) -> Origin:
    return Origin(f"{_PREFIX}{channel_id}", str(message_id) if message_id else None)


def place_for(notice: Notice) -> str | None:
    """None if it is only for a conversation that is not in Discord."""
    if notice.keeps_place:
        return notice.place
    return _place_of(notice.origin) or notice.place


def message_of(origin: Origin | None) -> int | None:
    if origin is None or origin.message is None:
        return None
    return int(origin.message) if _place_of(origin) and _is_id(origin.message) else None


def _place_of(origin: Origin | None) -> str | None:
    """None if he did not ask in Discord."""
    if origin is None or not origin.conversation.startswith(_PREFIX):
        return None
    place = origin.conversation.removeprefix(_PREFIX)
    return place if _is_id(place) else None


def _is_id(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) < 20


async def channel_ids(database: Database) -> dict[str, int]:
    return dict(await database.query("SELECT name, id FROM discord_channels"))


async def remember_channel(database: Database, name: str, channel_id: int) -> None:
    await database.query(
        "INSERT INTO discord_channels VALUES (%s, %s) ON CONFLICT (name) DO UPDATE SET id = excluded.id",
        [name, channel_id],
    )
