"""`kingclaw backtest`. It needs no server."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from kingclaw.errors import BadInput
from kingclaw.lib.dates import parse_day
from kingclaw.lib.files import read_file, read_text, write_file
from kingclaw.lib.parts import Fact
from kingclaw.lib.tables import MAX_FILE_BYTES
from kingclaw.sdk import Terminal
from kingclaw.teams.quant import figures
from kingclaw.teams.quant.files import prices_in
from kingclaw.teams.quant.market import backtest as engine
from kingclaw.teams.quant.market.costs import Costs
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.sandbox import MAX_CODE_BYTES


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
) -> None:
    """Backtest a strategy file in the sandbox. A cost that is not given is the symbol's, or else 0."""
    if chart is not None and chart.suffix.lower() != ".png":
        raise BadInput(f"the chart is a PNG, so its name must end in .png, unlike {chart}")
    instrument = None if symbol is None else resolve(symbol)
    given = {"fee": fee, "sell_tax": sell_tax, "slippage": slippage}
    usual = msgspec.structs.asdict(instrument.costs) if instrument else {}
    costs = Costs(**usual | {name: cost for name, cost in given.items() if cost is not None})
    code = read_text(strategy, MAX_CODE_BYTES)
    prices = prices_in(read_file(data, MAX_FILE_BYTES), data.name, parse_day(as_of) if as_of else None)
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
    table, *facts = figures.backtest(shown, terminal.words)
    facts.insert(
        0, Fact(terminal.words("figure.position"), figures.position(shown["final_position"], terminal.words))
    )
    terminal.parts(
        [table, figures.equity(shown, terminal.words), *facts, figures.years(shown, terminal.words)]
    )
    if chart is not None:
        from kingclaw.teams.quant.market.chart import equity_chart

        write_file(chart, equity_chart(curve))
        terminal.line(terminal.words("terminal.chart_saved", path=chart))
    terminal.value(shown)
