from typing import Any

from kingclaw.sdk import BadInput, Content, ToolContext
from kingclaw.teams.quant.portfolio.check import broken_at
from kingclaw.teams.quant.portfolio.limits import strategy
from kingclaw.teams.quant.portfolio.report import read_report
from kingclaw.teams.quant.portfolio.risk.research import is_of_today
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from kingclaw.teams.quant.score.earlier import refuse_rejected_rules

BY_ORDER_ONLY = True


async def check_strategy(
    context: ToolContext,
    direction: str,
    entry: str,
    exit: str,
    sizing: str,
    max_position: float | None,
    risk_per_trade: float | None,
    if_held: dict[str, Any] | None,
) -> Content:
    """Run on each strategy that is handed in. An error sends it back every time, and a `problem` once."""
    portfolio = await read_portfolio(context.log)
    declared = {"direction": direction, "max_position": max_position, "risk_per_trade": risk_per_trade}
    if breaches := strategy.of_rules(portfolio.limits, declared, context.company.words):
        raise BadInput(
            f"it breaks the chairman's limits: {'; '.join(breaches)}. Only he can change them. "
            "Hand in a strategy that keeps them, or `no_trade`"
        )
    if direction != "no_trade":
        await refuse_rejected_rules(
            context, {"direction": direction, "entry": entry, "exit": exit, "sizing": sizing}
        )
    held = portfolio.holdings if is_of_today(context.flow) else {}
    if (symbol := context.flow.params.get("symbol")) not in held:
        return {} if held and not symbol else {"if_held": None}  # a plain task may be about any holding
    if not if_held:
        return {"problem": "he holds this symbol, so say in `if_held` what to do with it"}
    if if_held["action"] == "add":
        report = await read_report(context.log)
        for breach in broken_at(report.portfolio, report.worth):
            if breach.symbol in ("", symbol):
                raise BadInput(f"`if_held` cannot be `add`: he is already past his limit `{breach.rule}`")
    return {}
