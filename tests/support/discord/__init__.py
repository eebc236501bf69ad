"""Discord's REST API and gateway on the loopback interface, written from the documentation."""

from tests.support.discord.fake import FakeDiscord

__all__ = ["FakeDiscord"]
