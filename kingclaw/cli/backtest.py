"""`kingclaw backtest`. It needs no server."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from kingclaw.cli.inputs import AsOf, price_file, prices_in
from kingclaw.cli.runtime import Json
from kingclaw.cli.terminal import Terminal
from kingclaw.cli.visit import read_company
from kingclaw.files import read_text
from kingclaw.market import backtest as engine
from kingclaw.market.costs import Costs
from kingclaw.market.sandbox import MAX_CODE_BYTES
from kingclaw.params import parse_day
from kingclaw.present import figures
from kingclaw.settings import Settings


def backtest(
    strategy: Annotated[Path, typer.Argument(metavar="STRATEGY.py", help="Defines on_bar(bar).")],
    data: Annotated[Path, typer.Option(metavar="FILE", help="A price file (CSV or Excel).")],
    fee: Annotated[float, typer.Option(help="A fraction of each trade: 0.001425 is 0.1425%.")] = 0.0,
    sell_tax: Annotated[float, typer.Option(help="A fraction of each sale.")] = 0.0,
    slippage: Annotated[float, typer.Option(help="A fraction of each fill's price.")] = 0.0,
    as_of: AsOf = None,
    json: Json = False,
) -> None:
    """Backtest a strategy file in the sandbox."""
    terminal = Terminal(read_company(), Settings().command, json)
    costs, code = Costs(fee, sell_tax, slippage), read_text(strategy, MAX_CODE_BYTES)
    prices = prices_in(price_file(data), as_of and parse_day(as_of).isoformat())
    result = msgspec.to_builtins(engine.backtest(code, prices, costs))
    if result["ruined_at"]:
        terminal.line(terminal.words("warning.ruined", day=result["ruined_at"]), "yellow")
    terminal.parts([*figures.backtest(result, terminal.words), figures.years(result, terminal.words)])
    terminal.value(result)
