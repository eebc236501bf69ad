"""Brokers' files, from their bytes to the ledger."""

import csv
import io
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from kingclaw.errors import BadInput
from kingclaw.teams.quant.portfolio.events import Balance, Dividend, Fill, Opening, Reversal, Stop
from kingclaw.teams.quant.portfolio.ledger import book
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.statements import confirmation
from kingclaw.teams.quant.portfolio.statements.directory import Directory
from kingclaw.teams.quant.portfolio.statements.drafts import known_symbols
from kingclaw.teams.quant.portfolio.statements.importing import plan_import
from kingclaw.teams.quant.portfolio.statements.questions import Answers
from kingclaw.teams.quant.portfolio.statements.reader import read_statement
from kingclaw.teams.quant.portfolio.statements.request import is_overtaken
from kingclaw.teams.quant.portfolio.tickets.events import OrderTicket
from kingclaw.teams.quant.portfolio.tickets.state import Live, Ticket
from tests.support import statements as files
from tests.support.statements import WORDS
from tests.support.workbooks import xlsx

TODAY, MARCH_3 = date(2025, 6, 2), date(2025, 3, 3)
EMPTY = Portfolio()
PLAIN = "date,symbol,side,shares,price,fee\n"
BOUGHT = "2025-03-03,2330.TW,buy,1000,610,243\n"


def drafted(text, ledger=EMPTY, listed=files.LISTED, **answers):
    data = text if isinstance(text, bytes) else text.encode()
    directory = Directory(listed, known_symbols(ledger), WORDS, is_whole=bool(listed))
    statement = read_statement(data, WORDS)
    return plan_import("a.csv", statement, Answers(**answers), directory, ledger, TODAY, WORDS).request


def booked(ledger, *entries):
    return book(ledger, entries, TODAY, WORDS).portfolio


def imported(text, ledger=EMPTY, **options):
    return booked(ledger, *drafted(text, ledger, **options).entries)


def held(ledger):
    return {symbol: each.shares for symbol, each in ledger.holdings.items()}


def told(shares=1000, price=610, day=MARCH_3, name="told", **more):
    size = {"shares": Decimal(shares), "price": Decimal(price)}
    return Fill(id=name, day=day, symbol="2330.TW", side="buy", **size, **more)


