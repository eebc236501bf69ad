"""What a model passes on of his words, and what code makes of it."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from kingclaw.errors import BadInput
from kingclaw.teams.quant.portfolio.ledger import book
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.statements import confirmation
from kingclaw.teams.quant.portfolio.statements.directory import Directory
from kingclaw.teams.quant.portfolio.statements.drafts import draft, known_symbols
from kingclaw.teams.quant.portfolio.statements.told import Hearing, Told, day_doubt, price_doubt
from kingclaw.teams.quant.portfolio.tickets.events import OrderTicket
from kingclaw.teams.quant.portfolio.tickets.state import Live, Ticket
from tests.support.statements import LISTED, WORDS

TODAY = date(2025, 6, 2)
EMPTY = Portfolio()
BUY = {"kind": "buy", "name": "台積電", "quantity": "兩張", "price": "610"}


def drafted(ledger=EMPTY, said="", **fields):
    directory = Directory(LISTED, known_symbols(ledger), WORDS)
    hearing = Hearing(said, directory, ledger, TODAY, WORDS)
    entries = hearing.entries(Told(**fields), f"told-{len(ledger.entries)}")
    return draft(entries, hearing.remarks, directory, ledger, TODAY, WORDS)


def after(ledger=EMPTY, **fields):
    return book(ledger, drafted(ledger, **fields).entries, TODAY, WORDS).portfolio


def test_the_confirmation_has_all_that_would_be_booked():
    request = drafted(said="我買了兩張台積電 610", **BUY)
    assert confirmation.listing(request.entries, request.names, EMPTY, WORDS) == [
        "• 買進 台積電 2330.TW 2 張 @ 610",
        "  2025-06-02，即 2,000 股",
        "  手續費 1,738，共付 1,221,738",
    ]


@pytest.mark.parametrize(
    ("said", "quantity", "shares"),
    [
        ("買了兩張台積電", "2張", 2000),
        ("買了兩張台積電", "2000股", 2000),
        ("買了兩張台積電", "2", 2000),
        ("買了一張半", "一張半", 1500),
        ("買了半張", "半張", 500),
        ("買 2 張又 300 股", "2張300股", 2300),
        ("三百股", "三百股", 300),
        ("台積電 1,500 610", "1,500", 1500),  # no order is of so many lots
        ("零股 20", "20股", 20),
        ("張", "2張", 2000),  # his answer to the question
        ("", "２ 張", 2000),  # from a screenshot
    ],
)
def test_code_turns_lots_into_shares(said, quantity, shares):
    assert after(said=said, **BUY | {"quantity": quantity}).shares("2330.TW") == shares


@pytest.mark.parametrize(
    ("said", "fields", "question"),
    [
        ("台積電買了 2，610", {"quantity": "2"}, "2 是 2 張（2,000 股），還是 2 股"),
        ("台積電買了 2，610", {"quantity": "2張"}, "還是 2 股"),
        ("台積電買了 2，610", {"quantity": "2000股"}, "還是 2 股"),
        ("台積電的股票買了 2", {"quantity": "2股"}, "還是 2 股"),
        ("買了兩張台積電", {"quantity": "2股"}, "還是 2 股"),
        ("", {"quantity": "-2張"}, "股數要大於 0"),
        ("", {"quantity": "0張"}, "股數要大於 0"),
        ("", {"quantity": "1.5股"}, "整數"),
        ("", {"quantity": "幾張"}, "不確定"),
        ("", {"price": ""}, "價格是多少"),
        ("", {"price": "-610"}, "不能是負的"),
        ("", {"price": "六百一"}, "不確定"),
        ("", {"symbol": "2317.TW"}, "「台積電」是 台積電 2330.TW，代號卻是 鴻海 2317.TW"),
        ("", {"symbol": "TSM"}, "代號卻是 TSM"),
        ("", {"name": "長榮", "symbol": "2618"}, "代號卻是 長榮航"),
        ("", {"name": "", "symbol": "9999.TW"}, "查不到代號 9999"),
        ("", {"name": "台積"}, "是哪一檔？台積電 2330.TW"),
        ("", {"name": "蘋果", "symbol": "AAPL"}, "只有台股用「張」"),
        ("", {"kind": "sell"}, "只有 0 股"),
        ("", {"day": date(2025, 6, 3)}, "還沒到"),
        ("", {"ticket": "t-none"}, "委託單 t-none"),
        ("", {"kind": "undo"}, "找不到要更正的"),
    ],
)
def test_what_is_in_doubt_is_asked(said, fields, question):
    with pytest.raises(BadInput, match=question):
        drafted(said=said, **BUY | fields)


def test_the_exchanges_list_says_which_market_and_a_nickname_is_flagged():
    assert drafted(**BUY | {"name": "環球晶", "symbol": "6488.TW"}).entries[0].symbol == "6488.TWO"
    assert (
        "「護國神山」記成 台積電 2330.TW"
        in drafted(**BUY | {"name": "護國神山", "symbol": "2330"}).remarks[0]
    )
    assert not any("記成" in each for each in drafted(**BUY | {"name": "台積", "symbol": "2330"}).remarks)


def test_cash_dividends_stops_splits_and_holdings():
    ledger = after(kind="balance", amount="80萬")
    ledger = after(ledger, kind="holding", name="台積電", quantity="2張", price="500")
    ledger = after(ledger, kind="dividend", name="台積電", price="4.5")
    ledger = after(ledger, kind="dividend", name="台積電", amount="1,000元")
    ledger = after(ledger, kind="exchange", amount="32萬 TWD>1萬 USD")
    ledger = after(ledger, kind="deposit", amount="500 HKD")
    ledger = after(ledger, kind="stop", symbol="2330", price="480")
    ledger = after(ledger, kind="split", symbol="2330", quantity="1:4")
    holding = ledger.holdings["2330.TW"]
    assert (holding.shares, holding.cost, holding.stop) == (8000, 1_000_000, 120)
    assert ledger.cash == {"TWD": 490_000, "USD": 10_000, "HKD": 500}
    assert after(ledger, kind="stop", symbol="2330", price="0").holdings["2330.TW"].stop is None


def test_a_correction_changes_only_what_he_names():
    ledger = after(after(**BUY), kind="stop", name="台積電", price="580")
    request = drafted(ledger, kind="buy", corrects="last", price="601")
    lines = confirmation.listing(request.entries, request.names, ledger, WORDS)
    assert lines[0] == "• 沖銷 #1：2025-06-02 買進 台積電 2330.TW 2 張 @ 610" and lines[1].endswith(
        "2 張 @ 601"
    )
    holding = after(ledger, kind="buy", corrects="#1", price="601").holdings["2330.TW"]
    assert (holding.shares, holding.cost, holding.stop) == (2000, 1_203_712, 580)
    assert after(ledger, kind="undo").holdings["2330.TW"].stop is None


@pytest.mark.parametrize(
    ("price", "day", "is_far"),
    [
        ("610", TODAY, False),
        ("690", TODAY, True),
        ("450", date(2024, 1, 2), False),
        ("61", date(2024, 1, 2), True),
    ],
)
def test_a_price_far_from_the_last_is_flagged(price, day, is_far):
    [fill] = drafted(**BUY | {"price": price, "day": day}).entries
    assert bool(price_doubt(fill, Decimal(600), TODAY, WORDS)) == is_far


def test_a_tickets_fill_needs_only_its_price():
    terms = {"symbol": "2330.TW", "side": "buy", "shares": Decimal(2000), "price": Decimal(610)}
    life = {"session": TODAY, "expires_at": datetime(2025, 6, 2, 5, 30, tzinfo=UTC)}
    order = OrderTicket(id="t", strategy="s", currency="TWD", **terms, **life)
    placed = Portfolio(live=Live(tickets={"t": Ticket(order, approval="a")}))
    part = after(placed, said="成交一張 608", kind="buy", quantity="一張", price="608")
    for named in ({}, {"name": "台積電"}, {"ticket": "t"}):
        whole = after(part, kind="buy", price="609", **named)
        assert (whole.shares("2330.TW"), whole.live.tickets["t"].status) == (2000, "filled")
    assert after(whole, kind="buy", corrects="last", price="607").live.tickets["t"].average_price == 607.5
    for ledger, kind in ((whole, "buy"), (placed, "sell")):
        with pytest.raises(BadInput):
            drafted(ledger, kind=kind, price="609")


def test_he_is_shown_the_cash_that_is_left_and_that_a_stop_is_watched():
    funded = after(kind="balance", amount="200萬")
    assert confirmation.cash_after(drafted(funded, **BUY).entries, funded, WORDS) == ["記帳後現金 778,262"]
    stopped = after(after(funded, **BUY), kind="stop", name="台積電", price="580")
    assert "停損設在 580" in confirmation.outcome([stopped.entries[-1].id], {}, stopped, WORDS)[-1]


@pytest.mark.parametrize(
    ("back", "hour", "is_doubted"), [(0, 0, True), (0, 2, False), (1, 2, True), (3, 0, False)]
)
def test_a_trade_before_the_open_or_at_a_weekend_is_doubted(back, hour, is_doubted):
    [fill] = drafted(**BUY, day=TODAY - timedelta(back)).entries
    assert bool(day_doubt(fill, datetime(2025, 6, 2, hour, tzinfo=UTC), (), WORDS)) == is_doubted
