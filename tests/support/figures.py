"""Made-up results in the shapes that the tools give, and the check on a text that was written from them."""

from kingclaw.lib.figures.check import Checker
from kingclaw.lib.figures.evidence import Evidence
from kingclaw.lib.figures.facts import Origin
from kingclaw.lib.figures.material import FigureFields, Material, Result
from tests.support.company import default_company

VOCABULARY = default_company().vocabulary
_SHARE = {"symbol": "2330.TW", "last": "2023-04-07", "last_close": 558.0}


def _level(price, kind, day):
    return {"price": price, "time": day, "touches": 2, "kind": kind, "distance": round(price / 558 - 1, 5)}


def _bought(day, foreign, trusts):
    row = {"of": "2330.TW", "date": f"2023-04-0{day}", "unit": "lots of 1,000 shares"}
    return row | {"foreign": foreign, "investment_trusts": trusts}


def _week(spend, conversions, value):
    rates = {"cpa": round(spend / conversions, 2), "roas": round(value / spend, 2)}
    return {"spend": spend, "conversions": conversions, "value": value} | rates


def _campaign(name, now, before):
    return {"campaign": name, "now": _week(*now), "before": _week(*before)}


QUANT = {
    "price_stats": _SHARE
    | {
        "returns": {"1_bar": -0.0321, "1_week": 0.0102, "1_month": 0.064, "year_to_date": 0.152},
        "moving_averages": {"20_bars": 545.99, "60_bars": 521.4, "240_bars": 489.75},
        "high_52_weeks": 594.0,
        "low_52_weeks": 370.0,
        "rsi_14": 62.34,
        "atr_14": 9.87,
        "annual_volatility": 0.274,
        "last_volume": 35_123_456,
    },
    "price_levels": _SHARE
    | {
        "supports": [_level(551.0, "low", "2023-03-21"), _level(533.0, "low", "2023-03-02")],
        "resistances": [_level(573.0, "high", "2023-02-14")],
    },
    "taiwan_market": {
        "net_buying": [
            _bought(7, 12_345.0, 410.0),
            _bought(6, -3_200.0, 95.0),
            _bought(5, 1_875.0, -260.0),
            _bought(4, 4_020.0, 133.0),
            _bought(3, -640.0, 72.0),
        ]
    },
    "news": {"stories": [{"title": "台積電今年資本支出上看 420 億美元，市值 14.5 兆元"}]},
    "backtest": {
        "figures": {
            "total_return": 0.371,
            "annual_return": 0.0402,
            "max_drawdown": 0.183,
            "sharpe": 0.47,
            "trades": 41,
            "win_rate": 0.2927,
            "buy_and_hold": {"total_return": 2.14, "max_drawdown": 0.68, "sharpe": 0.81, "trades": 1},
            "equal_exposure": {"total_return": 0.552, "max_drawdown": 0.236, "sharpe": 0.8, "trades": 1},
            "years": [
                {"year": 2020, "strategy_return": 0.12, "buy_and_hold_return": 0.601, "trades": 5},
                {"year": 2021, "strategy_return": -0.07, "buy_and_hold_return": 0.16, "trades": 9},
            ],
        }
    },
}
ADS = {
    "ad_metrics": {
        "accounts": [
            {
                "platform": "Meta",
                "total": {"campaign": "total", "now": _week(42_000, 100, 151_200)},
                "campaigns": [
                    _campaign("年終禮盒", (30_000, 60, 93_000), (26_000, 80, 117_000)),
                    _campaign("Retargeting", (12_000, 40, 58_200), (9_100, 35, 49_140)),
                ],
            }
        ]
    }
}
HIS_WORDS = {"profile.business": "投資資金 500 萬，持有台積電 2 張，成本 610 元。"}


def evidence(results=QUANT, said=HIS_WORDS, works=()):
    given = [Result(Origin(tool, "t", f"{tool} event"), each, f"{tool}#1") for tool, each in results.items()]
    material = Material("t", [*given, Result(Origin("chairman", "t"), said)], [*works], {"2330.TW"})
    return Evidence(VOCABULARY, material)


def verdicts(text, results=QUANT, **given):
    return Checker(evidence(results, **given)).check({"summary": text}, FigureFields(), {})


def doubted(text, results=QUANT, **given):
    return [each.figure.number.text for each in verdicts(text, results, **given) if each.is_doubted]
