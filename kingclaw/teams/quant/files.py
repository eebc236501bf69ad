"""Price files, for the command line and for SQL."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import msgspec

from kingclaw.lib.parts import MISSING
from kingclaw.lib.sql.frame import Column, Frame, Kind
from kingclaw.lib.tables import Table, only
from kingclaw.sdk import BadInput, Inspection, SampleInputs, ToolContext
from kingclaw.teams.quant.market.bars import OHLC, Prices
from kingclaw.teams.quant.market.check import Evidence, check_series
from kingclaw.teams.quant.market.columns import holds_prices
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.prices import read_prices, read_rows
from kingclaw.teams.quant.market.sample import sample_csv
from kingclaw.teams.quant.market.series import Finding, Series
from kingclaw.teams.quant.prices import UNNAMED, FlowPrices

TABLE = "prices"
_SHOWN_BREAKS, _SHOWN_OTHERS = 30, 3


def sample() -> SampleInputs:
    return SampleInputs(
        {"symbol": "SAMPLE"}, "generated.csv", sample_csv(datetime.now(UTC).date() - timedelta(1))
    )


def prices_in(content: bytes, name: str, as_of: date | None) -> Prices:
    prices = read_prices(content, name)
    return prices.until(as_of) if as_of else prices


def check_file(prices: Prices, symbol: str | None) -> Series:
    """For a file that is read now, outside any flow."""
    instrument = resolve(symbol or UNNAMED)
    closed = None if instrument.market == "other" else instrument.last_closed_day(datetime.now(UTC))
    return check_series(prices, instrument, Evidence(closed=closed))


def withheld(context: ToolContext) -> str | None:
    if FlowPrices(context).may_be_kept_in_sample:
        return "this file may have held-out bars; use the price tools"
    return None


async def flow_frame(context: ToolContext) -> Frame:
    prices = FlowPrices(context)
    series = (await prices.to_study()).series
    frame = price_frame(TABLE, series.traded)
    frame.columns.append(Column("adj_close", "DOUBLE", [bar.close for bar in series.adjusted().bars]))
    frame.notes.append(f"prices are as traded; compute returns on adj_close (adjusted: {series.adjustment})")
    frame.notes.extend(["it ends before the held-out part"] if await prices.studies_in_sample() else [])
    frame.notes.extend(
        f"no source explains the move on {each.time}"
        + ("; it starts there" if each.handling == "cut" else "")
        for each in reversed(series.breaks)
        if each.handling in ("cut", "kept") and each.time >= series.traded.bars[0].time
    )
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


def inspect(tables: list[Table], symbol: str | None = None) -> Inspection:
    """The bars as the file has them, and what a check of the series finds."""
    reading = read_rows(table := only(tables, holds_prices))
    bars, series = reading.prices.bars, check_file(reading.prices, symbol or _taiwanese_ticker(table))
    first, last = bars[0], bars[-1]
    return Inspection(
        {
            "kind": "prices",
            "bars": len(bars),
            "first": first.time,
            "last": last.time,
            "last_close": last.close,
            **findings_value(series.findings),
        },
        {
            "bars": f"{len(bars):,}",
            "period": f"{first.time} – {last.time}",
            "last_close": f"{last.close:,.10g}",
            **_limit_fact(series, last.day),
            **_finding_facts(series.findings),
        },
        reading.account,
    )


def _taiwanese_ticker(table: Table) -> str | None:
    """yfinance writes it under the headings."""
    cells = (cell for row in table.rows[:3] for cell in row.cells)
    return next((cell for cell in cells if re.fullmatch(r"\d{4,6}[A-Z]?\.TWO?", cell)), None)


def findings_value(findings: Sequence[Finding]) -> dict[str, list[dict[str, object]]]:
    """For --json: the moves that trading does not explain, and all else that was found."""
    return {
        "breaks": [
            {"time": each.time, "ratio": each.ratio, "kind": each.kind, "handling": each.handling}
            for each in findings
            if each.is_break
        ],
        "findings": [
            {"time": each.time, "kind": each.kind, "handling": each.handling}
            for each in findings
            if not each.is_break
        ],
    }


def _limit_fact(series: Series, day: date) -> dict[str, str]:
    if (limit := series.limit) is None or not limit.binds:
        return {"daily_limit": MISSING}
    rise = limit.ratios(day)[1] - 1
    return {"daily_limit_inferred" if limit.inferred else "daily_limit": f"TWSE/TPEx ±{rise:.0%}"}


def _finding_facts(findings: Sequence[Finding]) -> dict[str, str]:
    """The latest of each kind, newest first."""
    facts: dict[str, str] = {}
    for kind in dict.fromkeys(finding.kind for finding in findings):
        found = [finding for finding in findings if finding.kind == kind]
        shown = found[-(_SHOWN_BREAKS if found[0].is_break else _SHOWN_OTHERS) :]
        days = [f"{each.time} ({each.ratio - 1:+,.1%})" if each.ratio else each.time for each in shown]
        more = [f"… ({len(found):,})"] if len(found) > len(shown) else []
        facts[kind] = ", ".join([*reversed(days), *more])
    return facts
