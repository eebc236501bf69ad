"""What a reader of an export's figures must be told about them."""

from collections.abc import Iterator

from kingclaw.teams.marketing.ads.lines import Export


def doubts(export: Export) -> Iterator[str]:
    if export.stated_spend is not None:
        yield (
            f"{export.name} states a total spend of {export.stated_spend:,.2f} that its rows do not add "
            "up to; it may be filtered, or leave out removed campaigns"
        )
    if export.twins:
        yield (
            f"{export.name} has {export.twins} rows with the names and dates of another; they are counted as "
            "different ads or ad sets, which an ID column would confirm"
        )
