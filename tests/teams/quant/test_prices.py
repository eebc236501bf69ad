"""Checked prices as roles and the chairman get them: for any symbol, and never past what they may see."""

import json
import math
from datetime import date, timedelta

import pytest
from msgspec.structs import replace

from kingclaw.company.teams import discover
from kingclaw.lib.tables import read_tables
from kingclaw.lib.web.throttle import Throttle
from kingclaw.local.rehearsal.server import rehearsal_model
from kingclaw.teams.quant import series_notes
from kingclaw.teams.quant.files import inspect
from kingclaw.teams.quant.market.holdout import holdout_start
from kingclaw.teams.quant.market.prices import read_prices
from proto.plan import ATTACHED
from tests.support.markets import Hurried, daily_csv
from tests.support.model import HOLD, call, say, submit, usual
from tests.support.office import PRICES

pytestmark = pytest.mark.slow

END = date(2024, 6, 14)
AS_OF = {"as_of": str(END)}
DAYS = [day for back in range(419, -1, -1) if (day := END - timedelta(back)).weekday() < 5]
DIVIDEND, SPLIT = DAYS[100], DAYS[200]
STRUCTURE, FINANCE = "market_structure_researcher", "finance_researcher"
HEADER = "Date,Open,High,Low,Close,Volume"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(Throttle, "wait_turn", Hurried().wait_turn)


def wave(n):
    return 400 + 2 * round(20 * math.sin(n / 6))


def traded(day):
    """A wave, less a dividend of a twentieth, and then split into four."""
    return round(wave(DAYS.index(day)) * (1 if day < DIVIDEND else 0.95) * (1 if day < SPLIT else 0.25), 2)


def csv_of(close, days=DAYS):
    rows = (f"{day},{close(day)},{close(day) * 1.01},{close(day) * 0.99},{close(day)},1000" for day in days)
    return "\n".join([HEADER, *rows]).encode()


def list_on_the_exchange(sources, symbol):
    sources.set_bars(symbol, csv_of(traded))
    for day, kind, factor in [(DIVIDEND, "dividend", 0.95), (SPLIT, "split", 0.25)]:
        close = traded(DAYS[DAYS.index(day) - 1])
        sources.list_action(symbol, day, kind, close, close * factor)


def results(model, role):
    """Of the task in which it called most tools."""
    return max((request.results for request in model.by(role)), key=len)


async def test_a_fetched_split_and_dividend_are_in_no_return_and_levels_are_as_traded(office, model, sources):
    list_on_the_exchange(sources, "2330.TW")
    around = call("price_bars", count=2, until=str(SPLIT))
    model.script(STRUCTURE, call("price_levels"), around, usual)
    query = f"SELECT close, adj_close FROM prices WHERE time = '{DAYS[0]}'"
    model.script("data_analyst", call("sql_query", query=query), usual)
    flow = await office.wait(await office.client.run("quant", params={"symbol": "2330.TW", **AS_OF}))

    stats, tested = flow.packet.sections["prices"], flow.packet.sections["backtest"]["figures"]
    actions = [(c["day"], c["kind"]) for c in stats["checks"] if c.get("handling") == "adjusted"]
    assert actions == [(str(DIVIDEND), "dividend"), (str(SPLIT), "split")]
    assert (stats["symbol"], stats["adjusted"], stats["bars"]) == ("2330.TW", "dividends_and_splits", 300)
    assert stats["high_52_weeks"] == pytest.approx(440 * 1.01 / 4)
    year_ago = DAYS.index(max(day for day in DAYS if day <= END - timedelta(365)))
    assert stats["returns"]["1_year"] == pytest.approx(wave(299) / wave(year_ago) - 1, abs=1e-3)
    costs = 1.001425 * 1.0005
    held = wave(tested["bars"] - 1) / wave(1) / costs - 1
    assert tested["buy_and_hold"]["total_return"] == pytest.approx(held, abs=1e-3)
    assert series_notes.warnings(stats, office.company.words) == []
    [listed] = series_notes.details(stats, office.company.words)
    assert any(line.startswith(f"{SPLIT}：分割") for line in listed.items)

    levels, bars = results(model, STRUCTURE)
    for swing in levels["swings"]:
        day = date.fromisoformat(swing["time"])
        price = traded(day) * (1.01 if swing["kind"] == "high" else 0.99)
        assert swing["price"] == pytest.approx(price / 4 if day < SPLIT else price, abs=0.01)
    assert "split" in [check["kind"] for check in levels["checks"]]
    assert [row[4] for row in bars["rows"]] == [traded(DAYS[199]), traded(SPLIT)]
    assert results(model, "data_analyst")[0]["rows"] == [[400, pytest.approx(95, abs=0.01)]]

    sources.fail("yahoo")
    again = await office.wait(await office.client.run("quant", params=flow.params, files=flow.files))
    assert again.packet.sections["prices"] == stats


