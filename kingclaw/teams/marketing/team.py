"""What the marketing team adds to a company."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from kingclaw.lib.tables import read_tables
from kingclaw.sdk import (
    BadInput,
    Company,
    FileKind,
    Health,
    HealthCheck,
    Need,
    Settings,
    Supplies,
    Team,
    TeamSettings,
)
from kingclaw.teams.marketing import files, rehearsal
from kingclaw.teams.marketing.ads.columns import holds_ads
from kingclaw.teams.marketing.sheets import MarketingSettings

_is_export: dict[str, bool] = {}  # by a file's hash


async def _has_sheets(supplies: Supplies) -> bool:
    return bool(supplies.company.settings_of(MarketingSettings).ad_exports)


async def _has_ad_data(supplies: Supplies) -> bool:
    for file in supplies.tables:
        if file.hash not in _is_export:
            _is_export[file.hash] = await asyncio.to_thread(
                _holds_ads, *await supplies.log.blobs([file.hash])
            )
    return await _has_sheets(supplies) or any(_is_export[file.hash] for file in supplies.tables)


def _holds_ads(content: bytes) -> bool:
    with suppress(BadInput):
        return any(map(holds_ads, read_tables(content)))
    return False


def _check_sheets(company: Company, settings: Settings) -> Iterator[tuple[Health, str]]:
    for entry in company.settings_of(MarketingSettings).ad_exports:
        if "://" not in entry and not settings.get(entry):
            yield "warning", f"ad_exports: the variable {entry} is not set"


team = Team(
    __name__,
    FileKind("ads", holds_ads, files.inspect, files.frame, by_default=True),
    Need("ad_data", _has_ad_data, of_role="ads_analyst"),
    Need("data", _has_sheets),
    TeamSettings("marketing", MarketingSettings),
    HealthCheck("outside", _check_sheets),
    rehearsal.RULES,
)
