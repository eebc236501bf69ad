import contextlib
from datetime import date, time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kingclaw.errors import BadInput
from kingclaw.teams.quant.market.prices import MAX_FILE_BYTES, Bar, read_prices
from tests.support.workbooks import xls, xlsx

HEADER = "Date,Open,High,Low,Close,Adj Close,Volume\n"
FIRST = "2024-01-12,990.5,1010,985,1005.25,950,12000\n"
SECOND = "2024-01-15,1006,1020.5,1000,1015,960,34000\n"
CLEAN = HEADER + FIRST + SECOND
BARS = [
    Bar("2024-01-12", 990.5, 1010, 985, 1005.25, 12000),
    Bar("2024-01-15", 1006, 1020.5, 1000, 1015, 34000),
]
PLAIN = "2024-01-12,990.5,1010,985,1005.25,12000\n2024-01-15,1006,1020.5,1000,1015,34000\n"
GOODINFO = (
    "<tr>"
    + "".join(f"<td rowspan=2>{name}" for name in ("交易<br>日期", "開盤", "最高", "最低", "收盤"))
    + "<td colspan=2>成交資料<tr><td>張數<td>筆數"
)
TAIFEX = (
    "交易日期,契約,到期月份(週別),開盤價,最高價,最低價,收盤價,成交量,交易時段\n"
    "2024/01/12,TX,202401,2,3,1,2,9,一般\n"
)

SAME = {
    "clean": CLEAN,
    "newest first": HEADER + SECOND + FIRST,
    "a row twice": CLEAN + FIRST,
    "the header twice": HEADER + FIRST + HEADER + SECOND,
    "capitals and spaces": CLEAN.upper().replace(",", " , "),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title, blanks, total and notes": f"2330\nSaved,2024-01-16\n\n{CLEAN},,,\nTotal,1,2,3,4,5,6\n1. A note\n",
    "units": HEADER + ",TWD,TWD,TWD,TWD,TWD,shares\n" + FIRST + SECOND,
    "columns reversed": "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.splitlines()),
    "adjusted in brackets": CLEAN.replace("Adj Close", "Close (adjusted)"),
    "midnight in a zone": CLEAN.replace("-12,", "-12 00:00:00+08:00,").replace("-15,", "-15 00:00:00+08:00,"),
    "yfinance": "Price,Open,High,Low,Close,Volume\nTicker,X,X,X,X,X\nDate,,,,,\n" + PLAIN,
    "yfinance by ticker": "Ticker,X,X,X,X,X\nPrice,Open,High,Low,Close,Volume\nDate,,,,,\n" + PLAIN,
    "yfinance, index reset": "Date,Open,High,Low,Close,Volume\n" + ",2330.TW" * 5 + "\n" + PLAIN,
    "unnamed index": ",Open,High,Low,Close,Volume\n" + PLAIN,
    "TWSE": '"113年01月 2330 台積電 各日成交資訊"\n"日期","成交股數","開盤價","最高價","最低價","收盤價",\n'
    '"113/01/12","12,000","990.50","1,010.00","985.00","1,005.25",\n'
    '"113/01/15","34,000","1,006.00","1,020.50","1,000.00","1,015.00",\n"說明:"\n',
    "TWSE in English": '"2024/01 Daily Trading Value/Volume of 2330"\n'
    '"Date","Trade Volume","Trade Value","Opening Price","Highest Price","Lowest Price","Closing Price",\n'
    '"2024/01/12","12,000","1","990.50","1,010.00","985.00","1,005.25",\n'
    '"2024/01/15","34,000","1","1,006.00","1,020.50","1,000.00","1,015.00",\n'
    '"Remarks:"\n"1. +/-/X stands for up, down and not compared."\n',
    "TPEx": "個股日成交資訊\n股票代號:6488\n日 期,成交仟股,開盤,最高,最低,收盤\n"
    "113/01/12＊,12000,990.5,1010,985,1005.25\n113/01/15,34000,1006,1020.5,1000,1015\n共2筆\n",
    "TradingView": "time,open,high,low,close,Plot,Plot,Volume,Volume MA,Volume\n"
    "1705017600,990.5,1010,985,1005.25,NaN,1,12000,NaN,12000\n"
    "1705276800,1006,1020.5,1000,1015,2,3,34000,5,34000\n",
    "MetaTrader 5": "<DATE>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>\n"
    + PLAIN.replace("-", ".").replace("\n", ",0,5\n").replace(",", "\t"),
    "MetaTrader 5 chart": PLAIN.replace("-", ".").replace("\n", ",0\n"),
    "MetaTrader 4": PLAIN.replace("-12,", "-12,00:00,").replace("-15,", "-15,00:00,").replace("-", "."),
    "Binance": "1705017600000.0,9.905E+02,1010,985,1005.25,12000,1705103999999.0,1,1,1,1,0\n"
    "1705276800000000,1006,1020.5,1000,1015,34000,1705363199999999,1,1,1,1,0\n",
    "TEJ": "證券代碼,年月日,開盤價(元),最高價(元),最低價(元),收盤價(元),成交量(千股)\n"
    + PLAIN.replace("2024-01-", "2330 台積電,202401"),
    "TEJ's API": "coid,mdate,open_d,high_d,low_d,close_d,volume\n" + PLAIN.replace("2024", "2330,2024"),
    "FinMind": "date,stock_id,Trading_Volume,Trading_money,open,max,min,close,spread,Trading_turnover\n"
    "2024-01-12,2330,12000,1,990.5,1010,985,1005.25,0,9\n2024-01-15,2330,34000,1,1006,1020.5,1000,1015,0,9\n",
    "twstock": ",date,capacity,turnover,open,high,low,close,change,transaction\n"
    "0,2024-01-12,12000,1,990.5,1010,985,1005.25,0,9\n1,2024-01-15,34000,1,1006,1020.5,1000,1015,0,9\n",
    "Goodinfo": f"<table>{GOODINFO}<tr><td>'24/01/15<td>1006<td>1020.5<td>1000<td>1015<td>34,000<td>9"
    f"{GOODINFO}<tr><td>'24/01/12<td>990.5<td>1010<td>985<td>1005.25<td>12,000<td>9</table>",
    "Price for Close": "Date,Price,Open,High,Low,Vol.\n"
    "01/15/2024,1015,1006,1020.5,1000,34.00K\n01/12/2024,1005.25,990.5,1010,985,12.00K\n",
}

