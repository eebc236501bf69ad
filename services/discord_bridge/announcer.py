"""Follows the log, and puts its notices in the outbox. Each has a key, so an event may be handled twice."""

import dataclasses
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

from msgspec.structs import replace

from kingclaw.channels.chat.actions import ChatReply
from kingclaw.channels.notices import kinds
from kingclaw.channels.notices.events import TOLD, notices_of, open_matters
from kingclaw.channels.notices.problems import parked_streams
from kingclaw.channels.notices.quiet import can_wait
from kingclaw.channels.notices.teams import team_news, told_by_teams
from kingclaw.company.company import Company
from kingclaw.company.schema import CEO
from kingclaw.platform.bus import Bus
from kingclaw.platform.log.consumer import SAVE_POSITION, Consumer
from kingclaw.platform.log.store import EventLog
from proto.events import Event
from services.discord_bridge import cards, requests
from services.discord_bridge.buttons import choice_button
from services.discord_bridge.outbox import Outbox
from services.discord_bridge.places import channel_ids, message_of, place_for
from services.discord_bridge.post import Post, with_files
from services.discord_bridge.privacy import Privacy
from services.discord_bridge.voice import posts_of

NAME = "discord"
# After a longer absence, only what still needs him is posted.
NEWS_LASTS = timedelta(days=7)


class Announcer:
    def __init__(self, log: EventLog, company: Company, outbox: Outbox, privacy: Privacy) -> None:
        self._privacy = privacy
        self._log = log
        self._company = company
        self._outbox = outbox
        self._began, self._began_at_position = datetime.now(UTC), 0

    def consumer(self) -> Consumer:
        return Consumer(NAME, self._log, self._announce, types=TOLD)

    @asynccontextmanager
    async def running(self, bus: Bus) -> AsyncIterator[None]:
        """Each team has a position of its own, which waits for it while it is off or broken."""
        async with self.consumer().running(bus), AsyncExitStack() as stack:
            for team, types in told_by_teams(self._company).items():
                announce = partial(self._announce_for, team)
                consumer = Consumer(f"{NAME}-{team}", self._log, announce, types=types)
                await stack.enter_async_context(consumer.running(bus))
            yield

    async def begin(self) -> None:
        """The first time, post what is pending and skip the history."""
        query, company = self._log.database.query, self._company
        [(self._began,)] = await query("SELECT now()")
        head = self._began_at_position = await self._log.head()
        if await query("SELECT 1 FROM consumers WHERE name = %s", [NAME]):
            return
        hello = cards.speech(company.words("discord.hello"), CEO, company, markdown=False)
        await self._outbox.add("hello", company.channels.routes.dashboard, *hello)
        async for notice in open_matters(self._log, company):
            await self._post(notice)
        for name in [*(f"{NAME}-{team}" for team in told_by_teams(company)), NAME]:
            await query(SAVE_POSITION, [name, head])

    async def check_parked(self) -> None:
        for notice in await parked_streams(self._log, self._company):
            await self._post(notice)

    async def _announce(self, event: Event) -> None:
        async for notice in notices_of(event, self._log, self._company, recent=self._is_recent(event)):
            await self._post(notice, event)

    async def _announce_for(self, team: str, event: Event) -> None:
        if self._is_recent(event):
            for notice in await team_news(team, event, self._log, self._company):
                await self._post(notice, event)

    def _is_recent(self, event: Event) -> bool:
        """What has happened since we began is news, whatever date a clock gave it."""
        return event.position > self._began_at_position or self._began - event.at < NEWS_LASTS

    async def _post(self, notice: kinds.Notice, event: Event | None = None) -> None:
        if (place := place_for(notice)) is None:
            return
        if isinstance(notice, kinds.ChatAnswer) and notice.reply.private:
            place = await self._in_private(notice, place, event)
        posts = await self._lay_out(notice, place)
        if notice.due and posts:
            waits = await can_wait(notice, event, self._log, datetime.now(UTC))
            source = event.position if event else None
            await self._outbox.add(notice.key, place, *posts, can_wait=waits, source=source)
        if isinstance(notice, kinds.Card):
            await self._outbox.edit(notice.key, posts[0])
            if notice.afresh:
                await self._outbox.repost(notice.key)

    async def _in_private(self, answer: kinds.ChatAnswer, asked_in: str, event: Event | None) -> str:
        """Its place. If that is another, he is told so where he asked."""
        place = await self._privacy.place_for(asked_in)
        if place != asked_in:
            told = ChatReply(self._company.words("discord.sent_privately"))
            await self._post(dataclasses.replace(answer, key=f"private:{answer.key}", reply=told), event)
        return place

    async def _lay_out(self, notice: kinds.Notice, place: str) -> list[Post]:
        log, company, reply_to = self._log, self._company, message_of(notice.origin)
        match notice:
            case kinds.Started():
                return []  # its progress card says so
            case kinds.ChatAnswer(reply=reply, flow=flow, about=about):
                posts = await posts_of(reply, company, log, reply_to=reply_to, flow=flow, about=about)
                return [replace(post, ping=notice.urgent) for post in posts[:1]] + posts[1:]
            case kinds.Waiting():
                channel = (await channel_ids(log.database)).get(notice.asked_in)
                return [] if place == str(channel) else cards.pointer(notice, channel, reply_to, company)
        buttons = tuple([await choice_button(choice, log) for choice in notice.choices])
        post = replace(_embedded(notice, company), buttons=buttons, ping=notice.urgent)
        return with_files([post], notice.files)


def _embedded(notice: kinds.Notice, company: Company) -> Post:
    match notice:
        case kinds.WorkReport(document=document, role=role, flow=flow, text=closing, picture=picture):
            post = cards.report(document, role, flow, company, closing=closing, picture=picture)
            return replace(post, charts=notice.charts, silent=notice.retold)
        case kinds.Line():
            return cards.line(notice)
        case kinds.DailySummary():
            return cards.digest(notice, company)
        case kinds.Progress():
            return cards.progress(notice, company)
        case kinds.PacketCard():
            return requests.packet(notice, company)
        case kinds.EscalationCard():
            return requests.escalation(notice, company)
        case kinds.ActionCard():
            return requests.failed_action(notice, company)
    # A quiet note records what he has just done himself, which is no reason for his phone to sound.
    return replace(cards.note(notice, company), silent=notice.tone == "quiet")
