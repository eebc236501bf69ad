"""`kingclaw backtest`. It needs no server."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from kingclaw.errors import BadInput
from kingclaw.lib.dates import parse_day
from kingclaw.lib.files import read_file, read_text, write_file
from kingclaw.lib.parts import Fact
from kingclaw.lib.tables import MAX_FILE_BYTES, naming, only, read_tables
from kingclaw.sdk import Terminal, Words
from kingclaw.teams.quant import figures
from kingclaw.teams.quant.files import check_file, findings_value
from kingclaw.teams.quant.market import backtest as engine
from kingclaw.teams.quant.market.bars import Prices
from kingclaw.teams.quant.market.check import as_written
from kingclaw.teams.quant.market.columns import holds_prices
from kingclaw.teams.quant.market.costs import Costs
from kingclaw.teams.quant.market.curve import with_traded
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.moves import size
from kingclaw.teams.quant.market.prices import read_rows
from kingclaw.teams.quant.market.sandbox import MAX_CODE_BYTES
from kingclaw.teams.quant.market.series import Finding, Series
from kingclaw.teams.quant.prices import UNNAMED
from kingclaw.teams.quant.series_notes import MOST_CHECKS, as_check, describe


def backtest(
    terminal: Terminal,
    strategy: Annotated[Path, typer.Argument(metavar="STRATEGY.py", help="Defines on_bar(bar).")],
    data: Annotated[Path, typer.Option(metavar="FILE", help="A price file (CSV or Excel).")],
    symbol: Annotated[
        str | None,
        typer.Option(help="Use the costs, shorting rule and trading year of this, such as 2330.TW."),
    ] = None,
    fee: Annotated[float | None, typer.Option(help="A fraction of each trade: 0.001425 is 0.1425%.")] = None,
    sell_tax: Annotated[float | None, typer.Option(help="A fraction of each sale.")] = None,
    slippage: Annotated[float | None, typer.Option(help="A fraction of each fill's price.")] = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="DATE", help="Use no price later than this day.")
    ] = None,
    chart: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Save the equity chart.")] = None,
    adjusted: Annotated[
        bool, typer.Option("--adjusted", help="Run on checked and adjusted prices, as research does.")
    ] = False,
) -> None:
    """Backtest a strategy file in the sandbox. A cost that is not given is the symbol's, or else 0."""
    if chart is not None and chart.suffix.lower() != ".png":
        raise BadInput(f"the chart is a PNG, so its name must end in .png, unlike {chart}")
    instrument = None if symbol is None else resolve(symbol)
    given = {"fee": fee, "sell_tax": sell_tax, "slippage": slippage}
    usual = msgspec.structs.asdict(instrument.costs) if instrument else {}
    costs = Costs(**usual | {name: cost for name, cost in given.items() if cost is not None})
    code = read_text(strategy, MAX_CODE_BYTES)
    read, has_volume = _read(data, as_of)
    series = check_file(read, symbol)
    prices = series.adjusted() if adjusted else as_written(read, instrument or resolve(UNNAMED))
    result, curve = engine.backtest_with_curve(
        code,
        prices,
        costs,
        can_short=instrument.can_short if instrument else True,
        bars_per_year=instrument.bars_per_year if instrument else None,
    )
    shown = msgspec.to_builtins(result)
    if result.ruined_at:
        terminal.line(terminal.words("warning.ruined", day=result.ruined_at), "yellow")
    findings = series.findings if adjusted else _untouched(series.findings)
    _warn(terminal, findings)
    if not has_volume:
        terminal.warn(terminal.words("series.no_volume"))
    if adjusted and series.basis == "unknown":
        terminal.warn(terminal.words("series.nothing_to_adjust"))
    table, *facts = figures.backtest(shown, terminal.words)
    facts.insert(
        0, Fact(terminal.words("figure.position"), figures.position(shown["final_position"], terminal.words))
    )
    facts.append(Fact(terminal.words("series.prices_used"), _prices_used(series, adjusted, terminal.words)))
    terminal.parts(
        [table, figures.equity(shown, terminal.words), *facts, figures.years(shown, terminal.words)]
    )
    if chart is not None:
        from kingclaw.teams.quant.market.chart import equity_chart

        curve = msgspec.structs.replace(curve, symbol=instrument.symbol if instrument else None)
        if adjusted:
            curve = with_traded(curve, series)
        write_file(chart, equity_chart(curve, terminal.words))
        terminal.line(terminal.words("terminal.chart_saved", path=chart))
    used = series.adjustment if adjusted else "as_written"
    terminal.value(shown | {"adjusted": used} | findings_value(findings))


def _read(data: Path, as_of: str | None) -> tuple[Prices, bool]:
    """The prices, and whether the file has their volume."""
    content, day = read_file(data, MAX_FILE_BYTES), parse_day(as_of) if as_of else None
    with naming(data.name):
        reading = read_rows(only(read_tables(content), holds_prices))
    return reading.prices.until(day) if day else reading.prices, "volume" not in reading.account.absent


def _untouched(findings: list[Finding]) -> list[Finding]:
    """Without --adjusted they are named, and nothing is done about them."""
    return [msgspec.structs.replace(finding, handling="kept") for finding in findings]


def _warn(terminal: Terminal, findings: list[Finding]) -> None:
    """On stderr, so that it is seen with --json too."""
    telling = [each for each in findings if each.is_break or each.kind in ("unfinished", "bad_range")]
    largest = sorted(telling, key=lambda each: (each.handling == "cut", size(each.ratio or 1)))[-MOST_CHECKS:]
    for finding in sorted(largest, key=lambda each: each.time):
        terminal.warn(describe(as_check(finding), terminal.words))
    if left_out := len(telling) - len(largest):
        terminal.warn(terminal.words("series.left_out", count=left_out))


def _prices_used(series: Series, adjusted: bool, words: Words) -> str:
    if adjusted:
        return words("series.checked", adjusted=words(f"adjusted.{series.adjustment}"))
    if series.basis == "dividends_and_splits":
        return words("series.try_adjusted", prices=words("series.as_written"))
    if any(finding.handling != "kept" for finding in series.findings):
        return words("series.try_repaired", prices=words("series.as_written"))
    return words("series.as_written")