REFUSED = {
    "line 3: close '-1015' is not a possible price": CLEAN.replace("1015", "-1015"),
    "line 3: close 'abc' is not a number": CLEAN.replace("1015", "abc"),
    "line 3: close 'null' is not a price": CLEAN.replace("1015", "null"),
    "line 3: open '0' is not a price": CLEAN.replace("1006", "0"),
    "line 3: close '10150' is far outside": CLEAN.replace("1015", "10150"),
    "line 3: volume '-34000'": CLEAN.replace("34000", "-34000"),
    "line 2: high '985' is below the low": CLEAN.replace("High,Low", "Low,High"),
    "line 3: '2024-01-15,1006,10' has 3 cells .* cut off": HEADER + FIRST + SECOND[:18],
    "line 3: '2024-0' has 1 cell": HEADER + FIRST + SECOND[:6],
    "line 3: '2024-01-15;1006.* has 1 cell": HEADER + FIRST + SECOND.replace(",", ";") + FIRST,
    "line 3: .* has 8 cells .* quotes": CLEAN.replace("1006", "1,006"),
    "line 3: date '' is not a date": CLEAN.replace("2024-01-15", ""),
    "line 2: date '01/12/2024' is ambiguous": HEADER + FIRST.replace("2024-01-12", "01/12/2024"),
    "line 4: date '2024-01-12' is also on line 2": CLEAN + FIRST.replace("1005.25", "1004"),
    "line 3: symbol 'B' follows 'A'": f"Ticker,{HEADER}A,{FIRST}B,{SECOND}",
    "line 1: columns 2 .* and 3 .* one ticker per file": "Price,Close,Close,High,Low,Open\nTicker,A,B\n",
    "line 1: columns 5 .*'Close'.* and 6 .* could each be the close": CLEAN.replace("Adj Close", "收盤價"),
    "line 3 starts a second table": HEADER + FIRST + HEADER.replace("Open", "Close", 1)[:-1] + ",Open\n",
    "line 1: .* no Close column": CLEAN.replace(",Close", ",Other"),
    "found no header .*Fecha": "Fecha,Cierre,Apertura,Máx,Mín,Vol,Var\n2024.01.12,2,2,3,1,5,0\n",
    "found no header": FIRST + SECOND,
    r"found no header .*1705017600": "1705017600,985,1010,990.5,1005.25,12000\n",
    "line 3: .*contract months: 202401; sessions: 一般, 盤後": TAIFEX
    + "2024/01/12,TX,202401,2,3,1,3,9,盤後\n",
    "line 3: .*contract months: 202401, 202401/202402": TAIFEX
    + "2024/01/12,TX,202401/202402,-5,-,-,-5,1,一般\n",
    "line 1: .* column 6 .*'Umsatz'.* may hold it": "Date,Open,High,Low,Close,Umsatz\n" + PLAIN,
    "line 2: date '01/12' has no year": HEADER + FIRST.replace("2024-01-12", "01/12"),
    "there are no prices below": HEADER + "2024-01-12" + ",null" * 6,
}


def read(text):
    return read_prices(text.encode(), "prices.csv")


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_bars(form):
    prices = read(SAME[form])
    assert (prices.bars, prices.dropped) == (BARS, 0)


