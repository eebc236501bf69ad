"""Model-written sentences. A false alarm costs a model call or his attention, and a miss costs his trust."""

import msgspec
import pytest

from kingclaw.lib.figures.check import MAX_FIGURES, Checker
from kingclaw.lib.figures.material import FigureFields, Work
from kingclaw.lib.figures.verdicts import findings
from tests.support.figures import ADS, QUANT, doubted, evidence, verdicts


@pytest.mark.parametrize(
    "text",
    [
        "勝率 29%，最大回撤 18.3%，夏普 0.47，共 41 筆交易。",
        "勝率約三成，勝率只有 29.3%，勝率：**２９％**",
        "It won 29% of its trades, for a total return of 37.1% (4.0% a year).",
        "買進持有的最大回撤是 68%，策略只有 18%。",
        "最大回撤 18.3%，遠低於買進持有的 68%。",
        "The strategy returned 37% against 214% for buy-and-hold and 55% at equal exposure.",
        "2021 年策略虧 7%，同年買進持有賺 16%。",
        "收盤 558，支撐 551 與 533，壓力 573。",
        "月線 546、季線 521.4、年線 489.75",
        "The close of 558 is above the 20-day average of 545.99, and RSI(14) is 62.",
        "支撐約 550，550 附近有支撐, support around 550",
        "今日下跌 3.2%，今年以來上漲 15.2%。",
        "a fall of 3.2% on the day; up 15.2 percent this year",
        "回撤 -18.3%, a drawdown of 18.3%",
        "成交 35,123 張; volume 35.1M",
        "外資買超 12,345 張，前一日賣超 3,200 張。",
        "外資今日買超 1.23 萬張",
        "Capex is put at US$42bn.",
        "資本支出 420 億美元，市值 14.5 兆。",
        "| | 策略 | 買進持有 |\n|---|---|---|\n| 最大回撤 | 18.3% | 68% |\n| 夏普 | 0.47 | 0.81 |",
        "您的成本 610 元，資金 500 萬。",
        "Your cost is 610, and your capital NT$5 million.",
        "外資五日合計買超 14,400 張。",
        "558 − 545.99 = 12.01",
        "RSI 低於 70，RSI 高於 50，勝率超過 25%。",
        "The win rate is below 50%.",
        "股價在 500 以上，已站上 500 元大關。",
        "收盤高於月線 12.01 元",
        "分析師寫的最大回撤 68% 有誤，應為 18.3%。",
        "The analyst wrote a win rate of 68%, but it is 29%.",
        "(558 - 610) × 2000 = -104,000",
        "500 萬的 1% 是 5 萬",
        "You hold 2,000 shares. You bought at 610.",
        "台積電受輝達帶動，收盤 558。",
        "樣本內報酬 37.1%，樣本外的結果由程式附上。",
        "RSI 已回到 62，收盤跌破 551 就出場。",
        "收盤 558 比月線 545.99 高 12.01 元。",
        "現價比您的成本 610 元低 8.5%。",
        "建議停損設 8%，每筆風險 1%。",
        "If RSI falls below 50, cut the position to 20%.",
    ],
)
def test_a_true_figure_passes(text):
    assert verdicts(text) and doubted(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "2025.04.11、20250411、114/04/11 13:30、4/9、2025Q3、22–28 December",
        "台積電（2330）、0050、006208，S&P 500 與標普 500，Nasdaq 100",
        "MA(240) 與 MA 240 支撐，120/240 日均線，MACD(12, 26, 9)，100 根 K 棒",
        "The low of 2024 held at the close of 20 June",
        "95% 信賴區間，61.8% Fibonacci retracement",
        "1. 第 2 步\n2) https://example.com/2023/77",
        "follow 2 rules; closed up 3 sessions in a row, 收盤 3 連黑，壓力來自 3 大法人",
        "Support 1: 551。支撐 2：533",
        "```python\nfee = 0.123\n```",
        "外資連 3 買，12 月 24–30 日，10、11 月",
    ],
)
def test_a_number_that_is_no_figure_is_left_alone(text):
    assert doubted(text) == []


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("勝率 68%", "29.3%"),
        ("勝率六成八", "29.3%"),
        ("a win rate of 68%", "29.3%"),
        ("a 68% win rate", "29.3%"),
        ("策略的最大回撤 68%", "18.3%"),
        ("最大回撤 68%", "18.3%"),
        ("買進持有的最大回撤 18.3%", "68%"),
        ("Buy-and-hold's Sharpe is 0.47", "0.81"),
        ("2021 年策略報酬 12%", "-7%"),
        ("總報酬 -37.1%", "37.1%"),
        ("年化報酬 37.1%", "4.02%"),
        ("RSI 41", "62.34"),
        ("I recommend it because the win rate is 70%.", "29.3%"),
        ("建議買進因為勝率 70%", "29.3%"),
        ("I suggest buying: the Sharpe is 1.5.", "0.47"),
        ("ATR 558", "9.87"),
        ("收盤 551", "558"),
        ("收盤 610", "558"),
        ("月線 521.4", "545.99"),
        ("壓力 551", "573"),
        ("外資今日賣超 12,345 張", "12,345"),
        ("外資今日買超 410 張", "12,345"),
        ("外資五日買超 12,345 張", "14,400"),
        ("558 − 545.99 = 13.01", "12.01"),
        ("| | 策略 | 買進持有 |\n|---|---|---|\n| 夏普 | 0.81 | 0.81 |", "0.47"),
    ],
)
def test_a_figure_that_contradicts_its_name_gets_the_right_value(text, right):
    [wrong] = [each for each in verdicts(text) if each.is_doubted]
    assert wrong.expected[0].shown == right


