"""What a reader of an export's figures must be told about them."""

from collections.abc import Iterator

from kingclaw.teams.marketing.ads.lines import Export


def doubts(export: Export) -> Iterator[str]:
    if note := _coverage(export):
        yield f"{export.name} {note}"
    if export.twins:
        yield (
            f"{export.name} has {export.twins} rows with the names and dates of another; they are counted as "
            "different ads or ad sets, which an ID column would confirm"
        )
    yield from (f"{export.name} {remark}" for remark in export.remarks)


def _coverage(export: Export) -> str | None:
    stated = "" if export.stated_spend is None else f"{export.stated_spend:,.2f}"
    if export.partial:
        what = f"lists only {export.detail}" if export.detail else "is filtered or leaves campaigns out"
        whose = " for the account" if export.states_account else ""
        total = f"; its own total{whose} is a spend of {stated}" if stated else ""
        return (
            f"is partial: it {what}, so its figures are not the account's{total}. "
            "Export all campaigns for the whole"
        )
    if stated:
        return (
            f"states a total spend of {stated} that its rows do not add up to; "
            "it may be filtered, or leave out removed campaigns"
        )
    if export.detail:
        return f"lists {export.detail} and no account total, so its figures may be partial"
    return None