@pytest.mark.parametrize(
    ("text", "holdings", "cash"),
    [
        (files.CATHAY, {"2330.TW": 1000, "6488.TWO": 30}, {"TWD": "-615213"}),
        (files.SINOPAC, {"2327.TW": 70, "00878.TW": 3000}, {"TWD": "-78610"}),
        (files.WITH_SUBTOTALS, {"0050.TW": 1000, "2317.TW": -1000}, {"TWD": "39328"}),
        (files.IN_LOTS, {"2330.TW": 1700}, {"TWD": "-1037776"}),
        (files.SUB_BROKERAGE, {"NVDA": 2.5}, {"TWD": "-9587", "USD": "0"}),
        (files.SCHWAB, {"AAPL": 6}, {"USD": "3841.73"}),
        (files.FIRSTRADE, {"VOO": 2}, {"USD": "1009.7198"}),
        (files.INTERACTIVE_BROKERS, {"BRK-B": 6}, {"USD": "-2962.05"}),
        (files.HOLDINGS, {"0050.TW": 1000, "6488.TWO": 50}, {}),
        (PLAIN + BOUGHT, {"2330.TW": 1000}, {"TWD": "-610243"}),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_brokers_file_is_booked_once_however_it_is_saved(text, holdings, cash):
    ledger = imported(text)
    assert held(ledger) == holdings
    assert ledger.cash == {currency: Decimal(amount) for currency, amount in cash.items()}
    for again in (text.encode("cp950"), text.replace("\n", "\r\n").encode("utf-16")):
        assert not drafted(again, ledger).entries


def test_a_workbook_with_real_numbers_and_dates_is_the_same_statement():
    header, *rows = csv.reader(io.StringIO(PLAIN + "2025-03-03,0050,buy,1000,110.50,94\n"))
    ledger = imported(xlsx({"說明": [["僅供參考"]], "明細": [header, [MARCH_3, 50, "buy", 1000, 110.5, 94]]}))
    assert held(ledger) == {"0050.TW": 1000}
    assert not drafted(PLAIN + ",".join(rows[0]), ledger).entries


def test_identical_fills_both_count_and_an_overlap_adds_only_what_is_new():
    twice = imported(PLAIN + BOUGHT * 2)
    assert held(twice) == {"2330.TW": 2000}
    assert not drafted(PLAIN + BOUGHT, twice).entries
    assert held(imported(PLAIN + BOUGHT * 3 + "2025-03-04,2330,sell,500,615,120\n", twice)) == {
        "2330.TW": 2500
    }
    assert not drafted(PLAIN + "2025-03-03,2330,buy,2000,610,486\n", twice).entries  # as one order


@pytest.mark.parametrize(
    ("mine", "rows", "shares", "cash"),
    [
        ([told(fee=Decimal(243))], BOUGHT, 1000, -610_243),
        ([told()], BOUGHT, 1000, -610_243),  # with the usual fee
        ([told(day=date(2025, 3, 4))], BOUGHT, 1000, -610_243),
        ([told()], BOUGHT * 2, 2000, -1_220_486),
        ([told(2000)], BOUGHT.replace("610", "609") + BOUGHT.replace("610", "611"), 2000, -1_220_486),
        ([told(400), told(600, name="rest")], BOUGHT, 1000, -610_243),
        ([told(price=590, fee=Decimal(0))], BOUGHT, 2000, -1_200_243),  # another trade
        ([told(day=date(2025, 3, 2), fee=Decimal(0))], BOUGHT, 2000, -1_220_243),
    ],
)
def test_a_trade_that_he_told_is_not_booked_again_and_takes_the_brokers_figures(mine, rows, shares, cash):
    ledger = imported(PLAIN + rows, booked(EMPTY, *mine))
    assert (held(ledger), ledger.cash) == ({"2330.TW": shares}, {"TWD": cash})
    assert not drafted(PLAIN + rows, ledger).entries


def test_a_correction_keeps_the_stop_and_the_balance_that_he_gave_after_the_trade():
    stop = Stop(id="stop", day=MARCH_3, symbol="2330.TW", price=Decimal(580))
    balance = Balance(id="cash", day=MARCH_3, amount=Decimal(800_000))
    ledger = imported(PLAIN + BOUGHT, booked(EMPTY, told(), stop, balance))
    holding = ledger.holdings["2330.TW"]
    assert (holding.cost, holding.stop, ledger.cash["TWD"]) == (610_243, 580, 800_000)


def test_what_he_reversed_or_told_as_a_dividend_is_not_brought_back():
    ledger = imported(PLAIN + BOUGHT)
    undone = booked(ledger, Reversal(id="undo", day=TODAY, of="#1"))
    assert not (request := drafted(PLAIN + BOUGHT, undone)).entries and "沖銷" in request.remarks[0]
    paid = booked(ledger, Dividend(id="told", day=date(2025, 4, 12), symbol="2330.TW", amount=Decimal(4500)))
    assert not drafted("日期,代號,買賣別,股數,單價,金額\n2025/4/10,2330,配息,1000,4.5,4490", paid).entries


def test_holdings_and_the_trades_that_made_them_count_once_in_either_order():
    trades = PLAIN + "2025-03-03,0050,buy,1000,100,85\n2025-04-07,0050,buy,500,105,70\n"
    ledger = imported(trades, imported(files.HOLDINGS))
    assert held(ledger) == {"0050.TW": 1500, "6488.TWO": 50}
    assert (ledger.entries[0].day, ledger.entries[0].cost) == (date(2025, 3, 31), 100_085)
    request = drafted(files.HOLDINGS, imported(trades))
    assert [(type(each), each.symbol) for each in request.entries] == [(Opening, "6488.TWO")]
    assert "檔案裡是 1 張，帳本是 1 張 500 股" in request.remarks[0]


@pytest.mark.parametrize(
    ("text", "cost"),
    [
        ("symbol,shares,cost\n2330.TW,1000,580000", 580_000),
        ("symbol,shares,cost\n2330.TW,100,580", 58_000),
        ("名稱,庫存,均價,現價,市值\n台積電,2,580,600,1200000", 1_160_000),
        ("代號,張數,成本價\n2330,1.5,580", 870_000),
    ],
)
def test_a_holdings_cost_is_in_all(text, cost):
    assert imported(text).holdings["2330.TW"].cost == cost


def test_costs_that_have_no_column_are_taken_from_the_net_amount():
    rows = (
        "日期,代號,買賣,股數,價格,淨收付\n2025/3/3,2330,買,1000,600,-600239\n2025/3/4,2330,賣,1000,600,597961"
    )
    assert [(each.fee, each.tax) for each in imported(rows).entries] == [(239, 0), (239, 1800)]


def test_a_fee_is_all_that_he_paid_but_a_commission_is_not():
    ledger = imported(PLAIN + BOUGHT)
    assert drafted(PLAIN + "2025-03-04,2330,sell,1000,600,2040", ledger).entries[0].cash == 597_960
    request = drafted("日期\t代號\t買賣\t股數\t價格\t手續費\n2025/3/4\t2330\t賣\t1,000\t600\t240", ledger)
    assert request.entries[0].cash == 597_960 and "沒有交易稅" in request.remarks[0]


def test_a_holding_includes_earlier_dividends_and_what_was_exchanged_for_it():
    ledger = imported("symbol,shares,average cost\nNVDA,2.5,120")
    assert not drafted(files.SUB_BROKERAGE, ledger).entries


def test_a_tickets_fill_counts_once_whether_it_was_reported_or_not():
    size = {"shares": Decimal(1000), "price": Decimal(612), "session": MARCH_3}
    expires = datetime(2025, 3, 3, 5, 30, tzinfo=UTC)
    order = OrderTicket(
        id="t-1", strategy="s", symbol="2330.TW", currency="TWD", side="buy", expires_at=expires, **size
    )
    sent = Portfolio(live=Live(tickets={"t-1": Ticket(order, approval="a-1")}))
    for before in (sent, booked(sent, told(ticket="t-1"))):
        ledger = imported(PLAIN + BOUGHT, before)
        ticket = ledger.live.tickets["t-1"]
        assert (ticket.status, ticket.filled, ledger.cash["TWD"]) == ("filled", 1000, -610_243)


def test_his_answers_settle_what_the_file_leaves_open():
    text = "股名,買賣,數量,成交價\n神山,買,2,610"
    answers = {"day": MARCH_3, "codes": ("神山=2330",)}
    assert held(imported(text, unit="lots", **answers)) == {"2330.TW": 2000}
    assert held(imported(text, unit="shares", **answers)) == {"2330.TW": 2}


def test_without_the_exchanges_lists_a_code_is_flagged_and_a_name_is_asked():
    request = drafted(files.SINOPAC, listed={})
    assert [each.symbol for each in request.entries] == ["2327.TW", "00878.TW"]
    assert "沒有核對 2327.TW" in request.remarks[0]
    with pytest.raises(BadInput, match="連不上交易所的名單，查不到「台積電」"):
        drafted(files.CATHAY, listed={})


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("日期,代號,買賣,數量,價格\n2025/3/3,2330,買,2,610", "第 2 行.*數量 2 是「張」還是「股」"),
        ("代號,數量,成本價\n2330,2,610", "「張」還是「股」"),
        ("日期,代號,買賣,股數,價格,價金\n2025/3/3,2330,買,2,610,1220000", "寫的是 2 股.*像是 2 張"),
        ("日期,代號,買賣,股數,價格,價金\n2025/3/3,2330,買,1000,610,61000", "61,000 和.* 610,000 對不上"),
        (files.CATHAY.replace("617,893", "607,893"), "第 3 行.*對不上"),
        (PLAIN + BOUGHT + "2025-03-04,9999,buy,1000,10,20", "第 3 行.*查不到代號 9999"),
        (PLAIN + BOUGHT + "2025-03-04,6208,buy,1000,55,20", "日揚 6208.TWO、富邦台50 006208.TW"),
        ("日期,代號,名稱,買賣,股數,價格\n2025/3/3,2330,鴻海,買,1000,150", "「鴻海」是 鴻海 2317.TW"),
        (PLAIN + BOUGHT + "2025-03-04,2330,buy,-1000,610,20", "第 3 行.*數量是負的"),
        (PLAIN + BOUGHT + "2025-03-04,2330,buy,1000,-610,20", "第 3 行.*價格要大於 0"),
        (PLAIN + BOUGHT + "2025-03-04,2330,buy,一些,610,20", "第 3 行.*「一些」不是數字"),
        (PLAIN + BOUGHT + "2025-03-04,2330,buy,1,000,610,20", "第 3 行.*欄位數"),
        (PLAIN + BOUGHT + "2025-03-04,2330,buy,1000", "第 3 行.*截斷"),
        (PLAIN + BOUGHT + "2025-03-04,2330,,1000,610,20", "第 3 行.*買還是賣"),
        (PLAIN + BOUGHT + "2025-03-04,2330,現金增資,1000,610,20", "第 3 行.*現金增資"),
        (PLAIN + BOUGHT + "2025-13-45,2330,buy,1000,610,20", "第 3 行.*不是日期"),
        (PLAIN + BOUGHT + "2099-03-04,2330,buy,1000,610,20", "第 3 行.*還沒到"),
        (PLAIN + "03/04/2025,2330,buy,1000,610,20", "兩種讀法"),
        (PLAIN + BOUGHT + "2025-03-04,2330,sell,2000,610,20", "只有 1 張"),
        ("symbol,shares,cost\nAAPL,10,1500", "每股的還是全部的"),
        ("date,symbol,side,shares\n2025-03-03,2330,buy,1000", "少了這些欄位：成交價"),
        ("Date,Open,High,Low,Close\n2025-03-03,1,2,1,2", "找不到表頭"),
        ("代號,股數,成本價\n2330,1000,600\n,500,30", "第 3 行.*是哪一檔"),
        (files.SCHWAB.replace('"Sell"', '"Dividend Reinvestment"'), "第 3 行.*該怎麼記"),
        (PLAIN + BOUGHT + "2025-03-04,2330,sell,-1000,610,20", "第 3 行.*數量是負的"),
        (PLAIN + BOUGHT * 2001, "最多 2000 筆"),
        ("date;symbol;side;shares;price\n2025-03-03;2330;buy;2.000;610,5", "小數點"),
        (PLAIN, "沒有任何成交"),
        (b"", "讀不成表格"),
        (b"\x89PNG\r\n\x1a\n\x00\xff\xfe\x81", "讀不成表格"),
    ],
    ids=lambda value: "",
)
def test_a_file_with_a_doubt_books_nothing_and_says_where(text, problem):
    with pytest.raises(BadInput, match=problem):
        drafted(text)


