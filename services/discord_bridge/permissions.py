"""What the bot needs to be allowed."""

import discord

IN_CHANNELS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    embed_links=True,
    attach_files=True,
    read_message_history=True,
)
INVITED_WITH = IN_CHANNELS | discord.Permissions(manage_channels=True)


def lacking(held: discord.Permissions, needed: discord.Permissions = IN_CHANNELS) -> str:
    """By the names in Discord's own settings. Without View Channel, nothing else can be known."""
    if not held.view_channel:
        return "View Channel"
    return ", ".join(name.replace("_", " ").title() for name, lacks in needed & ~held if lacks)
