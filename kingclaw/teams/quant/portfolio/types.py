"""What the ledger adds to a company."""

from kingclaw.sdk import CommandGroup, OutputType, Reaction
from kingclaw.teams.quant.portfolio import chat, closes, requests
from kingclaw.teams.quant.portfolio.stream import STREAM

_LEDGER = (
    *("show", "entries", "cash", "buy", "sell", "hold", "deposit", "withdraw", "exchange"),
    *("dividend", "stock_dividend", "split", "income", "charge", "stop", "undo"),
)
_COMMANDS = {
    **{name.replace("_", "-"): f"command:{name}" for name in _LEDGER},
    "limits": "risk.command:limits",
    "check": "risk.command:check",
    "import": "statements.command:import_statement",
    **{name: f"live.command:{name}" for name in ("live", "halt", "tickets", "fill")},
}

EXTENSIONS = (
    STREAM,
    requests.BOOK,
    requests.REFRESH,
    Reaction("portfolio_closes", (), closes.on_tick, every=3600),
    OutputType("portfolio", when_withheld=()),  # a holding's value is a price
    CommandGroup(
        "portfolio",
        "Your holdings, your limits and live strategies.",
        {name: f"{__package__}.{function}" for name, function in _COMMANDS.items()},
    ),
    *chat.COMMANDS,
)
