"""The readers on real replies, where they are beside the checkout. Their README says which are excerpts."""

import csv
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest
from msgspec.structs import astuple

from kingclaw.lib.web.archive import Item
from kingclaw.teams.quant.sources import exchanges, revenue
from kingclaw.teams.quant.sources.exchanges import EXCHANGES, MARKET
from kingclaw.teams.quant.sources.facts import lists
from kingclaw.teams.quant.sources.facts.quarters import balance_sheet
from kingclaw.teams.quant.sources.facts.statements import read_balances, read_incomes
from kingclaw.teams.quant.sources.prices import action_lists
from kingclaw.teams.quant.sources.prices.reports import Report, get_report

RECORDED = Path(__file__).parents[5] / "shared" / "data" / "recorded" / "taiwan"
TRANSCRIBED = RECORDED / "transcribed"
pytestmark = pytest.mark.skipif(not TRANSCRIBED.is_dir(), reason="the recorded replies are absent")
QUARTER, DAY = date(2026, 6, 30), date(2026, 9, 24)


def body(name):
    return (TRANSCRIBED / name).read_bytes()


def reply(name):
    return SimpleNamespace(status=200, ok=lambda _: SimpleNamespace(body=body(name)))


def daily(name, report, day):
    [exchange] = [each for each in EXCHANGES if name.startswith(each.name.lower())]
    return exchanges._read(exchange.name, getattr(exchange, report), day, reply(f"{name}.json"))


def test_the_balance_sheets_of_every_industry():
    sheets = read_balances(QUARTER, body("mops-balances-excerpt.html"))
    assert len(sheets) == 12
    assert all(each.assets == each.liabilities + each.equity for each in sheets.values())
    assert {code: astuple(sheets[code]) for code in ("2801", "2881", "2816", "2855", "1101", "2207")} == {
        "2801": (3_535_310_278, 3_305_610_200, 229_700_078, None, None, 19.52),
        "2881": (13_765_402_889, 12_481_299_141, 1_284_103_748, None, None, 81.22),
        "2816": (27_241_415, 17_603_145, 9_638_270, None, None, 43.10),
        "2855": (395_224_699, 345_192_928, 50_031_771, 378_904_715, 336_624_016, 29.99),
        "1101": (596_016_531, 296_694_465, 299_322_066, 195_322_468, 108_722_932, 30.86),
        "2207": (554_762_767, 430_396_951, 124_365_816, 385_025_361, 385_976_928, 153.76),
    }


def test_the_income_statements_since_insurers_accounts_changed():
    incomes = read_incomes(QUARTER, body("mops-incomes-excerpt.html"))
    assert [astuple(each) for each in incomes.values()] == [
        ("富邦金", "holding", 172_468_262, None, None, 97_391_130, 6.67),
        ("旺旺保", "insurance", None, None, 1_931_456, 1_753_713, 7.84),
        ("和泰車", "general", 160_882_752, None, None, 12_014_548, 21.57),
    ]


def test_the_statements_of_companies_over_the_counter():
    incomes = read_incomes(QUARTER, body("mops-tpex-incomes-excerpt.html"))
    assert [astuple(each) for each in incomes.values()] == [
        ("致和證", "securities", 5_225_386, None, 4_970_278, 4_942_435, 9.8),
        ("元大期貨", "securities", 2_478_953, None, -414_396, 1_543_614, 4.19),
        ("茂生農經", "general", 1_440_672, 219_087, 87_402, 126_188, 2.85),
    ]
    sheets = read_balances(QUARTER, body("mops-tpex-balances-excerpt.html"))
    assert {code: astuple(each) for code, each in sheets.items()} == {
        "6023": (315_532_878, 295_554_399, 19_978_479, 310_165_847, 287_961_610, 62.44),
        "1240": (2_315_123, 753_544, 1_561_579, 1_285_947, 702_217, 33.91),
    }


def test_a_holding_companys_balance_sheet_as_it_is_shown():
    known = date(2026, 8, 31)
    sheet = read_balances(QUARTER, body("mops-balances-excerpt.html"))["2881"]
    income = read_incomes(QUARTER, body("mops-incomes-excerpt.html"))["2881"]
    shown = balance_sheet({QUARTER: Item(known, sheet)}, {QUARTER: Item(known, income)})
    assert astuple(shown) == ("2026Q2", known, 137_654.03, 12_841.04, 0.9067, None, 81.22)


@pytest.mark.parametrize(
    ("month", "without"),
    [(date(2023, 12, 1), set()), (date(2025, 7, 1), {("2527", 0), ("2867", 0), ("2539", 1)})],
)
def test_monthly_revenue_has_the_changes_that_mops_prints_unless_the_base_is_not_positive(month, without):
    name = f"mops-revenue-{month:%Y-%m}-excerpt.csv"
    found = revenue._read(month, reply(name))
    _, *rows = csv.reader(body(name).decode().splitlines())
    assert [(code, figures[0]) for code, figures in found.items()] == [(row[2], int(row[5])) for row in rows]
    for row in rows:
        printed = [
            None if (row[2], which) in without else round(float(row[column]) / 100, 4)
            for which, column in enumerate((8, 9, 12))
        ]
        assert [*revenue.changes([found[row[2]]])] == printed


