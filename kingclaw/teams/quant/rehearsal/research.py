"""The quant team's reports, filled in from tool results. The strategy is always a bracketed pull-back."""

import json
import re
from collections.abc import Callable

from kingclaw.sdk import Call, Content, Conversation
from kingclaw.teams.quant.figures import benchmarks, change, percent, price, share

_RISK = 0.01
_CODE = """\
PARAMETERS = {{"trend_bars": {trend}, "dip_atrs": 1, "stop_atrs": 2, "target_atrs": 4}}
RISK, ROUND_TRIP = {risk}, 0.007
trend, atr = SMA(PARAMETERS["trend_bars"]), ATR({atr})
bracket = {{}}


def on_bar(bar):
    average, move = trend.update(bar), atr.update(bar)
    if bar["position"]:
        return {{"position": bar["position"], **bracket}}
    if average is None or not move or bar["close"] <= average:
        return 0
    limit = bar["close"] - PARAMETERS["dip_atrs"] * move
    bracket["stop"] = limit - PARAMETERS["stop_atrs"] * move
    bracket["target"] = limit + PARAMETERS["target_atrs"] * move
    if bracket["stop"] <= 0:
        return 0
    size = min(RISK / (1 - bracket["stop"] / limit + ROUND_TRIP), {most})
    return {{"position": size, "limit": limit, **bracket}}
"""
_TRENDS = {"up": "上升", "down": "下降", "range": "盤整"}
_BENCHMARKS = {"equal_exposure": ("equal exposure", "同曝險基準"), "buy_and_hold": ("holding", "買進持有")}
_OF_TWO = [("neither", "都沒有"), ("one", "之中有一項"), ("both", "都")]

Rule = Callable[[Conversation], Call | Content]


def has_own_prices(talk: Conversation) -> bool:
    return "\nPrice tools work on " in talk.brief or "\nPrice file: " in talk.brief


def has_prices(talk: Conversation) -> bool:
    """A briefing does without a symbol's prices that would have to be fetched, since it may fail."""
    return "\nPrice file: " in talk.brief if talk.deliverable == "briefing" else has_own_prices(talk)


def _needs(tool: str, write: Callable[[Conversation, Content], Call | Content]) -> Rule:
    def rule(talk: Conversation) -> Call | Content:
        if result := talk.known(tool):
            return write(talk, result)
        return Call(tool, {}) if has_prices(talk) and tool in talk.tools else _no_prices(talk)

    return rule


def _no_prices(talk: Conversation) -> Call | Content:
    """The work of a role that has nothing to measure."""
    summary = talk.say(
        "There are no prices to work from. Start the task with --data FILE.",
        "沒有價格資料可用。請加上 --data 檔案再交辦一次。",
    )
    gap = {"weakest_point": summary, "confidence": "low", "target_price": None, "invalidation_price": None}
    rules = dict.fromkeys(["entry", "exit", "sizing", "strongest_objection"], "–")
    fields: dict[str, Content] = {
        "briefing": {"items": [], "gaps": [_no_news(talk)]},
        "market_structure": {
            "trend": "range",
            "supports": [],
            "resistances": [],
            "volatility": "–",
            "scenarios": [summary],
        },
        "case": {"arguments": [{"claim": summary, "evidence": "–"}], **gap},
        "strategy": {"direction": "no_trade", "invalidation_price": None, "risks": [summary], **rules},
        "analysis": {"assessment": "unsupported", "findings": [summary], "caveats": []},
    }
    if talk.deliverable not in fields:  # a backtest cannot be handed in without a run
        return Call("give_up", {"reason": talk.label(summary)})
    return {"summary": summary, **fields[talk.deliverable]}


def _no_news(talk: Conversation) -> str:
    return talk.say("News, earnings and institutional flows", "新聞、財報與法人動向")


def _briefing(talk: Conversation, stats: Content) -> Content:
    close, month = price(stats["last_close"]), stats["returns"]["1_month"]
    fact = talk.say(
        f"The last close was {close}, a change of {change(month)} in a month.",
        f"最新收盤 {close}，近一個月 {change(month)}。",
    )
    impact = "neutral" if not month else "bullish" if month > 0 else "bearish"
    item = {"fact": fact, "source": "price_stats", "date": stats["last"][:10], "impact": impact}
    return {"summary": fact, "items": [item], "gaps": [_no_news(talk)]}


