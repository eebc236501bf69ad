"""Briefings and market reports, filled in from the research tools. Headlines are listed, never judged."""

import json
import re
from collections.abc import Iterator

from kingclaw.sdk import Call, Content, Conversation
from kingclaw.teams.quant.figures import change, price
from kingclaw.teams.quant.rehearsal import research


def briefing(talk: Conversation) -> Call | Content:
    if isinstance(priced := research.RULES["briefing"](talk), Call):
        return priced
    for call in _calls(talk):
        if call.name in talk.tools and call.name not in talk.results:
            return call
    items = [
        *priced["items"],
        *_watchlist(talk),
        *_taiwan(talk),
        *_overnight(talk),
        *(_item(story["title"], story) for story in talk.stories),
    ]
    summary = " ".join(item["fact"] for item in items[:2]) or _nothing(talk)
    return {"summary": summary, "items": items, "gaps": _gaps(talk)}


def _calls(talk: Conversation) -> Iterator[Call]:
    named = re.search(r'^symbol: (".*")$', talk.brief, re.MULTILINE)
    symbol = json.loads(named[1]) if named else None
    taiwanese = not symbol or re.search(r"\.TWO?$|^\^TW", symbol)
    if not research.has_own_prices(talk):
        yield Call("price_watchlist", {})
    if taiwanese:
        yield Call("taiwan_market", {"symbol": symbol, "days": 1})
    yield Call("us_markets", {})
    query = talk.results.get("taiwan_market", {}).get("name") or (symbol and re.split("[-.]", symbol)[0])
    topics = ["taiwan" if taiwanese else "us", "crypto"]
    yield Call("news", {"topics": topics, "query": query, "days": 3, "limit": 5})


def _nothing(talk: Conversation) -> str:
    return talk.say("No source had anything to report.", "沒有任何來源提供資料。")


def _item(fact: str, row: Content, lean: float | None = None) -> Content:
    impact = "neutral" if not lean else "bullish" if lean > 0 else "bearish"
    return {"fact": fact, "source": row["source"], "date": row["date"][:10], "impact": impact}


def _watchlist(talk: Conversation) -> Iterator[Content]:
    for row in talk.results.get("price_watchlist", {}).get("prices", []):
        symbol, close, moved = row["symbol"], price(row["last_close"]), row["returns"]["1_bar"]
        fact = talk.say(
            f"{symbol} closed at {close}, {change(moved)}.", f"{symbol} 收 {close}，{change(moved)}。"
        )
        yield _item(fact, {"source": row["source"], "date": row["last"]}, moved and round(moved, 2))


def _taiwan(talk: Conversation) -> Iterator[Content]:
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


def _subject(talk: Conversation, row: Content) -> str:
    chinese = {"TWSE": "上市", "TPEx": "上櫃"}.get(row["of"], row["of"])
    return talk.say(row["of"], f"{chinese}：")


def _unit(talk: Conversation, unit: str) -> str:
    return talk.say("hundred million TWD", "億元") if "TWD" in unit else talk.say("lots", "張")


def _signed(amount: float) -> str:
    return f"{amount:+,.2f}".rstrip("0").rstrip(".")


def _overnight(talk: Conversation) -> Iterator[Content]:
    chinese = {"^GSPC": "標普 500", "^SOX": "費半", "TSM": "台積電 ADR"}
    for row in talk.results.get("us_markets", {}).get("closes", []):
        if name := chinese.get(row["symbol"]):
            close, moved = price(row["close"]), change(row["change"])
            fact = talk.say(f"{row['name']} closed at {close}, {moved}.", f"{name} 收 {close}，{moved}。")
            yield _item(fact, row, round(row["change"], 2))  # under half a percent is no lean


def _gaps(talk: Conversation) -> list[str]:
    subjects = {
        "taiwan_market": talk.say("Institutions, margin or revenue", "法人、融資券或月營收"),
        "us_markets": talk.say("US markets", "美股"),
        "news": talk.say("News", "新聞"),
    }
    gaps = [gap for tool, subject in subjects.items() for gap in talk.gaps(tool, subject)]
    missing = talk.results.get("price_watchlist", {}).get("missing", [])
    symbols = talk.say(", ", "、").join(each["symbol"] for each in missing)
    return [*gaps, talk.say(f"Prices: missing for {symbols}", f"價格：缺少 {symbols}")] if missing else gaps