async def test_a_false_crash_in_a_file_that_the_release_fetched_is_cut_and_he_is_told(office, model):
    rows = [f"{day},{c},{c},{c},{c},{c},1000" for day in DAYS for c in [58.7 if day < DIVIDEND else 14.64]]
    content = "\n".join(["Date,Open,High,Low,Close,Adj Close,Volume", *rows]).encode()
    file = await office.client.upload("Yuanta Taiwan 50", content)
    files = {"data": replace(file, source="Yahoo Finance", adjusted="dividends_and_splits")}
    flow = await office.wait(await office.client.run("quant", params={"symbol": "0050.TW"}, files=files))

    stats, tested = flow.packet.sections["prices"], flow.packet.sections["backtest"]["figures"]
    assert (stats["first"], stats["adjusted"]) == (str(DIVIDEND), "unconfirmed")
    assert tested["buy_and_hold"]["max_drawdown"] < 0.01
    assert series_notes.warnings(stats, office.company.words) == [
        f"{DIVIDEND} 的 -75.1% 查不到原因，這天以前的價格不採用。"
    ]


async def test_any_task_gets_any_symbol_fetched_once_and_kept_out_of_its_files(office, model, sources):
    sources.set_bars("AAPL", daily_csv(END + timedelta(7)))
    asks = [call(tool, symbol="nasdaq:aapl") for tool in ("price_stats", "price_levels", "price_structure")]

    def again(_):
        sources.fail("yahoo")
        return call("price_bars", count=1, symbol="AAPL")

    model.script(STRUCTURE, *asks, again, call("price_stats"), call("price_stats", symbol="2330"), usual)
    flow = await office.spawn(STRUCTURE, params=AS_OF)

    *found, bars, own, vague = results(model, STRUCTURE)
    assert [(each["symbol"], each["last"]) for each in found] == [("AAPL", str(END))] * 3
    assert (bars["symbol"], bars["rows"][0][0]) == ("AAPL", str(END))
    assert "takes a `symbol`" in own["error"] and "2330.TW" in vague["error"]
    assert (len(await office.bodies("task.file_kept")), flow.files) == (1, {})
    assert "price" not in model.requests[0].brief.partition("# Situation")[2].partition("\n# ")[0]


@pytest.fixture
def watching(idle_office, sources):
    idle_office.configure('profile.watchlist = ["2330.TW", "BTC-USDT", "GONE"]')
    list_on_the_exchange(sources, "2330.TW")
    sources.set_bars("^TWII", daily_csv(END))
    sources.set_bars("BTC-USDT", daily_csv(END + timedelta(7), weekends=True))
    return idle_office


async def test_one_call_gives_the_watchlist_and_the_index_though_a_symbol_fails(watching, model):
    await watching.start()
    model.script(FINANCE, call("price_watchlist"), call("price_watchlist", symbols=["BTC", "^twii"]), usual)
    await watching.spawn(FINANCE, params={"as_of": str(SPLIT)})

    listed, chosen = results(model, FINANCE)
    assert [(row["symbol"], row["last"]) for row in listed["prices"]] == [
        (symbol, str(SPLIT)) for symbol in ("2330.TW", "BTC-USDT", "^TWII")
    ]
    share = listed["prices"][0]
    assert (share["last_close"], share["checks"][0]["kind"]) == (traded(SPLIT), "split")
    assert share["returns"]["1_bar"] == pytest.approx(wave(200) / wave(199) - 1, abs=1e-3)
    assert [each["symbol"] for each in [*listed["missing"], *chosen["missing"]]] == ["GONE", "BTC"]
    assert [row["symbol"] for row in chosen["prices"]] == ["^TWII"]


async def test_the_ceo_can_look_up_a_close(office, model, sources):
    sources.set_bars("BTC-USDT", daily_csv(office.company.today + timedelta(1), weekends=True))
    model.script("ceo", call("price_watchlist", symbols=["BTCUSDT"]), say("Done."))
    await office.client.send("ceo", "What did bitcoin close at?")
    assert [row["symbol"] for row in results(model, "ceo")[0]["prices"]] == ["BTC-USDT"]


@pytest.fixture
async def rehearsing(environ):
    async with rehearsal_model(discover()) as environ["OPENAI_BASE_URL"]:
        yield