def _basis(talk: Conversation, level: Content) -> str:
    return talk.say(
        f"the swing of {level['time']}; swings near it: {level['touches']}",
        f"{level['time']} 的轉折點，附近共 {level['touches']} 個轉折",
    )


def _structure(talk: Conversation, levels: Content) -> Content:
    sides = {
        side: [{"price": level["price"], "basis": _basis(talk, level)} for level in levels[side]]
        for side in ("supports", "resistances")
    }
    trend, atr = levels["trend"], (talk.known("price_stats") or {}).get("atr_14")
    move = price(atr) if atr else "–"
    return {
        "summary": talk.say(
            f"The trend over 60 bars is: {trend}.", f"近 60 根 K 線的趨勢是{_TRENDS[trend]}。"
        ),
        "trend": trend,
        **sides,
        "volatility": talk.say(f"The ATR, an ordinary bar's move, is {move}.", f"平均真實波幅是 {move}。"),
        "scenarios": [talk.say("A close below support weakens it.", "收盤跌破支撐，結構就轉弱。")],
    }


def _case(talk: Conversation, levels: Content) -> Content:
    bear = "bear" in talk.role
    behind, ahead = (levels["resistances"], levels["supports"])[:: 1 if bear else -1]
    if behind:
        at, evidence = price(behind[0]["price"]), _basis(talk, behind[0])
        claim = (
            talk.say(f"Resistance at {at} is still unbroken.", f"上方壓力 {at} 還沒突破。")
            if bear
            else talk.say(f"Support at {at} is holding.", f"下方支撐 {at} 仍然守住。")
        )
    else:
        claim = talk.say(
            "Price is past every recent swing and may turn.", "價格已越過近期所有轉折點，可能反轉。"
        )
        evidence = f"price_levels, {levels['last']}"
    return {
        "summary": claim,
        "arguments": [{"claim": claim, "evidence": evidence}],
        **_call(levels["last_close"], ahead, behind),
        "weakest_point": talk.say("It rests on prices alone.", "只看了價格。"),
        "confidence": "low",
    }


def _call(close: float, ahead: list[Content], behind: list[Content]) -> Content:
    """The farthest level ahead and the nearest behind, with the odds that a random walk would give."""
    target = next((level["price"] for level in reversed(ahead) if level["price"] != close), None)
    invalidation = behind[0]["price"] if behind else None
    call = {"target_price": target, "invalidation_price": invalidation}
    if target is None or invalidation is None:
        return call
    chance = round((close - invalidation) / (target - invalidation), 2)
    return call | {"horizon_days": 60, "probability": min(max(chance, 0.05), 0.95)}


def _windows(talk: Conversation) -> tuple[int, int]:
    """Of the ATR and of the trend."""
    bars = (talk.known("price_stats") or {}).get("bars", 120)
    return (14, 60) if bars >= 120 else (2, 5)


def _on_record(talk: Conversation, name: str) -> Content:
    found = re.search(rf'<record name="{name}">\n(.*)\n</record>', talk.brief)
    return json.loads(found[1]) if found else {}


def _sizing(talk: Conversation) -> Content:
    """Within his limits, and scaled as code advised each time that it was sent back for its drawdown."""
    limits = _on_record(talk, "his_limits")
    risk, most = min(_RISK, limits.get("risk_limit", 1)), limits.get("position_limit")
    feedback = talk.brief.partition("# Why this step is being done again")[2]
    for factor in map(float, re.findall(r"(?:about |縮到原來的 )([\d.]+) (?:times|倍)", feedback)):
        risk, most = risk * factor, most and most * factor
    risk, most = max(round(risk, 4), 0.0001), most and max(round(most, 4), 0.0001)
    text = talk.say(f"Risk {share(risk)} of equity a trade.", f"每筆風險是資金的 {share(risk)}。")
    return {"sizing": text, "risk_per_trade": risk, "max_position": most}


def _if_held(talk: Conversation, trend: str) -> Content | None:
    if not (held := _on_record(talk, "his_holdings").get("holdings")):
        return None
    is_against = trend == ("down" if held[0]["side"] == "long" else "up")
    reason = talk.say(f"The trend is: {trend}.", f"目前的趨勢是{_TRENDS[trend]}。")
    return {"action": "reduce" if is_against else "hold", "reason": reason}


