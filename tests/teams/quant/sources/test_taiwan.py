from datetime import UTC, date, datetime, timedelta

import pytest
from msgspec.structs import astuple

from kingclaw.lib.web import inquiry as inquiries
from kingclaw.teams.quant.sources.overnight import closes
from kingclaw.teams.quant.sources.taiwan import survey
from tests.support.markets import daily_csv

pytestmark = pytest.mark.slow

DAY = date(2024, 6, 14)
TWSE, TPEX, MOPS = "www.twse.com.tw", "www.tpex.org.tw", "mopsov.twse.com.tw"
YI, LOTS = "TWD 100 million", "lots of 1,000 shares"


@pytest.fixture(autouse=True)
def filled(sources):
    sources.fill(DAY)


async def test_a_listed_stock_and_both_markets(inquire, throttle):
    found = await survey(inquire(), "2330.TW", 1)
    assert (found.name, found.missing) == ("台積電", [])
    assert [*map(astuple, found.net_buying)] == [
        ("2330.TW", "TWSE", DAY, LOTS, 14_000, -200.5, 30, 13_829.5),
        ("TWSE", "TWSE", DAY, YI, 14, 5, -2, 17),
        ("TPEx", "TPEx", DAY, YI, 14, -1, 3, 16),
    ]
    assert [*map(astuple, found.margin)] == [
        ("2330.TW", "TWSE", DAY, LOTS, 28_600, -400, 15, 4),
        ("TWSE", "TWSE", DAY, YI, 3012.5, 12.5, 205_000, 5000),
        ("TPEx", "TPEx", DAY, YI, 995, -5, 39_100, -900),
    ]
    assert [*map(astuple, found.revenue)] == [
        ("2330.TW", "MOPS", DAY, "2024-05", 1, 2000, YI, -0.2, 0.25, 0.5),
        ("TWSE", "MOPS", DAY, "2024-05", 2, 2010, YI, -0.1992, 0.25, 0.5),
        ("TPEx", "MOPS", DAY, "2024-05", 1, 50, YI, 0.25, -0.2, -0.2),
    ]
    assert sorted(throttle.turns) == [(MOPS, 2)] * 2 + [(TPEX, 2)] * 2 + [(TWSE, 2)] * 3


async def test_an_over_the_counter_stock(inquire):
    found = await survey(inquire(), "6488.TWO", 1)
    assert astuple(found.net_buying[0]) == ("6488.TWO", "TPEx", DAY, LOTS, 14_000, 40, -3, 14_037)
    assert astuple(found.margin[0]) == ("6488.TWO", "TPEx", DAY, LOTS, 9180, 180, 115, 15)
    assert (found.name, found.revenue[0].of, found.missing) == ("環球晶", "6488.TWO", [])


@pytest.mark.parametrize(
    ("as_of", "days", "month"),
    [
        (date(2024, 6, 11), ["06-11", "06-07"], "2024-04"),  # May's revenue may not have been filed
        (date(2024, 2, 14), ["02-05", "02-02"], "2023-12"),
        (date(2024, 5, 15), ["05-15", "05-14"], "2024-04"),
    ],
)
async def test_a_past_date_gets_what_was_public_then_across_holidays(sources, inquire, as_of, days, month):
    sources.holidays = {date(2024, 6, 10), *(date(2024, 2, 6) + timedelta(n) for n in range(9))}
    found = await survey(inquire(as_of), "2330.TW", 2)
    assert [f"{row.date:%m-%d}" for row in found.net_buying] == days * 3
    assert [f"{row.date:%m-%d}" for row in found.margin] == days[:1] * 3
    assert {(row.month, row.date <= as_of) for row in found.revenue} == {(month, True)}


async def test_listed_holidays_are_not_asked_for_one_by_one(sources, inquire):
    sources.holidays = {date(2024, 2, 6) + timedelta(n) for n in range(9)}
    await survey(inquire(date(2024, 2, 14)), None, 1)
    asked = [request.query["dayDate"] for request in sources.to(TWSE) if "dayDate" in request.query]
    assert asked == ["20240214", "20240205"]


async def test_a_report_that_is_not_out_yet_gives_the_one_before(sources, inquire):
    sources.set_taiwan(date(2024, 5, 31))
    found = await survey(inquire(now=datetime(2024, 6, 3, 6, 30, tzinfo=UTC)), "2330.TW", 1)
    assert {row.date for row in found.net_buying + found.margin} == {date(2024, 5, 31)}
    assert ({row.month for row in found.revenue}, found.missing) == ({"2024-04"}, [])


@pytest.mark.parametrize("fault", ["banned", "down"])
async def test_an_exchange_that_is_down_is_asked_once_and_named(sources, inquire, fault):
    sources.break_host(TWSE, fault)
    found = await survey(inquire(), "2330.TW", 3)
    assert [each.source for each in found.missing] == ["TWSE"] * 3
    assert len(sources.to(TWSE)) == 1
    assert ({row.of for row in found.net_buying + found.margin}, len(found.revenue)) == ({"TPEx"}, 3)


def swap_columns(body):
    if "三大法人買賣超股數" in (fields := body.get("fields", [])):
        fields[9], fields[10] = fields[10], fields[9]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda body: body.update(date="20240617"), "another day"),
        (lambda body: body.update(date="20240101"), "no holiday explains"),
        (lambda body: body.update(stat="查詢日期大於今日，請重新查詢!"), "refused the request"),
        (lambda body: body.update(fields=["代號"], tables=[]), "lacks the column"),
        (swap_columns, "do not add up"),
    ],
)
async def test_a_reply_that_is_not_what_was_asked_gives_no_figures(sources, inquire, change, cause):
    sources.edit[TWSE] = change
    found = await survey(inquire(), "2330.TW", 1)
    assert cause in found.missing[0].why
    assert "2330.TW" not in {row.of for row in found.net_buying}


async def test_a_stock_on_the_other_exchange_is_missing_and_not_zero(sources, inquire):
    found = await survey(inquire(), "6488.TW", 1)
    assert sorted(each.why.split(":")[0] for each in found.missing) == [
        f"no {what} of 6488" for what in ("margin balances", "monthly revenue", "net buying")
    ]
    assert {row.of for row in found.net_buying + found.margin + found.revenue} == {"TWSE", "TPEx"}


async def test_the_deadline_gives_a_result_that_names_what_was_late(inquire, monkeypatch):
    monkeypatch.setattr(inquiries, "DEADLINE_SECONDS", 0)
    found = await survey(inquire(), None, 1)
    assert {each.source for each in found.missing if "did not finish" in each.why} == {"TWSE", "TPEx", "MOPS"}


async def test_the_us_session_of_the_as_of_date_has_not_closed_by_midnight_in_taipei(sources, inquire):
    sources.set_bars("TSM", daily_csv(date(2024, 1, 5)))
    found = await closes(inquiry := inquire(date(2024, 6, 12)))
    assert [(row.symbol, row.date) for row in found] == [
        (symbol, date(2024, 6, 11)) for symbol in ("^GSPC", "^IXIC", "^DJI", "^SOX")
    ]
    assert astuple(found[0])[-3:] == (3249, round(3249 / 3247.75 - 1, 4), round(3249 / 3247.25 - 1, 4))
    [lack] = inquiry.missing
    assert "TSMC ADR" in lack.why and "stale" in lack.why


async def test_yahoo_is_asked_for_one_symbol_only_when_it_is_down(sources, inquire):
    sources.fail("yahoo", "rate_limit")
    assert await closes(inquiry := inquire()) == []
    assert ([each.source for each in inquiry.missing], len(sources.requests)) == (["Yahoo Finance"], 3)
