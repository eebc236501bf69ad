"""What research is told of his limits and his holdings, and what code adds of them to its work.

That work is posted in the team's channels and sent to connectors, so it gets shares of equity, never amounts.
"""

from decimal import Decimal
from typing import Any

import msgspec

from kingclaw.sdk import Company, Content, Dossier, EventLog, ToolContext, read_profile
from kingclaw.teams.quant.portfolio.check import broken_at
from kingclaw.teams.quant.portfolio.limits import strategy
from kingclaw.teams.quant.portfolio.limits.wording import describe
from kingclaw.teams.quant.portfolio.report import read_report
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from kingclaw.teams.quant.portfolio.valuation import Position, Valuation
from kingclaw.teams.quant.score.records import speakers_judged
from proto.flow_events import FlowStarted
from proto.modes import trial_causes

_RULES = ("strategy", "backtest")
_LIMITS = (
    "The chairman's limits, as fractions of equity. They outrank his `request`. Code measures the orders and "
    "the in-sample drawdown of the backtest, and sends the strategy back to its author if one is broken."
)
_TO_KEEP = {
    "position_limit": "Cap the position at `position_limit` in the rule itself.",
    "risk_limit": "Every order that enters must name its stop, reckoned from the limit or the close.",
    "drawdown_limit": "The position times the instrument's worst fall is a first guess at the drawdown.",
    "shorts_forbidden": "The position is never below 0.",
}


def is_of_today(flow: FlowStarted) -> bool:
    """A trial must not know what he holds now. His limits are rules and not news, so they bind it too."""
    return not (flow.draws_on_trial or trial_causes(flow.params, flow.files))


async def followed(log: EventLog, company: Company, flow: FlowStarted | None = None) -> list[str]:
    """His holdings, then his watchlist."""
    held = (await read_portfolio(log)).holdings if flow is None or is_of_today(flow) else {}
    return [*dict.fromkeys([*held, *(await read_profile(log, company)).saved.watchlist])]


async def his_limits(context: ToolContext) -> Content | None:
    if not _works_on(context, *_RULES) or not (limits := (await read_portfolio(context.log)).limits).are_set:
        return None
    named = {
        "position_limit": _number(strategy.size_limit(limits)),
        "risk_limit": _number(limits.risk_per_trade),
        "drawdown_limit": _number(limits.max_drawdown),
        "shorts_forbidden": limits.no_shorts,
    }
    given = {name: limit for name, limit in named.items() if limit}
    return {"about": " ".join([_LIMITS, *map(_TO_KEEP.__getitem__, given)]), **given}


async def his_holdings(context: ToolContext) -> Content | None:
    """With no price or value, which may be a held-out bar, and for no role that backtests or answers one."""
    is_briefing = context.flow.plan.step(context.assignment.step).deliverable == "briefing"
    can_backtest = "backtest" in context.company.roles[context.assignment.role].tools
    if can_backtest or context.assignment.asked_by or not (is_briefing or _works_on(context, "strategy")):
        return None
    if not (positions := _in_view(context.flow, (await _valued(context))[0])):
        return None
    about = (
        "What the chairman holds. Put news of these first. Code opens your briefing with their figures."
        if is_briefing
        else "What the chairman holds. The strategy's `if_held` must say what to do with it today."
    )
    return {"about": about, "holdings": [*map(_for_a_model, positions)]}


async def holdings_for_briefing(context: ToolContext) -> Content:
    worth, breaches = await _valued(context)
    if not (positions := _in_view(context.flow, worth)):
        return {}
    return {"holdings": {"positions": [*map(_row, positions)], "breaches": breaches}}


async def backtest_breaches(context: ToolContext, figures: Content) -> list[str]:
    return strategy.of_backtest((await read_portfolio(context.log)).limits, figures, context.company.words)


