"""How much of an account's spend an export holds, as far as the file itself shows."""

import math
import re

from msgspec.structs import replace

from kingclaw.lib.tables import Header, Row
from kingclaw.teams.marketing.ads import columns
from kingclaw.teams.marketing.ads.lines import Export
from kingclaw.teams.marketing.ads.totals import ByLine, agrees, says_filtered, stated_spends

SLIGHT = 0.01  # rows this far below the total are noted, but still stand for the whole

_ALL_OF_SHOPEE = re.compile(r"\ball\b|overall|所有|全部|總體", re.I)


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
    part = next(iter(columns.parts(header.row)), "") or _shopee_part(export, titles)
    short = total is not None and spend < total * (1 - SLIGHT)
    partial = short or (not of_account and (bool(part) or says_filtered(totals)))
    detail = (part or _subdivision(export, header)) if partial or not of_account else ""
    return replace(export, stated_spend=total, detail=detail, partial=partial)


def _shopee_part(export: Export, titles: list[Row]) -> str:
    """Shopee has a report of all ads, and one for each kind of ad and for each ad."""
    title = titles[0][0] if export.platform == "Shopee" and titles else ""
    is_of_some = re.search("shopee|蝦皮", title, re.I) and not _ALL_OF_SHOPEE.search(title)
    return "some of the shop's ads" if is_of_some else ""


def _subdivision(export: Export, header: Header) -> str:
    if export.platform == "Shopee":
        return ""
    if level := columns.finest_level(header):
        return {"ad": "ads", "ad_set": "ad sets or ad groups"}[level]
    return next((f"rows by {header.row[index][:40]}" for index in columns.breakdowns(header)), "")