@pytest.mark.parametrize(
    ("text", "false"),
    [
        ("支撐落在 477", ["477"]),
        ("support: **477**", ["477"]),
        ("477 元的支撐", ["477"]),
        ("支撐 551、488", ["488"]),
        ("resistance lies near 777", ["777"]),
        ("支撐 550", ["550"]),
        ("資本支出 480 億美元", ["480 億"]),
        ("您的成本 558 元", ["558"]),
        ("您的資金 610 萬", ["610 萬"]),
        ("毛利率 68%", ["68%"]),
        ("本益比 41 倍", ["41"]),
        ("有 62.3% 的分析師看好", ["62.3%"]),
        ("今日＋3.2%", ["3.2%"]),
        ("共 9 筆交易", ["9"]),
        ("勝率超過 50%", ["50%"]),
        ("It made 5 trades.", ["5"]),
        ("2317.TW closed at 558", ["558"]),
        ("AAPL closed at 558", ["558"]),
        ("緯穎（6669）收盤 558", ["558"]),
        ("加權指數今日下跌 3.2%", ["3.2%"]),
        ("聯發科 RSI 62", ["62"]),
        ("您的鴻海成本 610 元", ["610"]),
    ],
)
def test_a_figure_is_not_sourced_because_another_is_equal_or_near(text, false):
    assert doubted(text) == false


@pytest.mark.slow
@pytest.mark.parametrize("name", ["勝率 {}%", "The win rate is {}%."])
def test_only_one_whole_percentage_is_the_win_rate(name):
    assert [n for n in range(1, 101) if not doubted(name.format(n))] == [29]


@pytest.mark.parametrize("text", ["每筆風險 1%", "Risk 1% per trade."])
def test_a_choice_is_given_no_source(text):
    assert findings(verdicts(text)) == {}


def test_a_round_number_in_a_proposal_is_its_writers_choice():
    fields = FigureFields(proposals=["sizing"])
    found = Checker(evidence()).check({"sizing": "權益的 20%", "summary": "市占率 30%"}, fields, {})
    assert [each.status for each in found] == ["chosen", "unchecked"]


def test_a_total_that_a_colleague_wrote_can_be_repeated():
    text = "外資五日買超 14,400 張"
    earlier = Work({"summary": text} | msgspec.to_builtins(findings(verdicts(text))))
    assert doubted("Foreigners bought 14,400 lots in five days.", {}, works=[earlier]) == []


@pytest.mark.parametrize(
    "text", ["樣本外報酬 37.1%", "Its held-out Sharpe was 0.47.", "Out of sample, it returned 37.1%."]
)
def test_no_role_can_state_a_held_out_figure(text):
    [verdict] = verdicts(text)
    assert (verdict.status, verdict.expected) == ("wrong", ()) and "held-out" in verdict.sealed


@pytest.mark.parametrize(
    ("said", "answer", "false"),
    [
        ("那個策略的最大回撤是 5% 嗎？", "是的，最大回撤 5%。", ["5%"]),
        ("Is TSMC's P/E 12?", "Yes, its P/E is 12.", ["12"]),
        ("Was the held-out return 25%?", "Yes, the held-out return was 25%.", ["25%"]),
        ("最大回撤 15% 以內", "策略的最大回撤 15%", ["15%"]),
        ("最大回撤 15% 以內", "超過您的最大回撤 15%", []),
        ("我的成本 612 還要抱嗎？", "您的成本 612", []),
        ("卡片說樣本外報酬 20.1%。", "樣本外報酬 20.1% 只有幾筆交易。", []),
        ("What is 15% of 2,400?", "15% of 2,400 is 360.", []),
    ],
)
def test_what_he_states_is_a_source_and_what_he_asks_is_not(said, answer, false):
    assert doubted(answer, said={"conversation.1": said}) == false


def test_a_source_leads_to_the_exact_result():
    sources = findings(verdicts("策略最大回撤 18.3%，買進持有 68%，您的成本 610 元"))["sources"]
    assert {text: (fact.event, fact.address) for text, fact in sources.items()} == {
        "18.3%": ("backtest event", "figures.max_drawdown"),
        "68%": ("backtest event", "figures.buy_and_hold.max_drawdown"),
        "610": ("", "profile.business"),
    }


