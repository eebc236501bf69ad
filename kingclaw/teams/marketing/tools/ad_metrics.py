import asyncio
from datetime import date
from typing import Annotated

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.tables import naming, only, read_tables
from kingclaw.sdk import ToolContext, earlier_tables, own_tables, read_profile
from kingclaw.teams.marketing import sheets
from kingclaw.teams.marketing.ads.columns import holds_ads
from kingclaw.teams.marketing.ads.lines import Export, Period
from kingclaw.teams.marketing.ads.overview import overview
from kingclaw.teams.marketing.ads.reading import read_export, read_rows
from kingclaw.teams.marketing.ads.report import AccountReport
from kingclaw.teams.marketing.ads.targets import Targets, read_targets
from proto.base import doc
from proto.plan import FileRef

CONNECT = (
    "Attach a Meta, Google Ads, TikTok or Shopee export (CSV or Excel, by day), or list the address of a "
    "scheduled report's sheet under `ad_exports` in company.toml."
)


class Source(msgspec.Struct):
    name: str
    file: str  # its hash


class Metrics(msgspec.Struct):
    accounts: list[AccountReport]
    spend: dict[str, float]
    targets: Targets
    sources: list[Source]
    notes: list[str]


async def ad_metrics(
    context: ToolContext,
    start: Annotated[
        date | None, doc("The first day, YYYY-MM-DD; null for the latest week or export.")
    ] = None,
    end: Annotated[date | None, doc("The last day; null if `start` is.")] = None,
    only_attached: Annotated[bool, doc("Leave out earlier exports and the connected sheets.")] = False,
) -> Metrics:
    """Spend, CTR, CPC, CPA and ROAS by account and campaign, their change, and what is out of line.
    It reads the Meta, Google Ads, TikTok and Shopee exports that were attached now or lately and the
    connected sheets, and counts nothing twice. `ctr` and `change` are fractions: 0.05 is 5%. A figure that
    is absent is unknown. An alert with no campaign is about the account. Where an account is `partial`, its
    figures and `spend` cover only the exported rows. `notes` say what was left out."""
    as_of = context.flow.as_of
    if (start is None) != (end is None) or (start and end and not date(2000, 1, 1) <= start <= end):
        raise BadInput("give both `start` and `end`, in that order and from the year 2000, or neither")
    if as_of and end and end > as_of:
        raise BadInput(f"{end} is past this flow's as-of date, {as_of}")

    reader, own = _Reader(context), own_tables(context.flow)
    attached = await reader.read(own, expected=True)
    others = []
    if not only_attached:
        others += await reader.read(await earlier_tables(context.log, but=own), expected=False)
        others += await reader.read(await reader.connected(), expected=True)
    notes, sources = reader.notes, reader.sources

    targets = read_targets((await read_profile(context.log, context.company)).saved.ad_targets)
    asked = Period(start, end) if start and end else None
    found = await asyncio.to_thread(overview, attached, others, asked, context.company.today, as_of, targets)
    if not found.accounts:
        why = "".join(f" {note}." for note in [*notes, *found.notes][:10])
        raise BadInput(f"There is no {'' if asked else 'fresh '}ad data.{why} {CONNECT}")
    return Metrics(found.accounts, found.spend, targets, sources, notes + found.notes)


class _Reader:
    def __init__(self, context: ToolContext) -> None:
        self._context = context
        self.notes: list[str] = []
        self.sources: list[Source] = []

    async def read(self, files: list[FileRef], *, expected: bool) -> list[Export]:
        exports = []
        for file in files:
            [content] = await self._context.log.blobs([file.hash])
            # Weekly downloads often share a name.
            taken = any(source.name == file.name for source in self.sources)
            name = f"{file.name} ({file.hash[:6]})" if taken else file.name
            try:
                if export := await asyncio.to_thread(_read, content, name, expected):
                    exports.append(export)
                    self.sources.append(Source(name, file.hash))
            except BadInput as error:
                self.notes.append(str(error))
        return exports

    async def connected(self) -> list[FileRef]:
        entries = enumerate(self._context.company.settings_of(sheets.MarketingSettings).ad_exports, 1)
        files = await asyncio.gather(*(self._download(entry, sheets.label(entry, n)) for n, entry in entries))
        return [*filter(None, files)]

    async def _download(self, entry: str, name: str) -> FileRef | None:
        try:
            content = await sheets.download(entry, name, self._context.settings)
            return FileRef(name, await self._context.log.store_blob(content))
        except BadInput as error:
            self.notes.append(str(error))
            return None


def _read(content: bytes, name: str, expected: bool) -> Export | None:
    """None for an earlier file that is about something else."""
    if expected:
        return read_export(content, name)
    try:
        tables = read_tables(content)
    except BadInput:
        return None
    with naming(name):
        return read_rows(only(tables, holds_ads), name).export if any(map(holds_ads, tables)) else None