async def test_a_rehearsed_briefing_covers_the_watchlist(rehearsing, watching):
    await watching.start()
    briefing = (await watching.spawn(FINANCE, params=AS_OF)).result.content
    assert [item["fact"].split()[0] for item in briefing["items"][:3]] == ["2330.TW", "BTC-USDT", "^TWII"]
    assert "價格：缺少 GONE" in briefing["gaps"]


async def test_a_generated_flow_gets_no_real_prices(office, model, sources):
    files = {"data": replace((await office.prices())["data"], generated=True)}
    model.script(FINANCE, call("price_stats", symbol="2330.TW"), usual)
    await office.spawn(FINANCE, params={"symbol": "SAMPLE"}, files=files)
    assert "generated sample" in results(model, FINANCE)[0]["error"]
    assert ("price_watchlist" in model.requests[0].tools, sources.requests) == (False, [])


async def test_whoever_can_backtest_learns_nothing_held_out_of_any_symbol_by_any_tool(office, model, sources):
    own = read_prices(PRICES, "own")
    start, days = holdout_start(own), [bar.day for bar in own.bars]
    held_out = [day for day in days if day >= start]
    peer = csv_of(lambda day: 200 if day < held_out[2] else 50, days)
    sources.set_bars("2317.TW", peer)
    sources.list_action("2317.TW", held_out[2], "split", 200, 50)
    sources.set_bars("2454.TW", peer)  # unexplained, so that the whole series would be cut there
    sources.set_bars("LATE", csv_of(lambda _: 77, held_out[3:]))
    sources.set_bars("HALT", csv_of(lambda _: 77, days[: -len(held_out) // 2]))
    asks = [call("price_stats", symbol=s) for s in (None, "TWSE:2330", "2317.TW", "2454.TW", "LATE", "HALT")]
    model.script(
        "data_analyst",
        *asks,
        call("price_bars", count=1, until="2099-01-01", symbol="2317.TW"),
        call("sql_query", query="SELECT max(time) FROM peer UNION ALL SELECT max(time) FROM prices"),
        call("read_file", name="pasted.md"),
        call("read_file", name="notes.md"),
        usual,
    )
    model.script("bullish_researcher", call("price_stats", symbol="2317.TW"), usual)
    attached = {"peer.csv": peer, "pasted.md": peer.replace(b",", b" | "), "notes.md": b"No leverage."}
    files = await office.prices()
    for number, (name, content) in enumerate(attached.items(), 1):
        files[f"{ATTACHED}{number}"] = await office.client.upload(name, content)
    params = {"symbol": "2330.TW", "as_of": str(days[-1])}
    flow = await office.wait(await office.client.run("quant", params=params, files=files))

    seen, last = results(model, "data_analyst"), str(days[-len(held_out) - 1])
    *stats, late, halted, bars, sql, pasted, notes = seen
    assert [each["last"] for each in stats] == [last] * 4
    assert [(each["high_52_weeks"], each["checks"]) for each in stats[2:]] == [(202, [])] * 2
    for refused in (late, halted, pasted):
        assert "held-out" in refused["error"]
    assert (bars["rows"][0][0], sql["rows"], notes["text"]) == (last, [[last], [last]], "No leverage.")
    assert results(model, "bullish_researcher")[0]["last_close"] == 50

    model.script("quant_engineer", call("price_bars", count=1), say("That."))
    await office.client.send("quant_engineer", "And the last bar?", flow=flow.id)
    seen += model.by("quant_engineer")[-1].results
    assert seen[-1]["rows"][0][0] == last
    assert [day for day in held_out if str(day) in json.dumps(seen)] == []


async def test_whoever_can_backtest_reads_no_attached_table_whole_but_does_read_notes(office, model):
    files = await office.prices()
    files[f"{ATTACHED}1"] = await office.client.upload("peer.csv", b"Day,Close\n20200828,77")
    files[f"{ATTACHED}2"] = await office.client.upload("notes.txt", b"No leverage.")
    asks = call("read_file", name="peer.csv"), call("read_file", name="notes.txt")
    for role in ("quant_engineer", "bullish_researcher"):
        model.script(role, *asks, *[call("backtest", code=HOLD)] * (role == "quant_engineer"), usual)
    await office.wait(await office.client.run("quant", params={"symbol": "2330.TW"}, files=files))
    table, notes, *_ = results(model, "quant_engineer")
    assert "held-out" in table["error"] and notes["text"] == "No leverage."
    assert "77" in results(model, "bullish_researcher")[0]["text"]


async def test_a_split_in_the_held_out_part_leaves_no_trace_in_a_backtest(office, model, sources):
    sources.set_bars("2330.TW", csv_of(lambda day: 200 if day < DAYS[-5] else 50))
    sources.list_action("2330.TW", DAYS[-5], "split", 200, 50)
    tell = "def on_bar(bar):\n    raise ValueError(str(bar['close']) + ' for ' + str(bar['volume']))\n"
    model.script("quant_engineer", call("backtest", code=tell), call("backtest", code=HOLD), submit(run=2))
    await office.wait(await office.client.run("quant", params={"symbol": "2330.TW", **AS_OF}))
    assert "200.0 for 1000.0" in results(model, "quant_engineer")[0]["error"]


def test_warnings_are_two_lines_at_most_and_a_released_result_has_none(idle_office):
    words = idle_office.company.words
    assert (series_notes.warnings({}, words), series_notes.details({}, words)) == ([], [])
    step = {"kind": "beyond_limit", "warns": True}
    checks = [
        step | {"day": "2020-01-02", "handling": "cut", "close_to_close_change": -0.75},
        step | {"day": "2021-01-04", "handling": "kept", "close_to_close_change": -0.2},
        step | {"day": "2022-01-03", "handling": "kept", "close_to_close_change": 0.12},
        {"day": "2024-06-14", "kind": "bar_missing", "values": {"last": "2024-06-13"}, "warns": True},
    ]
    cut, kept = series_notes.warnings({"checks": checks}, words)
    assert "2020-01-02" in cut and "-20.0% 與另外 1 處" in kept and kept.endswith("其餘見價格檢查。")
    [listed] = series_notes.details({"checks": checks, "checks_left_out": 3}, words)
    assert len(listed.items) == 5 and "2024-06-13" in listed.items[3]


@pytest.mark.parametrize("has_column", [True, False])
async def test_the_commands_name_the_day_on_which_200_becomes_50(kingclaw, has_column):
    rows = [f"{day},{c},{c},{c},{c},1000" for day in DAYS[:20] for c in [200 if day < DAYS[10] else 50]]
    lines = [f"{HEADER},Adj Close", *(f"{row},50" for row in rows)] if has_column else [HEADER, *rows]
    (kingclaw.folder / "split.csv").write_text("\n".join(lines))
    (kingclaw.folder / "hold.py").write_text(HOLD)
    day, backtest = str(DAYS[10]), ("backtest", "hold.py", "--data", "split.csv")

    inspected, plain = await kingclaw.json("data", "inspect", "split.csv"), await kingclaw.json(*backtest)
    for value in (inspected, plain):
        assert [(each["time"], each["ratio"]) for each in value["breaks"]] == [(day, 0.25)]
    assert f"{day} (-75.0%)" in await kingclaw.text("data", "inspect", "split.csv", "--symbol", "2330.TW")
    assert (plain["total_return"], plain["adjusted"]) == (-0.75, "as_written")
    shown = await kingclaw(*backtest)
    assert day in shown.err and "使用的價格：檔案裡原樣" in shown.out

    adjusted = await kingclaw.json(*backtest, "--adjusted")
    expected = (0, "dividends_and_splits") if has_column else (-0.75, "unknown")
    assert (adjusted["total_return"], adjusted["adjusted"]) == expected
    known = await kingclaw.json(
        *backtest, "--adjusted", "--symbol", "2330.TW", "--fee", "0", "--slippage", "0"
    )
    assert (known["total_return"], known["bars"]) == (0, 20 if has_column else 10)


async def test_the_command_fills_on_the_first_day_that_could_trade(kingclaw):
    bars = ["100,101,99,100,9", "110,110,110,110,9", "110,110,110,110,0", "115,121,114,120,9"]
    rows = [f"{day},{bar}" for day, bar in zip(DAYS, bars, strict=False)]
    (kingclaw.folder / "locked.csv").write_text("\n".join([HEADER, *rows]))
    (kingclaw.folder / "hold.py").write_text(HOLD)
    options = "--symbol", "2330.TW", "--fee", "0", "--slippage", "0"
    figures = await kingclaw.json("backtest", "hold.py", "--data", "locked.csv", *options)
    assert figures["total_return"] == pytest.approx(120 / 115 - 1)


def test_a_file_that_names_its_ticker_is_judged_by_that_limit():
    rows = [f"{day},{c},{c},{c},{c},9" for day in DAYS[:12] for c in [200.3 if day < DAYS[10] else 170.3]]
    content = "\n".join(["Price,Close,High,Low,Open,Volume", "Ticker" + ",2330.TW" * 5, "Date,,,,,", *rows])
    tables = read_tables(content.encode())
    assert [each["time"] for each in inspect(tables).value["breaks"]] == [str(DAYS[10])]
    assert inspect(tables, symbol="AAPL").value["breaks"] == []
