"""Briefings and market reports, filled in from the research tools. Headlines are listed, never judged."""

import json
import re
from collections.abc import Iterator

from kingclaw.local.rehearsal.conversation import Call, Conversation, Data
from kingclaw.teams.quant.figures import change, price
from kingclaw.teams.quant.rehearsal import research as quant


def rule_for(talk: Conversation) -> quant.Rule | None:
    """None for other work, and in a flow that is not offered the tools."""
    rules: dict[str, quant.Rule] = {"briefing": _briefing, "report": _report}
    return rules.get(talk.deliverable) if "news" in talk.tools else None


def _briefing(talk: Conversation) -> Call | Data:
    if isinstance(priced := quant.RULES["briefing"](talk), Call):
        return priced
    for call in _calls(talk):
        if call.name in talk.tools and call.name not in talk.results:
            return call
    items = [*priced["items"], *_taiwan(talk), *_overnight(talk), *_stories(talk)]
    summary = " ".join(item["fact"] for item in items[:2]) or _nothing(talk)
    return {"summary": summary, "items": items, "gaps": _gaps(talk)}


def _calls(talk: Conversation) -> Iterator[Call]:
    named = re.search(r'^symbol: (".*")$', talk.brief, re.MULTILINE)
    symbol = json.loads(named[1]) if named else None
    taiwanese = not symbol or re.search(r"\.TWO?$|^\^TW", symbol)
    if taiwanese:
        yield Call("taiwan_market", {"symbol": symbol, "days": 1})
    yield Call("us_markets", {})
    query = talk.results.get("taiwan_market", {}).get("name") or (symbol and re.split("[-.]", symbol)[0])
    topics = ["taiwan" if taiwanese else "us", "crypto"]
    yield Call("news", {"topics": topics, "query": query, "days": 3, "limit": 5})


def _report(talk: Conversation) -> Call | Data:
    if "news" not in talk.results:
        return Call("news", {"topics": ["marketing"], "query": None, "days": 7, "limit": 8})
    lines = [f"- {item['fact']} ({item['source']}, {item['date']})" for item in _stories(talk)]
    summary = talk.say(f"Marketing headlines this week: {len(lines)}.", f"本週的行銷新聞有 {len(lines)} 則。")
    body = "\n\n".join(filter(None, ["\n".join(lines), *_gaps(talk)])) or _nothing(talk)
    return {"summary": summary if lines else _nothing(talk), "body": body}


def _nothing(talk: Conversation) -> str:
    return talk.say("No source had anything to report.", "沒有任何來源提供資料。")


def _item(fact: str, row: Data, lean: float | None = None) -> Data:
    impact = "neutral" if not lean else "bullish" if lean > 0 else "bearish"
    return {"fact": fact, "source": row["source"], "date": row["date"][:10], "impact": impact}


def _taiwan(talk: Conversation) -> Iterator[Data]:
    """The first row of each kind, which is the symbol's if there is one."""
    found = talk.results.get("taiwan_market", {})
    for row in found.get("net_buying", [])[:1]:
        who, unit = _subject(talk, row), _unit(talk, row["unit"])
        total, foreign, trusts = (_signed(row[name]) for name in ("total", "foreign", "investment_trusts"))
        fact = talk.say(
            f"{who}: institutions net {total} {unit}; foreigners {foreign}, trusts {trusts}.",
            f"{who}三大法人買賣超 {total} {unit}，外資 {foreign}、投信 {trusts}。",
        )
        yield _item(fact, row, row["total"])
    for row in found.get("margin", [])[:1]:
        who, unit = _subject(talk, row), _unit(talk, row["margin_unit"])
        loans, shorts = _signed(row["margin_change"]), _signed(row["short_change_lots"])
        fact = talk.say(
            f"{who}: margin loans {loans} {unit}, short sales {shorts} lots.",
            f"{who}融資增減 {loans} {unit}，融券增減 {shorts} 張。",
        )
        yield _item(fact, row)
    for row in found.get("revenue", [])[:1]:
        who, unit, growth = _subject(talk, row), _unit(talk, row["unit"]), change(row["year_on_year"])
        amount = f"{row['revenue']:,.2f}"
        fact = talk.say(
            f"{who}: revenue in {row['month']} was {amount} {unit}, {growth} on the year.",
            f"{who}{row['month']} 營收 {amount} {unit}，年增率 {growth}。",
        )
        yield _item(fact, row, row["year_on_year"])


def _subject(talk: Conversation, row: Data) -> str:
    chinese = {"TWSE": "上市", "TPEx": "上櫃"}.get(row["of"], row["of"])
    return talk.say(row["of"], f"{chinese}：")


def _unit(talk: Conversation, unit: str) -> str:
    return talk.say("hundred million TWD", "億元") if "TWD" in unit else talk.say("lots", "張")


def _signed(amount: float) -> str:
    return f"{amount:+,.2f}".rstrip("0").rstrip(".")


def _overnight(talk: Conversation) -> Iterator[Data]:
    chinese = {"^GSPC": "標普 500", "^SOX": "費半", "TSM": "台積電 ADR"}
    for row in talk.results.get("us_markets", {}).get("closes", []):
        if name := chinese.get(row["symbol"]):
            close, moved = price(row["close"]), change(row["change"])
            fact = talk.say(f"{row['name']} closed at {close}, {moved}.", f"{name} 收 {close}，{moved}。")
            yield _item(fact, row, round(row["change"], 2))  # under half a percent is no lean


def _stories(talk: Conversation) -> list[Data]:
    return [
        _item(row["title"], row) for row in talk.results.get("news", {}).get("stories", []) if row["date"]
    ]


def _gaps(talk: Conversation) -> list[str]:
    subjects = {
        "taiwan_market": talk.say("Institutions, margin or revenue", "法人、融資券或月營收"),
        "us_markets": talk.say("US markets", "美股"),
        "news": talk.say("News", "新聞"),
    }
    gaps = []
    for tool, subject in subjects.items():
        if missing := talk.results.get(tool, {}).get("missing"):
            names = talk.say(", ", "、").join(sorted({each["source"] for each in missing}))
            gaps.append(talk.say(f"{subject}: missing from {names}", f"{subject}：缺少 {names} 的資料"))
    return gaps
