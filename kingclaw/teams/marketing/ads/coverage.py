"""How much of an account's spend an export holds, as far as the file itself shows."""

import math
import re

from msgspec.structs import replace

from kingclaw.lib.tables import Header, Row
from kingclaw.teams.marketing.ads import columns
from kingclaw.teams.marketing.ads.lines import Export
from kingclaw.teams.marketing.ads.totals import ByLine, agrees, says_filtered, stated_spends

SLIGHT = 0.01  # rows this far below the total are noted, but still stand for the whole

_NEVER_WHOLE = ("search terms", "keywords", "audiences")
_ALL_OF_SHOPEE = re.compile(r"^(all\b|所有|全部)|overall|總體", re.I)


def with_coverage(
    export: Export, header: Header, titles: list[Row], totals: list[Row], figures: ByLine
) -> Export:
    spend = math.fsum(line.spend for line in export.lines)
    stated, of_account = stated_spends(totals, figures)
    if agrees(spend, of_account, len(export.lines)):
        return export
    # A total that agrees may be of these rows alone. It is the account's that tells what is left out.
    rivals = of_account or ([] if agrees(spend, stated, len(export.lines)) else stated)
    total = max(rivals, default=None)
    part = next(iter(columns.parts(header.row)), "")
    some = _shopee_part(export, titles)
    # Outside Google, a product or a location may be a mere label of each campaign.
    is_part = bool(some) or part in _NEVER_WHOLE or (bool(part) and export.platform == "Google Ads")
    short = total is not None and spend < total * (1 - SLIGHT)
    partial = short or (not of_account and (is_part or says_filtered(totals)))
    detail = (part or some or _subdivision(export, header)) if partial or not of_account else ""
    return replace(
        export, stated_spend=total, states_account=bool(of_account), detail=detail, partial=partial
    )


def _shopee_part(export: Export, titles: list[Row]) -> str:
    """Shopee has a report of all ads, and one for each kind of ad and for each ad."""
    title = next((row[0] for row in titles if re.search("shopee|蝦皮", row[0], re.I)), "")
    is_of_some = export.platform == "Shopee" and title and not _ALL_OF_SHOPEE.search(title)
    return "some of the shop's ads" if is_of_some else ""


def _subdivision(export: Export, header: Header) -> str:
    if export.platform == "Shopee":
        return ""
    if level := columns.finest_level(header):
        return {"ad": "ads", "ad_set": "ad sets or ad groups"}[level]
    return next((f"rows by {header.row[index][:40]}" for index in columns.breakdowns(header)), "")