def test_a_figure_is_marked_once():
    found = findings(verdicts("勝率 68%。夏普 0.47、勝率 68%、回撤 18.3%。"))
    assert (found["unsupported"], found["disputed"]) == (["68%"], ["勝率 68% ≠ 29.3%"])


@pytest.mark.parametrize(
    ("text", "false"),
    [
        ("年終禮盒 CPA 500 元，Retargeting CPA 300 元，整體 CPA 420 元。", []),
        ("禮盒的 ROAS 從 4.5 降到 3.1。", []),
        ("Retargeting spent NT$12,000 for 40 purchases, at a ROAS of 4.85.", []),
        ("年終禮盒 CPA 300 元", ["300"]),
        ("年終禮盒本週 CPA 325 元", ["325"]),
        ("整體 ROAS 4.85", ["4.85"]),
        ("Meta spent 42,000", []),
        ("TikTok spent 42,000", ["42,000"]),
        ("Google 的 ROAS 3.6", ["3.6"]),
        ("年終禮盒轉換減少 25%", []),
        ("年終禮盒轉換增加 25%", ["25%"]),
        ("Last week Retargeting spent 12,000, this week 9,100", ["12,000", "9,100"]),
        ("Retargeting's CPA rose from 300 to 260.", ["300", "260"]),
    ],
)
def test_a_figure_is_checked_against_its_own_campaign_and_week(text, false):
    assert doubted(text, ADS) == false


def test_only_the_checked_figures_of_earlier_work_count():
    text = "勝率 29%，毛利率 53.7%"
    earlier = Work({"summary": text} | msgspec.to_builtins(findings(verdicts(text))))
    assert doubted(text, {}, works=[earlier]) == ["53.7%"]
    assert doubted("最大回撤 29%", {}, works=[earlier]) == ["29%"]


@pytest.mark.parametrize(
    ("price", "status"), [(551, "sourced"), (594, "sourced"), (552, "wrong"), (41, "wrong")]
)
def test_a_price_in_a_field_must_be_a_level_that_a_tool_gave(price, status):
    fields = FigureFields(prices=["invalidation_price"])
    [verdict] = Checker(evidence(QUANT)).check({"invalidation_price": price}, fields, {})
    assert verdict.status == status


@pytest.mark.slow
def test_figures_past_the_limit_are_marked():
    found = verdicts("勝率 29%。\n" * (MAX_FIGURES + 2))
    assert [each.status for each in found[-3:]] == ["sourced", "unchecked", "unchecked"]


def test_a_count_of_the_same_things_repeats_a_file_in_any_sentence():
    files = {
        "read_file": {"text": "老闆您好，我們公司想訂 80 盒梨山禮盒，1/15 前要到，可以打幾折？需要統編。"}
    }
    reply = "對方要 80 盒、1/15 前到。可以這樣回：\n「您好，80 盒 1/15 前可以送達，團購價稍後報給您。」"
    assert doubted(reply, files) == []
    assert doubted(reply.replace("80", "85"), files) == ["85", "85"]


def test_a_row_with_other_names_is_still_known_by_its_own():
    rows = [{"symbol": "2317.TW", "total_return": 0.123}, {"symbol": "2454.TW", "total_return": 0.169}]
    assert doubted("2454.TW 的總報酬是 16.9%。", {"robustness": {"peers": rows}}) == []
    assert doubted("2317.TW 的總報酬是 16.9%。", {"robustness": {"peers": rows}}) == ["16.9%"]


@pytest.mark.parametrize(
    ("field", "text", "marked"),
    [
        ("entry", "ma_bars = 20, slope_bars = 7", []),
        ("entry", "last_close = 570", ["570"]),
        ("summary", "win_rate = 68%", ["68%"]),
    ],
)
def test_a_parameter_of_a_proposal_is_its_writers_own(field, text, marked):
    results = QUANT | {"price_stats": QUANT["price_stats"] | {"bars": 1298}}
    found = Checker(evidence(results)).check({field: text}, FigureFields(proposals={"entry"}), {})
    assert found and [each.figure.number.text for each in found if each.is_doubted] == marked


def test_a_figure_is_never_disputed_for_the_value_that_it_has():
    levels = QUANT["price_levels"]
    lower = [
        {"price": price, "time": "2022-03-02", "touches": 1, "kind": "low", "distance": -0.1}
        for price in (505.0, 470.0)
    ]
    results = QUANT | {"price_levels": levels | {"supports": levels["supports"] + lower}}
    found = verdicts("支撐 551 未破就續抱，不加碼；收盤跌破支撐 551 先減碼。", results)
    assert [each.status for each in found] == ["sourced", "sourced"]
