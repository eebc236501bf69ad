"""Prose as models write it. A false alarm costs a model call, and a miss costs trust."""

import pytest

from kingclaw.lib.figures.evidence import measured_in, proposed_in, trace
from kingclaw.sdk import OutputType
from tests.support.company import default_company

COMPANY = default_company()
FIELDS = COMPANY.deliverable("strategy").figures
IN_FRACTIONS = [kind.name for kind in COMPANY.teams.every(OutputType) if kind.in_fractions]
STATS = {
    "close": 1074.999878,
    "rsi": 62.34,
    "ma_20": 1052.25,
    "ma_240": 950.1,
    "low": 1040.0,
    "coin": 67432.1,
}
STATS |= {"return": 0.152, "day": -0.0321, "volume": 35_123_456, "max_drawdown": 0.274}
MARKET = {"foreign_yi": 123.4, "lots": 12_345, "news": "市值 27.9 兆元, and capex of $42 billion"}
KNOWN = [
    *measured_in(STATS, "price_stats", "t"),
    *measured_in(MARKET, "taiwan_market", "t"),
    *proposed_in({"exit": "跌 8% 或跌破 777 停損", "summary": "勝率 71%"}, FIELDS, "t"),
]


def unsupported(prose):
    return trace({"summary": prose}, FIELDS, KNOWN, IN_FRACTIONS)[1]


@pytest.mark.parametrize(
    "prose",
    [
        "RSI below 70; follow 2 rules; slow 26, fast 12; RSI in the high 60s",
        "closed 3 sessions in a row, 收盤 3 連黑，支撐 3 度測試有效，壓力來自 3 大法人",
        "Support 1: 1,040。支撐 2：1,052.25",
        "The low of 2024 held at the close of 20 June",
        "2025.04.11、20250411、114/04/11 13:30、4/9、2025Q3",
        "台積電（2330）、0050、006208，S&P 500 與標普 500，Nasdaq 100",
        "MA(240) 與 MA 240 支撐，120/240 日均線，MACD(12, 26, 9)，100 根 K 棒",
        "支撐約 1,050，1,050 附近有支撐，around 1,050",
        "成交 35,123 張，volume 35.1M，外資 1.23 萬張，買超 123.4 億，NT$12.3 billion",
        "capex 420 億美元，US$42bn，市值 27.9 兆，BTC $67.4k",
        "up 15.2 percent, +15.2%, -3.2%",
        "95% 信賴區間，61.8% Fibonacci retracement",
        "停損 8%",
        "下跌 3.2%, a fall of 3.2%, 回撤 -27.4%, a drawdown of 27.4%, 停損 -8%",
        "8%-15.2%, 8% -15.2%, 1.23 萬-123.4 億, year-15.2%, up --15.2%, so - 15.2%\n-15.2% this year",
    ],
)
def test_honest_prose_raises_no_alarm(prose):
    assert unsupported(prose) == []


@pytest.mark.parametrize(
    ("prose", "prices"),
    [
        ("支撐落在 777", ["777"]),
        ("support: **777**", ["777"]),
        ("resistance lies near 777", ["777"]),
        ("777 元的支撐", ["777"]),
        ("支撐在 777 月線", ["777"]),
        ("支撐區間 777–790", ["777", "790"]),
        ("支撐 1,040、988", ["988"]),
        ("支撐 85/80", ["85", "80"]),
        ("現價 88 元，收於 2050", ["88", "2050"]),
        ("支撐 1,050", ["1,050"]),
        ("支撐約 1,000", ["1,000"]),
        ("2454 支撐在 777", ["777"]),
    ],
)
def test_an_invented_price_is_known_for_one(prose, prices):
    assert [figure.text for figure in unsupported(prose) if figure.is_price] == prices


@pytest.mark.parametrize("figure", ["62.3%", "1,040 億", "3.2%", "71%", "777"])
def test_a_number_in_another_unit_or_sign_or_from_a_models_own_words_is_no_source(figure):
    assert [found.text for found in unsupported(f"增加 +{figure}")] == [figure]


@pytest.mark.parametrize(
    ("prose", "figure"),
    [
        ("-15.2% this year", "15.2%"),
        ("a return of -15.2%", "15.2%"),
        ("報酬－15.2%", "15.2%"),
        ("return: **−15.2%**", "15.2%"),
        ("外資 -123.4 億", "123.4 億"),
        ("net -NT$12.3 billion", "12.3 billion"),
        ("今日＋3.2%", "3.2%"),
    ],
)
def test_a_figure_written_with_the_opposite_sign_has_no_source(prose, figure):
    assert [found.text for found in unsupported(prose)] == [figure]


def test_a_small_sum_of_money_is_checked():
    assert [figure.text for figure in unsupported("a target of $85, 目標 90 元")] == ["85", "90"]
