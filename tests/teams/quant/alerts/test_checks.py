import asyncio
from collections import Counter
from datetime import timedelta
from decimal import Decimal

import psycopg
import pytest

from kingclaw.lib.web.throttle import Throttle
from kingclaw.teams.quant.portfolio.alerts.health import NEWS_QUIET, NO_QUOTE, QUOTES_QUIET
from kingclaw.teams.quant.portfolio.limits import Limits, LimitsSet
from kingclaw.teams.quant.portfolio.quotes import is_current, last_quotes, store_quotes
from tests.support.markets import Hurried
from tests.support.watching import DAY, Watching, cash, holding, moment

TSMC = "2330.TW"


@pytest.fixture
def turns(monkeypatch):
    hurried = Hurried()
    monkeypatch.setattr(Throttle, "wait_turn", hurried.wait_turn)
    return hurried.turns


@pytest.fixture
async def watch(idle_office, sources, turns):
    idle_office.write(
        "schedule.toml", "".join(f"jobs.{n}.enabled = false\n" for n in idle_office.company.jobs)
    )
    await idle_office.start("scheduler")
    async with idle_office.servers.connect("ceo") as link:
        yield Watching(idle_office, link.log, sources)


async def test_a_day_of_thirty_alerts_calls_no_model_and_keeps_each_sources_rate(
    watch, sources, model, turns
):
    symbols = [f"{1101 + n}.{'TW' if n % 3 else 'TWO'}" for n in range(30)]
    for symbol in symbols:
        await watch.alert(symbol, below=95)
    await watch.book(cash(10**7), *(holding(symbol) for symbol in symbols))
    sources.set_facts(DAY)
    await watch.check(moment("13:40", -1), dict.fromkeys(symbols, 100))
    head, asked = await watch.log.head(), {}
    sources.requests.clear()
    for minute in (*range(0, 535, 30), *range(535, 820), *range(840, 1440, 30)):
        now, before = moment("00:00") + timedelta(minutes=minute), len(sources.requests)
        prices = dict.fromkeys(symbols, 100) | dict.fromkeys(symbols[:3], 94 if minute % 100 == 0 else 99)
        await watch.check(now, prices if 540 <= minute <= 810 else None)
        if minute % 30 == 0:
            await watch.check(now + timedelta(seconds=20))
            await watch.news(now)
        asked[minute] = Counter(request.source for request in sources.requests[before:])

    assert [minute for minute in asked if asked[minute]["mis"]] == [*range(540, 810), 815]
    assert max(each["mis"] for each in asked.values()) == 1 and not sources.to("yahoo")
    # TWSE bans for more than three requests in five seconds.
    assert len(turns) >= len(sources.requests) and min(gap for _, gap in turns) >= 2
    assert len(await watch.told()) == 3 and not model.requests and not await watch.problems()
    logged = [event for event in await watch.office.events() if event.position > head]
    assert not any(event.flow for event in logged)
    assert len(logged) <= 10 and sum(len(event.data) for event in logged) < 3000
    quotes = await last_quotes(watch.log, [*symbols, "0050.TW"])
    assert sum(is_current(quote, moment("23:59")) for quote in quotes.values()) == 31


async def test_nothing_is_asked_or_logged_with_nothing_to_watch_or_on_a_holiday(watch, sources):
    head = await watch.log.head()
    await watch.check(moment("10:00"))
    await watch.news(moment("10:00"))
    assert not sources.requests and await watch.log.head() == head

    sources.holidays = {DAY + timedelta(1)}
    await watch.alert(TSMC, below=950)
    await watch.check(moment("13:40"), {TSMC: 1000})
    head, count = await watch.log.head(), len(sources.requests)
    for clock in ("09:00", "09:30", "11:00", "14:00"):
        await watch.check(moment(clock, 1))
    assert (await watch.log.head(), len(sources.requests)) == (head, count)


async def test_replicas_ask_once_and_tell_once_and_the_job_ends(watch, sources):
    job = await watch.alert(TSMC, above=1000)
    await watch.check(moment("09:00"), {TSMC: 1000})
    assert not await watch.told()
    await asyncio.gather(*(watch.check(moment("09:01"), {TSMC: 1005}) for _ in range(4)))
    await asyncio.gather(*(watch.check(moment("09:01:20")) for _ in range(4)))
    assert len(sources.to("mis")) == 2 and len(await watch.told()) == 1
    await watch.office.until("job.removed")
    assert (await watch.alert(TSMC, above=1000)).id != job.id


async def test_a_dip_between_two_looks_counts_but_not_one_before_the_alert(watch, sources):
    await watch.book(holding(TSMC))
    sources.set_quote(TSMC, 940, moment("09:10"))
    await watch.check(moment("10:00"), {TSMC: 960})
    watch.office.now = moment("10:00:30")
    await watch.alert(TSMC, below=950)
    await watch.check(moment("10:01"), {TSMC: 960})
    assert not await watch.told()
    sources.set_quote(TSMC, 935, moment("10:01:30"))
    await watch.check(moment("10:02"), {TSMC: 955})
    assert await watch.told() == [f"🔔 2330.TW 跌破 950\n最低到 935，現價 955（{DAY:%m/%d} 10:02）"]


async def test_an_alert_that_a_wrong_clock_dated_ahead_still_pings(watch):
    watch.office.now = moment("10:00", 30)
    await watch.alert(TSMC, below=950)
    await watch.check(moment("10:00"), {TSMC: 940})
    assert len(await watch.told()) == 1


