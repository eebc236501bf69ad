"""Keeps posts in the outbox during quiet hours, and lets them out afterwards with one notification."""

from collections import Counter
from datetime import UTC, datetime

from kingclaw.channels.notices.events import TOLD
from kingclaw.channels.notices.quiet import outdated
from kingclaw.company.company import Company
from kingclaw.platform.log.store import EventLog
from kingclaw.views.quiet_hours import is_within, read_quiet_hours
from services.discord_bridge.outbox import Due, Held, Outbox
from services.discord_bridge.places import channel_ids
from services.discord_bridge.post import Post


class QuietHours:
    def __init__(self, log: EventLog, company: Company, outbox: Outbox) -> None:
        self._log = log
        self._company = company
        self._outbox = outbox

    async def sendable(self) -> list[Due]:
        """Decided as late as this, so that a post which an outage delayed into the night waits too."""
        due = await self._outbox.due()
        waiting = [each for each in due if each.can_wait]
        if not waiting:
            return due
        hours = await read_quiet_hours(self._log, self._company)
        if is_within(hours, datetime.now(UTC), self._company.zone):
            if new := [each.key for each in waiting if not each.held]:
                await self._outbox.hold(new)
            return [each for each in due if not each.can_wait]
        if any(each.held for each in waiting):
            await self._release()
            return await self._outbox.due()
        return due

    async def _release(self) -> None:
        """Each step can be repeated after a crash."""
        held = await self._outbox.held()
        stale: set[str] = set()
        for position in {each.source for each in held if each.source}:
            events, _ = await self._log.page(position - 1, types=TOLD)
            if events and events[0].position == position:  # or else it is a team's
                stale |= await outdated(events[0], self._log, self._company)
        for each in held:
            if each.notice in stale:
                await self._outbox.give_up(each.key)
        notices = [each for each in held if each.key == each.notice and each.key not in stale]
        if hushed := len(notices) > 1:
            dashboard = self._company.channels.routes.dashboard
            await self._outbox.add(f"quiet:{notices[-1].key}", dashboard, await self._overview(notices))
        await self._outbox.release([each.key for each in held], hushed=hushed)

    async def _overview(self, notices: list[Held]) -> Post:
        words, ids = self._company.words, await channel_ids(self._log.database)
        counts = Counter(str(ids.get(each.place, each.place)) for each in notices)
        places = words("mark.list").join(
            words("quiet.place", channel=f"<#{place}>" if place.isdecimal() else f"#{place}", count=count)
            for place, count in counts.most_common(20)
        )
        calls = sum(each.post.ping for each in notices)
        text = words(
            "quiet.over_calls" if calls else "quiet.over", count=len(notices), calls=calls, places=places
        )
        return Post(text, ping=calls > 0)
