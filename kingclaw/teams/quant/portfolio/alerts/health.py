"""Which sources and symbols have gone quiet. A fault becomes a problem only once it has lasted."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from kingclaw.lib.web.archive import Archive
from kingclaw.sdk import TeamContext, close_problem, open_problem

QUOTES_QUIET, NO_QUOTE, NEWS_QUIET = "quotes_quiet", "no_quote", "news_quiet"
PATIENCE = timedelta(minutes=5)
_SERIES, _ONE_SHEET = "team-faults", date(2000, 1, 1)


@dataclass
class Faults:
    """`since` is by kind of problem and subject."""

    context: TeamContext
    since: dict[tuple[str, str], datetime]

    @classmethod
    async def read(cls, context: TeamContext) -> "Faults":
        archive = Archive(context.log.database)
        sheets = await archive.read(_SERIES, datetime | None, None, _ONE_SHEET, _ONE_SHEET, date.max)
        items = ((key.partition(" "), item.value) for key, item in sheets.get(_ONE_SHEET, {}).items())
        return cls(context, {(kind, subject): at for (kind, _, subject), at in items if at})

    async def note(self, kind: str, subject: str, reason: str = "", patience: timedelta = PATIENCE) -> None:
        now = self.context.now
        if (kind, subject) not in self.since:
            await self._keep(kind, subject, now)
            self.since[kind, subject] = now
        if abs(now - self.since[kind, subject]) >= patience:
            await open_problem(self.context.log, kind, subject, {"reason": reason} if reason else None)

    async def clear(self, kind: str, subject: str) -> None:
        if self.since.pop((kind, subject), None):
            await close_problem(self.context.log, kind, subject)
            await self._keep(kind, subject, None)

    async def keep_only(self, kind: str, subjects: Collection[str]) -> None:
        """What is no longer watched cannot be at fault."""
        for subject in [subject for each, subject in self.since if each == kind and subject not in subjects]:
            await self.clear(kind, subject)

    async def _keep(self, kind: str, subject: str, at: datetime | None) -> None:
        archive = Archive(self.context.log.database)
        await archive.keep(_SERIES, _ONE_SHEET, {f"{kind} {subject}": at}, _ONE_SHEET, _ONE_SHEET)