async def test_a_stop_pings_once_until_he_sets_another(watch):
    await watch.book(holding(TSMC, 2300, stop=90))
    for clock, price in [("09:00", 91), ("09:01", 90), ("09:02", 95), ("09:03", 85)]:
        await watch.check(moment(clock), {TSMC: price})
    await watch.book(holding(TSMC, stop=90)[1:])
    await watch.check(moment("09:00", 1), {TSMC: 85})
    [told] = await watch.told()
    assert "碰到停損 90" in told and "2 張 300 股" in told
    await watch.book(holding(TSMC, stop=80)[1:])
    await watch.check(moment("09:01", 1), {TSMC: 79})
    assert len(await watch.told()) == 2


async def test_a_limit_pings_again_only_after_it_has_clearly_recovered(watch):
    await watch.book(cash(400_000), holding(TSMC))
    await watch.append(LimitsSet(Limits(max_position=Decimal("0.3"))))
    counts = []
    for minute, price in enumerate([100, 130, 128, 130, 110, 130]):
        await watch.check(moment(f"09:0{minute}"), {TSMC: price})
        counts.append(len(await watch.told()))
    assert counts == [0, 1, 1, 1, 1, 2]


@pytest.mark.parametrize("fault", ["down", "frozen"])
async def test_a_quiet_source_is_reported_once_and_yahoo_stands_in(watch, sources, fault):
    await watch.book(holding(TSMC, stop=90))
    await watch.check(moment("10:00"), {TSMC: 100})
    sources.frozen = dict(sources.quotes)
    sources.fail("mis", "down" if fault == "down" else None)
    await watch.check(moment("10:01"), {TSMC: 100})
    assert not await watch.problems()
    for minute in (11, 16, 17, 30):
        await watch.check(moment(f"10:{minute}"), {TSMC: 89})
    assert await watch.problems() == [(QUOTES_QUIET, "TWSE MIS")] and len(await watch.told()) == 1
    sources.frozen = None
    sources.fail("mis", None)
    await watch.check(moment("10:31"), {TSMC: 89})
    types = [event.type for event in await watch.office.events() if event.type.startswith("problem")]
    assert types == ["problem.opened", "problem.closed"]


async def test_a_typhoon_day_is_no_outage_but_a_feed_that_never_opens_is(watch, sources):
    await watch.alert(TSMC, below=950)
    sources.set_quote(TSMC, 1000, moment("13:30", -1))
    sources.set_quote("0050.TW", 50, moment("13:30", -1))
    for clock in ("08:00", "09:00", "09:11", "09:12", "09:20", "09:21", "11:00", "13:40", "20:00"):
        await watch.check(moment(clock))
    assert not await watch.office.events("problem.opened")
    sources.frozen = dict(sources.quotes)
    for clock in ("09:20", "09:21", "09:26"):
        await watch.check(moment(clock, 1), {TSMC: 1000})
    assert await watch.problems() == [(QUOTES_QUIET, "TWSE MIS")]


async def test_a_symbol_without_a_quote_is_reported_and_not_asked_for_all_night(watch, sources):
    await watch.alert("6488.TW", below=300)
    await watch.check(moment("15:00"), {"6488.TWO": 400})
    await watch.check(moment("22:00"))
    assert await watch.problems() == [(NO_QUOTE, "6488.TW")] and len(sources.to("mis")) == 1


async def test_news_of_a_holding_comes_once_and_a_failing_list_is_reported(watch, sources):
    await watch.book(holding(TSMC))
    facts = sources.set_facts(DAY)
    facts.announcements = [("2330", DAY, "董事會決議"), ("2881", DAY, "別家的事")]
    facts.ex_dates = [("2330", DAY + timedelta(3), "息", "4.5"), ("2330", DAY + timedelta(90), "息", "5")]
    for clock in ("08:00", "08:05", "19:00"):
        await watch.news(moment(clock))
    assert await watch.told() == [
        "📣 持股消息\n"
        f"2330.TW {DAY + timedelta(3):%m/%d} 除息，每股現金 4.5 元\n"
        f"2330.TW {DAY:%m/%d} 重大訊息：董事會決議\n"
        "2330.TW 2 月營收 2,000 億，比上月 -20.0%，比去年同月 +25.0%"
    ]
    await watch.log.database.query("DELETE FROM outside_cache")
    sources.break_host("mopsov.twse.com.tw")
    for clock in ("08:00", "09:00"):
        await watch.news(moment(clock, 1))
    assert await watch.problems() == [(NEWS_QUIET, "TWSE 月營收")]
    sources.break_host("mopsov.twse.com.tw", None)
    await watch.news(moment("10:00", 1))
    assert not await watch.problems() and len(await watch.told()) == 1


async def test_no_roles_login_can_write_a_quote(watch):
    await watch.book(holding(TSMC))
    await watch.check(moment("10:00"), {TSMC: 100})
    async with watch.office.servers.connect("agents") as link:
        quotes = await last_quotes(link.log, [TSMC])
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            await store_quotes(link.log, quotes)


async def test_a_bare_code_is_watched_on_its_board_and_one_on_neither_is_reported(watch):
    await watch.alert("6488", below=300)
    await watch.alert("9999", below=300)
    for clock, price in [("09:00", 400), ("09:01", 400), ("09:02", 299)]:
        await watch.check(moment(clock), {"6488.TWO": price})
    [told] = await watch.told()
    assert "6488.TWO 跌破 300" in told and await watch.problems() == [(NO_QUOTE, "9999.TW")]