@pytest.mark.parametrize("message", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(message):
    with pytest.raises(BadInput, match=f"^prices.csv: {message}"):
        read(REFUSED[message])


@pytest.mark.parametrize("nothing", ["null", "", "--", "0.00", "NaN"])
def test_rows_without_prices_are_dropped_and_counted(nothing):
    prices = read(CLEAN + "2024-01-16" + f",{nothing}" * 6)
    assert (prices.bars, prices.dropped) == (BARS, 1)


def test_a_close_slightly_outside_the_range_is_kept_as_it_is():
    assert read(CLEAN.replace("1015", "1025")).bars[1].close == 1025


def test_volume_is_optional():
    assert read("Date,Open,High,Low,Close\n2024-01-12,2,3,1,2").bars == [Bar("2024-01-12", 2, 3, 1, 2, 0)]


def test_until_keeps_the_whole_day():
    rows = ["2024.01.12\t09:00", "2024.01.12\t23:59", "2024.01.13\t00:00"]
    prices = read(
        "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\n" + "".join(f"{r}\t2\t3\t1\t2\n" for r in rows)
    )
    kept = prices.until(date(2024, 1, 12)).bars
    assert [bar.time for bar in kept] == ["2024-01-12T09:00:00", "2024-01-12T23:59:00"]
    with pytest.raises(BadInput, match="no prices on or before 2024-01-11"):
        prices.until(date(2024, 1, 11))


def test_a_file_past_the_limit_is_refused():
    with pytest.raises(BadInput, match="larger than 32 MiB"):
        read_prices(bytes(MAX_FILE_BYTES + 1), "big.csv")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(list(SAME.values())),
    st.integers(0, 200),
    st.integers(0, 12),
    st.text(',;"\n\r\0 .-/:019eK²٣', max_size=4),
)
def test_a_damaged_file_never_crashes_the_reader(text, at, cut, noise):
    with contextlib.suppress(BadInput):
        assert all(bar.low > 0 for bar in read(text[:at] + noise + text[at + cut :]).bars)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("yahoo_2330.TW.csv", (5543, "2000-01-04", "2022-03-15", 558, 6)),
        ("yfinance_multirow_2330.TW.csv", (2496, "2015-01-05", "2025-04-11", 889, 0)),
        ("twse_2330_big5_roc.csv", (20, "2017-05-02", "2017-05-31", 203, 0)),
        ("investing_2330.csv", (2515, "2016-01-04", "2026-05-05", 2250, 0)),
        (
            "binance_BTCUSDT-1h-2021-01.csv",
            (744, "2021-01-01T00:00:00+00:00", "2021-01-31T23:00:00+00:00", 33092.98, 0),
        ),
    ],
)
def test_real_files(vendor_file, name, expected):
    prices = read_prices(vendor_file(name), name)
    bars = prices.bars
    assert (len(bars), bars[0].time, bars[-1].time, bars[-1].close, prices.dropped) == expected


GRID = [
    ["2330"],
    [],
    ["Date", "Open", "High", "Low", "Close", "Volume"],
    *([bar.day, bar.open, bar.high, bar.low, bar.close, bar.volume] for bar in BARS),
]


@pytest.mark.parametrize("save", [xlsx, xls])
def test_a_workbook_is_read_from_its_one_visible_sheet_of_prices(save):
    book = save({"Notes": [["Bought in May"]] * 9, "Old": GRID[:-1], "股價": GRID}, hidden=["Old"])
    assert read_prices(book, "named.csv").bars == BARS


def test_a_workbook_keeps_its_times_and_its_row_numbers():
    grid = [
        [],
        ["", "Date", "Time", "Open", "High", "Low", "Close"],
        ["", date(2024, 1, 2), time(9, 30), 2, 3, 1, 2],
    ]
    assert read_prices(xlsx({"A": grid}), "").bars[0].time == "2024-01-02T09:30:00"
    grid[2][3] = "two"
    with pytest.raises(BadInput, match="line 3: open 'two'"):
        read_prices(xlsx({"A": grid}), "")


def test_two_sheets_of_prices_are_not_chosen_between():
    with pytest.raises(BadInput, match="the sheets '2330', '2317' could each be meant"):
        read_prices(xlsx({"2330": GRID, "2317": GRID}), "book.xlsx")


def test_a_stray_cell_in_a_far_corner_is_a_message(monkeypatch):
    monkeypatch.setattr("kingclaw.lib.tables.workbook.MEBIBYTES", 150)
    with pytest.raises(BadInput, match="more than 150 MiB of memory; delete stray cells"):
        read_prices(xlsx({"A": GRID}, stray="AZ1000000"), "book.xlsx")


@pytest.mark.parametrize(
    "name",
    ["TotalVolume", "Total Vol.", "成交數量", "總量", "Qty", "Shares Traded", "deal_volume", "成交量(千股)"],
)
def test_a_volume_is_found_under_any_of_its_names(name):
    header = f"Date,Open,High,Low,Close,{name},Volume MA,Volatility\n"
    assert read(header + PLAIN.replace("\n", ",5,7\n")).bars == BARS


def test_futures_may_roll_from_month_to_month_with_one_row_a_day():
    assert len(read(TAIFEX + "2024/01/15,TX,202402,2,3,1,2,9,一般\n").bars) == 2


def test_shioaji_bars_keep_their_clock():
    for stamp in ("2024-01-12 09:01:00", "1705050060000000000", "202401120901"):
        [bar] = read(f"ts,Open,High,Low,Close,Volume,Amount\n{stamp},2,3,1,2,10,20000\n").bars
        assert (bar.time[:19], bar.volume) == ("2024-01-12T09:01:00", 10)
