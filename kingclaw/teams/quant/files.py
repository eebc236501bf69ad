"""Price files, for the command line and for SQL."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import msgspec

from kingclaw.lib.sql.frame import Frame, Kind
from kingclaw.lib.tables import Table, only
from kingclaw.sdk import BadInput, Inspection, SampleInputs, ToolContext
from kingclaw.teams.quant.market.bars import OHLC, Prices
from kingclaw.teams.quant.market.columns import holds_prices
from kingclaw.teams.quant.market.prices import read_prices, read_rows
from kingclaw.teams.quant.market.sample import sample_csv
from kingclaw.teams.quant.prices import FlowPrices

TABLE = "prices"


def sample() -> SampleInputs:
    return SampleInputs(
        {"symbol": "SAMPLE"}, "generated.csv", sample_csv(datetime.now(UTC).date() - timedelta(1))
    )


def prices_in(content: bytes, name: str, as_of: date | None) -> Prices:
    prices = read_prices(content, name)
    return prices.until(as_of) if as_of else prices


def withheld(context: ToolContext) -> str | None:
    return (
        "this file has the held-out bars; use the price tools"
        if FlowPrices(context).is_kept_in_sample
        else None
    )


async def flow_frame(context: ToolContext) -> Frame:
    prices = FlowPrices(context)
    frame = price_frame(TABLE, await prices.prices_to_study())
    frame.notes.extend(["it ends before the held-out part"] if prices.is_kept_in_sample else [])
    return frame


def file_frame(table: Table, name: str, as_of: date | None) -> Frame | None:
    if holds_prices(table):
        with suppress(BadInput):  # several tickers are no price file, but a fine table
            frame = price_frame(name, read_rows(table).prices)
            return frame.until(as_of) if as_of else frame
    return None


def price_frame(name: str, found: Prices) -> Frame:
    daily = all(len(bar.time) == 10 for bar in found.bars)
    kinds: dict[str, Kind] = {"time": "DATE" if daily else "TIMESTAMP"}
    rows = [
        (
            bar.day if daily else datetime.fromisoformat(bar.time).replace(tzinfo=None),
            *msgspec.structs.astuple(bar)[1:],
        )
        for bar in found.bars
    ]
    return Frame.of(name, kinds | dict.fromkeys((*OHLC, "volume"), "DOUBLE"), rows, [])


def inspect(tables: list[Table]) -> Inspection:
    reading = read_rows(only(tables, holds_prices))
    bars = reading.prices.bars
    first, last = bars[0], bars[-1]
    return Inspection(
        {
            "kind": "prices",
            "bars": len(bars),
            "first": first.time,
            "last": last.time,
            "last_close": last.close,
        },
        {
            "bars": f"{len(bars):,}",
            "period": f"{first.time} – {last.time}",
            "last_close": f"{last.close:,.10g}",
        },
        reading.account,
    )
