"""Which rule answers which request."""

import re

from kingclaw.sdk import Call, Content, Conversation, Rehearsal
from kingclaw.teams.quant.portfolio.limits import FRACTIONS
from kingclaw.teams.quant.portfolio.limits.numbers import suggested_by
from kingclaw.teams.quant.portfolio.limits.wording import percent
from kingclaw.teams.quant.rehearsal import briefing, research

_FLOWS = "SELECT status, count(*) AS flows FROM flows GROUP BY status ORDER BY flows DESC"


def _work(talk: Conversation) -> Call | Content | None:
    if talk.deliverable == "briefing" and "news" in talk.tools:
        return briefing.briefing(talk)
    if talk.deliverable == "analysis" and "sql_query" in talk.tools and not research.has_prices(talk):
        return _records(talk)
    return research.RULES[talk.deliverable](talk) if talk.deliverable in research.RULES else None


def _records(talk: Conversation) -> Call | Content:
    if (found := talk.results.get("sql_query")) is None:
        return Call("sql_query", {"query": _FLOWS})
    findings = [f"{status}: {count}" for status, count in found.get("rows", [])]
    return {
        "summary": talk.say("The company's flows, counted by status.", "依狀態統計公司的流程。"),
        "assessment": "mixed",
        "findings": findings or [talk.say("There are none.", "還沒有任何流程。")],
        "caveats": [],
    }


def _answer(talk: Conversation) -> str | None:
    """The secretary sums up the backtest, and the strategist concludes the debate."""
    if backtest := talk.known("backtest"):
        return talk.say(" ", "").join(research.compared(talk, backtest["figures"]))
    if talk.known("case"):
        return talk.say("Neither side settles it, so let the trend decide.", "雙方都沒有定論，交給趨勢決定。")
    return None


def _limits(talk: Conversation) -> Call | None:
    """Words with a label and a colon are for his profile."""
    limits = suggested_by(talk.said)
    if "propose_limits" not in talk.tools or not limits.are_set or re.search("[:：]", talk.said):
        return None
    shares = {name: percent(share) for name in FRACTIONS if (share := getattr(limits, name))}
    return Call("propose_limits", {**shares, "no_shorts": limits.no_shorts or None})


def _chat(talk: Conversation) -> Call | None:
    symbol = re.search(r"\d{4,6}\.TWO?|[A-Z]{2,5}-USDT?|\b[A-Z]{2,5}\b(?<!CEO)", talk.said, re.A)
    if not (symbol and talk.files):
        return _limits(talk)
    params = [{"name": "symbol", "value": symbol[0]}]
    return Call("run_order", {"order": "quant", "params": params, "price_file": talk.files[0]})


RULES = Rehearsal(
    "quant",
    _work,
    _answer,
    _chat,
    topics={"finance_researcher": "盤前|盤後|財經|台股|briefing", "data_analyst": "數據|資料|data"},
)