@pytest.mark.parametrize(
    ("name", "report", "day", "count", "code", "figures"),
    [
        ("twse-net-buying", "stock_buying", DAY, 41, "2330", [-4_667_832, -1_287_718, 242_701, -5_712_849]),
        ("tpex-net-buying", "stock_buying", DAY, 30, "6488", [-2_362_270, -11_000, -238_004, -2_611_274]),
        ("twse-margin", "margin", DAY, 41, "2892", [16_061, 15_993, 138, 135]),
        ("twse-margin", "margin", DAY, 41, MARKET, [606_367_833, 615_103_402, 213_059, 202_008]),
        ("tpex-margin", "margin", DAY, 34, "6488", [15_551, 15_893, 387, 522]),
        ("tpex-margin", "margin", DAY, 34, MARKET, [210_851_410, 211_727_513, 33_674, 33_958]),
    ],
)
def test_net_buying_and_margin(name, report, day, count, code, figures):
    lines = daily(name, report, day)
    assert (len(lines), lines[code].figures) == (count, figures)
    assert report == "margin" or all(sum(line.figures[:3]) == line.figures[3] for line in lines.values())


@pytest.mark.parametrize(
    ("name", "day", "code", "figures"),
    [
        ("twse-net-buying-2014-excerpt", date(2014, 11, 10), "2330", [28_861_800, 778_000, -1_252_000]),
        ("tpex-net-buying-2015", date(2015, 1, 5), "3105", [4_783_000, 1_125_000, 3_620_000]),
    ],
)
def test_net_buying_before_foreign_dealers_were_listed_apart(name, day, code, figures):
    assert daily(name, "stock_buying", day)[code].figures == [*figures, sum(figures)]


@pytest.mark.parametrize(
    ("exchange", "figures"),
    [
        ("twse", [72_255_686_291, 3_089_662_921, 2_818_671_322 + 4_969_638_965, 83_133_659_499]),
        ("tpex", [3_521_199_640, 964_614_980, 1_320_811_120, 5_806_625_740]),
    ],
)
def test_the_whole_markets_net_buying(exchange, figures):
    lines = daily(f"{exchange}-market-net-buying", "market_buying", date(2023, 1, 30))
    assert lines[MARKET].figures == figures


@pytest.mark.parametrize(
    ("name", "report"),
    [("market-net-buying", "market_buying"), ("net-buying", "stock_buying"), ("margin", "margin")],
)
def test_a_holiday_has_no_report(name, report):
    assert daily(f"tpex-{name}-no-data", report, date(2023, 1, 1)) == {}


def test_dispositions():
    def spans(exchange, day):
        found = lists.read_dispositions(day, body(f"{exchange}-dispositions-excerpt.json"))
        return {code: [" ".join(f"{d:%m-%d}" for d in astuple(e)) for e in of] for code, of in found.items()}

    assert spans("twse", DAY) == {
        "035348": ["08-21 08-24 08-28"],
        "2455": ["09-22 09-23 10-05", "09-04 09-07 09-15", "08-21 08-24 08-28"],
        "6225": ["08-24 08-25 08-31", "08-19 08-20 08-26"],
    }
    warrant = {"706124": ["09-14 09-15 09-21"]}
    assert spans("tpex", DAY) == {"2221": ["09-23 09-24 10-06"], "22211": ["09-23 09-24 10-06"]} | warrant
    assert spans("tpex", date(2026, 9, 22)) == warrant


@pytest.mark.parametrize(
    ("exchange", "code", "expected"),
    [
        ("twse", "00940", (date(2026, 10, 7), None, False)),
        ("twse", "00930", (date(2026, 9, 23), 0.815, False)),
        ("twse", "2614", (date(2026, 10, 6), 0.4, True)),
        ("twse", "2890", (date(2026, 10, 7), 0, True)),
        ("tpex", "3675", (date(2026, 9, 15), 4, False)),
    ],
)
def test_coming_ex_dates(exchange, code, expected):
    found = lists.read_ex_dates(body(f"{exchange}-ex-dates.json"))
    assert (len(found), [*map(astuple, found[code])]) == (25, [expected])


def test_announcements():
    twse, tpex = (lists.read_announcements(body(f"{each}-announcements.json")) for each in ("twse", "tpex"))
    assert ([*twse], [*tpex]) == (["6177", "6949", "1721"], ["4530", "4747"])
    assert [astuple(each) for each in twse["6177"] + tpex["4747"]] == [
        (date(2026, 9, 30), "代海外子公司DA LI Corridors LLC公告取得美國亞利桑那州商辦"),
        (
            date(2026, 9, 29),
            "公告本公司股票面額由「新台幣10元」變更為「新台幣5元」公告期間：115年7月22日至115年10月21日",
        ),
    ]


def actions(path):
    report = msgspec.json.decode(path.read_bytes(), type=Report)
    return action_lists._entries(report, "split", date.min, date.max)


@pytest.mark.parametrize(
    ("file", "count", "code", "expected"),
    [
        ("transcribed/twse-etf-splits.json", 11, "0050", (date(2025, 6, 18), 188.65, 47.16)),
        # These three are in the exchanges' form, but their rows are made up.
        ("twse-stocks-etf-splits.json.json", 2, "00632R", (date(2099, 12, 31), 1, 100)),
        ("tpex-stocks-etf-splits.json", 1, "00680L", (date(2099, 12, 31), 1000, 100)),
        ("tpex-stocks-etf-reverse-splits.json", 1, "00681R", (date(2099, 12, 31), 1, 100)),
    ],
)
def test_splits_of_funds(file, count, code, expected):
    found = actions(RECORDED / file)
    assert (len(found), [(e.day, e.close, e.reference) for e in found[code]]) == (count, [expected])


@pytest.mark.parametrize("exchange", ["twse", "tpex"])
@pytest.mark.parametrize("kind", ["dividends", "capital-reductions", "splits"])
async def test_an_empty_list_of_actions_is_no_failure(exchange, kind):
    async def get(path, form, **query):
        return msgspec.json.decode(
            (RECORDED / f"{exchange}-stocks-{kind}-no-data.json").read_bytes(), type=form
        )

    report = await get_report(SimpleNamespace(get=get), kind)
    assert action_lists._entries(report, "split", date.min, date.max) == {}
