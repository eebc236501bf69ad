"""Guilds, their channels, and what a member may do in them."""

import re
from dataclasses import dataclass, field

from discord import Permissions
from tests.support.discord.errors import Refusal
from tests.support.discord.ids import as_text, snowflake, timestamp

TEXT, DM, CATEGORY, THREAD = 0, 1, 4, 11
ALL = Permissions.all().value


def bits(*names):
    return Permissions(**dict.fromkeys(names, True)).value


POSTING = bits(
    "view_channel",
    "send_messages",
    "send_messages_in_threads",
    "embed_links",
    "attach_files",
    "read_message_history",
)
# As in a new server, everyone may mention everyone.
EVERYONE = POSTING | bits("mention_everyone", "add_reactions", "use_application_commands")


def normalised(name):
    """The name that Discord gives a text channel."""
    name = re.sub(r"[!-,./:-@\[-^`{-~]", "", name.strip().lower())
    return re.sub(r"[\s-]+", "-", name).strip("-")


class Guild:
    """The chairman owns it, and the bot has the managed role that an invite gives."""

    def __init__(self, name, owner, bot):
        self.id, self.role_id = snowflake(), snowflake()
        self.name, self.owner, self.bot = name, owner, bot
        self.roles = {self.id: EVERYONE, self.role_id: POSTING | bits("manage_channels")}

    def roles_of(self, user):
        return [self.role_id] if user is self.bot else []

    def permissions(self, user):
        held = self.roles[self.id]
        for role in self.roles_of(user):
            held |= self.roles[role]
        return ALL if user is self.owner or held & bits("administrator") else held

    def member(self, user):
        return {
            "user": user.payload(),
            "roles": [str(role) for role in self.roles_of(user)],
            "joined_at": timestamp(self.id),
            "deaf": False,
            "mute": False,
            "flags": 0,
        }

    def role_payloads(self):
        everyone = {"name": "@everyone", "position": 0, "managed": False}
        managed = {
            "name": self.bot.name,
            "position": 1,
            "managed": True,
            "tags": {"bot_id": str(self.bot.id)},
        }
        return [
            {"id": str(role), "permissions": str(self.roles[role]), **rest}
            for role, rest in ((self.id, everyone), (self.role_id, managed))
        ]

    def payload(self):
        return {
            "id": str(self.id),
            "name": self.name,
            "icon": None,
            "owner_id": str(self.owner.id),
            "roles": self.role_payloads(),
            "features": [],
            "emojis": [],
            "premium_tier": 0,
            "preferred_locale": "en-US",
        }


@dataclass
class Overwrite:
    type: int  # 0 for a role, 1 for a member
    allow: int = 0
    deny: int = 0


@dataclass(eq=False, repr=False)
class Channel:
    name: str
    type: int = TEXT
    guild: Guild | None = None
    parent: "Channel | None" = None
    topic: str | None = None
    position: int = 0
    overwrites: dict = field(default_factory=dict)
    recipient: object = None
    id: int = field(default_factory=snowflake)
    messages: list = field(default_factory=list)
    last_message_id: int | None = None
    typing: int = 0  # how often the bot has shown that it is typing

    def __repr__(self):
        return f"#{self.name}"

    def permissions(self, user):
        if self.type == DM:
            return POSTING
        if self.type == THREAD:
            return self.parent.permissions(user)
        held = self.guild.permissions(user)
        if held == ALL:
            return held
        for target in (self.guild.id, *self.guild.roles_of(user), user.id):
            if overwrite := self.overwrites.get(target):
                held = held & ~overwrite.deny | overwrite.allow
        return held if held & bits("view_channel") else 0

    def allows(self, user, permission):
        return bool(self.permissions(user) & bits(permission))

    def demand(self, user, permission):
        if not self.allows(user, permission):
            raise Refusal(50001 if permission == "view_channel" else 50013, permission)

    @property
    def sending(self):
        """The permission that it takes to post here."""
        return "send_messages_in_threads" if self.type == THREAD else "send_messages"

    def where(self):
        return {"channel_id": str(self.id)} | ({"guild_id": str(self.guild.id)} if self.guild else {})

    def payload(self):
        common = {"id": str(self.id), "type": self.type, "last_message_id": as_text(self.last_message_id)}
        if self.type == DM:
            return common | {"recipients": [self.recipient.payload()]}
        parent = as_text(self.parent and self.parent.id)
        common |= {"name": self.name, "guild_id": str(self.guild.id), "parent_id": parent}
        if self.type == THREAD:
            return common | {
                "owner_id": str(self.guild.owner.id),
                "message_count": len(self.messages),
                "member_count": 1,
                "thread_metadata": {
                    "archived": False,
                    "locked": False,
                    "auto_archive_duration": 1440,
                    "archive_timestamp": timestamp(self.id),
                },
            }
        overwrites = [
            {"id": str(target), "type": each.type, "allow": str(each.allow), "deny": str(each.deny)}
            for target, each in self.overwrites.items()
        ]
        return common | {"topic": self.topic, "position": self.position, "permission_overwrites": overwrites}