def test_what_is_left_out_is_said():
    page = drafted(files.CATHAY.replace("總計有3筆", "總計有80筆"))
    assert "共有 80 筆" in page.remarks[0]
    assert "沒有讀" in drafted(files.INTERACTIVE_BROKERS).remarks[0]
    orders = (
        "日期,代號,買賣,股數,價格,狀態\n2025/3/3,2330,買,1000,610,完全成交\n2025/3/3,2330,買,1000,600,已取消"
    )
    assert len((request := drafted(orders)).entries) == 1 and "第 3 行" in request.remarks[0]


def test_a_long_statement_is_summed_by_security():
    request = drafted(PLAIN + BOUGHT * 20)
    assert confirmation.listing(request.entries, request.names, EMPTY, WORDS) == [
        "2025-03-03，共 20 筆：",
        "• 買進 台積電 2330.TW 20 張\n  20 筆，均價 610，共付 12,204,860",
    ]


def test_a_draft_is_stale_once_he_has_told_a_trade_that_it_may_hold():
    request = drafted(PLAIN + BOUGHT)
    assert is_overtaken(request, booked(EMPTY, told()))
    assert not is_overtaken(request, booked(EMPTY, Balance(id="cash", day=TODAY, amount=Decimal(1))))
    assert not is_overtaken(request, booked(EMPTY, *request.entries, told(day=TODAY)))


def test_columns_that_have_shifted_are_refused():
    header = "交易日期,,CD,股票名稱,股數,單價,手續費,交易稅,價,金,淨收付金額\n"
    assert held(imported(header + '114/03/03,,集買,鴻海,100,150,8,,15000,,"15,008(收)"')) == {"2317.TW": 100}
    with pytest.raises(BadInput, match="對不上"):
        drafted(header + '114/03/03,,集買,鴻海,100,150,8,15000,,,"15,008(收)"')