def _strategy(talk: Conversation, levels: Content) -> Call | Content:
    debated = any(work.by == "bullish_researcher" for work in talk.works)
    if (
        debated
        and "bullish_researcher" in talk.tools.get("sessions_send", "")
        and not talk.known("sessions_send")
    ):
        question = talk.label(talk.say("Which price is your support?", "你說的支撐，具體是哪個價位？"))
        return Call("sessions_send", {"role": "bullish_researcher", "message": question})
    atr, trend = _windows(talk)
    return {
        "summary": talk.say("Buy dips in an uptrend, with a stop.", "上升趨勢中拉回買進，並掛好停損。"),
        "direction": "long",
        "entry": talk.say(
            f"When flat and above the {trend}-bar average, bid 1 ATR under the close for one bar.",
            f"空手且收盤高於 {trend} 根均線時，隔天在收盤價下方 1 倍 ATR 掛限價買進。",
        ),
        "exit": talk.say(
            f"Stop 2 ATRs under the bid and target 4 ATRs over it, with an ATR of {atr} bars.",
            f"停損在限價下方 2 倍 ATR，停利在上方 4 倍 ATR；ATR 取 {atr} 根。",
        ),
        **_sizing(talk),
        "if_held": _if_held(talk, levels["trend"]),
        **_call(levels["last_close"], levels["resistances"], levels["supports"]),
        "confidence": "low",
        "strongest_objection": talk.say("A dip may be the start of a fall.", "拉回也可能是下跌的開始。"),
        "risks": [talk.say("Price can gap through the stop.", "價格可能跳空越過停損。")],
    }


def _backtest(talk: Conversation) -> Call | Content:
    if run := talk.results.get("backtest"):
        summary = talk.say("Coded as written.", "已照規則寫成程式。")
        return {"summary": summary, "run": run["run"], "deviations": []}
    atr, trend = _windows(talk)
    rules = talk.known("strategy") or {}
    sizes = {"risk": rules.get("risk_per_trade") or _RISK, "most": rules.get("max_position") or 1}
    code = _CODE.format(atr=atr, trend=trend, **sizes)
    return Call("backtest", {"code": code}) if has_prices(talk) else _no_prices(talk)


def _benchmark(talk: Conversation, figures: Content) -> tuple[str, Content]:
    name, benchmark = benchmarks(figures)[0]
    return talk.say(*_BENCHMARKS[name]), benchmark


def compared(talk: Conversation, figures: Content) -> list[str]:
    name, benchmark = _benchmark(talk, figures)
    sides = figures, benchmark
    ours, held = (change(side["total_return"]) for side in sides)
    our_fall, held_fall = (percent(side["max_drawdown"]) for side in sides)
    return [
        talk.say(f"It returned {ours}; {name} returned {held}.", f"策略總報酬 {ours}，{name} {held}。"),
        talk.say(
            f"Its drawdown was {our_fall}; {name} had a drawdown of {held_fall}.",
            f"策略最大回撤 {our_fall}，{name} {held_fall}。",
        ),
    ]


def _analysis(talk: Conversation) -> Call | Content:
    if (backtest := talk.known("backtest")) is None:
        return _no_prices(talk)
    figures = backtest["figures"]
    name, held = _benchmark(talk, figures)
    wins = (figures["total_return"] > held["total_return"]) + (figures["max_drawdown"] < held["max_drawdown"])
    is_frail = (talk.known("robustness") or {}).get("verdict") in ("fragile", "no_edge")
    frail = talk.say("It fails some of the robustness checks.", "有些穩健性檢查沒有過關。")
    return {
        "summary": talk.say(
            f"Of return and drawdown, it beats {name} on {_OF_TWO[wins][0]}.",
            f"報酬與回撤{_OF_TWO[wins][1]}優於{name}。",
        ),
        "assessment": ["unsupported", "mixed", "mixed" if is_frail else "supported"][wins],
        "findings": compared(talk, figures),
        "caveats": [frail] if is_frail else [],
    }


RULES: dict[str, Rule] = {
    "briefing": _needs("price_stats", _briefing),
    "market_structure": _needs("price_levels", _structure),
    "case": _needs("price_levels", _case),
    "strategy": _needs("price_levels", _strategy),
    "backtest": _backtest,
    "analysis": _analysis,
}