async def for_packet(context: ToolContext, dossier: Dossier, held_out: Content | None) -> Content:
    """More fields of the held-out score, which is the last thing made before he is asked.

    `breaches` go back to the strategist, so nothing that is held out has a part in them.
    """
    words, limits = context.company.words, (await read_portfolio(context.log)).limits
    rules, backtest = dossier.work_of("strategy"), dossier.work_of("backtest")
    assert backtest is not None
    figures = backtest.content["figures"]
    declared = strategy.of_rules(limits, rules.content, words) if rules else []
    saved = (await read_profile(context.log, context.company)).saved
    found: Content = {
        "breaches": declared or strategy.of_backtest(limits, figures, words),
        "held_out_breaches": held_out and [*strategy.of_orders(limits, held_out, words)],
        "held_out_drawdown": held_out and [*strategy.of_drawdown(limits, held_out, words)],
        "limits": msgspec.to_builtins(limits),
        "limits_are_words": bool(saved.risk_limits.strip()) and not limits.are_set,
        "portfolio": await _before_and_after(context, figures.get("sizes")),
    }
    return {name: each for name, each in found.items() if each}


async def _before_and_after(context: ToolContext, sizes: Content | None) -> Content | None:
    """If the strategy took its largest position, on all his equity, beside what he holds."""
    worth, _ = await _valued(context)
    if not sizes or worth is None or worth.value <= 0 or not (symbol := context.flow.params.get("symbol")):
        return None
    size = max(sizes["largest_long"], -sizes["largest_short"], key=abs)
    held = float(worth.positions[symbol].weight or 0) if symbol in worth.positions else 0.0
    exposure, cash = float(worth.exposure / worth.value), float(worth.cash / worth.value)
    changes = {
        "position": [held, held + size],
        "exposure": [exposure, exposure - abs(held) + abs(held + size)],
        "cash": [cash, cash - size],
    }
    is_stale = any(each.price.state != "current" for each in worth.positions.values())
    return {name: [round(each, 6) for each in pair] for name, pair in changes.items()} | {
        "symbol": symbol,
        "drawdown": _number(worth.drawdown),
        "is_stale": is_stale or bool(worth.missing_rates),
    }


async def _valued(context: ToolContext) -> tuple[Valuation | None, list[str]]:
    """With the limits that it breaks as it stands. No value if there is no ledger, or none may be known."""
    if not is_of_today(context.flow) or not (report := await read_report(context.log)).portfolio.entries:
        return None, []
    breaches = broken_at(report.portfolio, report.worth)
    return report.worth, [describe(each, context.company.words) for each in breaches]


def _works_on(context: ToolContext, *deliverables: str) -> bool:
    """It writes or reviews one, or concludes the debate from which its role will write one."""
    plan = context.flow.plan
    step = plan.step(context.assignment.step)
    kinds = {step.deliverable, *(plan.step(name).deliverable for name in step.reviews)}
    if speakers_judged(context):
        kinds.add(context.company.roles[context.assignment.role].deliverable)
    return not kinds.isdisjoint(deliverables)


def _in_view(flow: FlowStarted, worth: Valuation | None) -> list[Position]:
    """Largest first. Work on one symbol is about that holding alone."""
    positions = worth.positions if worth else {}
    return [each for symbol, each in positions.items() if flow.params.get("symbol", symbol) == symbol]


def _for_a_model(position: Position) -> Content:
    held = position.holding
    row = {
        "symbol": held.symbol,
        "side": "long" if held.shares > 0 else "short",
        "average_cost": _number(held.cost / held.shares),
        "weight": position.weight and round(float(position.weight), 2),
        "his_stop": _number(held.stop),
    }
    return {name: each for name, each in row.items() if each}


def _row(position: Position) -> dict[str, Any]:
    """A field called `price` would be taken for the close, and would dispute the briefing's own."""
    held = position.holding
    return {
        "symbol": held.symbol,
        "is_short": held.shares < 0,
        "valued_at": float(position.price.amount),
        "day": position.price.day.isoformat(),
        "state": position.price.state,
        "unrealised": _number(position.unrealised / abs(held.cost)) if held.cost else None,
        "weight": _number(position.weight),
    }


def _number(amount: Decimal | None) -> float | None:
    return None if amount is None else float(f"{amount:.6g}")
