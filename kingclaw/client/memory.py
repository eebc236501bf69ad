"""What the roles believe, and the State Diff.

A moment is a `datetime`, or text such as 2026-01-31T09:00; without an offset it is in the company's zone.
"""

from datetime import UTC, datetime, timedelta
from typing import get_args

from kingclaw.channels.memory import remember
from kingclaw.client.company_files import WithCompany
from kingclaw.company.schema import CEO
from kingclaw.errors import BadInput, Conflict, no_such, unknown
from kingclaw.lib.dates import parse_moment
from kingclaw.platform.text import scrub
from kingclaw.views.diff import state_diff
from kingclaw.views.known import known
from kingclaw.views.memory import select
from proto import memory as m
from proto import subjects
from proto.diff import StateDiff
from proto.plan import CHAIRMAN

Moment = datetime | str | None


class Memory(WithCompany):
    async def memories(
        self,
        role: str,
        *,
        kind: m.Kind = "memory",
        at: Moment = None,
        before: str | None = None,
        limit: int | None = 100,
    ) -> list[m.Entry]:
        """What it knows, or knew `at` a moment, newest first. `before` is the last id of the page before."""
        if kind not in get_args(m.Kind):
            raise BadInput(unknown("kind", str(kind), get_args(m.Kind)))
        if limit is not None and limit < 0:
            raise BadInput(f"limit must be a count of entries or None, not {limit}")
        name, moment = (await self._company()).find_role(role), await self._moment(at, end=True)
        return await known(self._log, name, kind, moment, before and scrub(before), limit)

    async def memory(self, role: str, entry: str) -> m.Entry:
        """One entry as it is now, also one that is retired or forgotten."""
        if found := await select(self._log, "role = %s AND id = %s", [scrub(role), scrub(entry)]):
            return found[0]
        raise no_such(f"entry of {role[:80]}", entry)

    async def rules(self, role: str | None = None, *, at: Moment = None) -> list[m.Entry]:
        """His rules, or those that bind `role`, his latest first. Each is an entry of the CEO's."""
        name = role and (await self._company()).find_role(role)
        entries = await known(self._log, CEO, "memory", await self._moment(at, end=True), only_rules=True)
        rules = (entry for entry in entries if not name or entry.is_rule_for(name))
        return sorted(rules, key=lambda entry: -entry.changed)

    async def search_memory(self, query: str, *, role: str | None = None, limit: int = 6) -> m.Found:
        """All memory, or what `role` may read. It has a `notice` if only keywords could be used."""
        if role is None:
            return await self._bus.request(subjects.FIND, m.Find(query=query, limit=limit), m.Found)
        search = m.Search(agent=(await self._company()).find_role(role), query=query, limit=limit)
        return await self._bus.request(subjects.MEMORY_SEARCH, search, m.Found)

    # A change that is repeated does nothing more, so none takes a key. With `seen`, the entry's `changed`
    # when it was read, it is a Conflict if the entry has changed since.

    async def remember(self, role: str, text: str, *, by: str = CHAIRMAN) -> m.Changed:
        """Add to a role's MEMORY.md. No role can change or retire it."""
        return await self._change(role, m.Change(text), by)

    async def correct(
        self, role: str, entry: str, text: str, *, seen: int | None = None, by: str = CHAIRMAN
    ) -> m.Changed:
        """It is his from then on. This also brings back an entry that was forgotten."""
        if not isinstance(text, str) or not text.strip():  # with none, the request would forget it
            raise BadInput("a correction needs its words; `forget` removes an entry")
        return await self._change(role, m.Change(text, entry, seen=seen), by)

    async def forget(
        self, role: str, entry: str, *, seen: int | None = None, by: str = CHAIRMAN
    ) -> m.Changed:
        """Take an entry or a rule out of its file and out of search. It stays in the log."""
        return await self._change(role, m.Change(None, entry, seen=seen), by)

    async def state_diff(self, since: Moment = None, until: Moment = None) -> StateDiff:
        """Without `until`, up to now; without `since`, over one day. A date alone covers that whole day."""
        end = await self._moment(until, end=True) or datetime.now(UTC)
        start = await self._moment(since) or end - timedelta(1)
        return await state_diff(self._log, await self._company(), start, end)

    async def _change(self, role: str, change: m.Change, by: str) -> m.Changed:
        [result] = await remember(self._bus, role, [change], by=by)
        if result.outcome == "conflict":
            raise Conflict(f"entry {result.id} has changed since it was read; nothing was changed")
        return result

    async def _moment(self, given: Moment, *, end: bool = False) -> datetime | None:
        return parse_moment(str(given), (await self._company()).zone, end=end) if given else None
