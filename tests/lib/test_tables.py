import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kingclaw.errors import BadInput
from kingclaw.lib.tables import Cell, heading, read_numbers, read_tables, read_times


def cells(*texts):
    return [Cell(line, "value", text) for line, text in enumerate(texts, 2)]


def grid(data):
    return [row.cells for row in read_tables(data)[0].rows]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp950"])
@pytest.mark.parametrize("name", ["宏碁", "日期", "收盤", "恒大 廣告活動"])
def test_decodes_what_windows_and_excel_write(encoding, name):
    assert grid(f"{name},x\r\n1,2\r\n".encode(encoding)) == [[name, "x"], ["1", "2"]]


@pytest.mark.parametrize("separator", ",;\t|")
def test_finds_the_separator_below_a_title_and_among_commas(separator):
    rows = [["Report, final"], ["a", "b"], ["1,5", "2,000,000"], ["3,5", "4,000,000"]]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    assert grid(text.getvalue().encode()) == rows


def test_rows_keep_their_line_past_blank_rows_and_quoted_line_ends():
    [table] = read_tables(b'a,b\n\n , \n"x\ny", ="1"\n2,3')
    assert [(row.line, row.cells) for row in table.rows] == [
        (1, ["a", "b"]),
        (4, ["x\ny", "1"]),
        (6, ["2", "3"]),
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"\n ,\n", "empty"),
        (b"PK\x03\x04rest", "save the sheet as CSV"),
        (b"\x89PNG\xff\xff\x80\x80\x81", "not UTF-8, UTF-16 or Big5"),
        (b'a,b\n1,"2\n3,4\n', "line 2 is not valid CSV"),
        (b"a,b\n" * 200_001, "more than 200,000 rows"),
        (b"<!DOCTYPE html><title>Sign in</title>", "a web page"),
        (b"a," * 1001, "line 1 has more than 1,000 columns"),
    ],
    ids=["empty", "blank", "workbook", "picture", "open quote", "long", "page", "wide"],
)
@pytest.mark.slow
def test_refuses_what_is_no_table(data, message):
    with pytest.raises(BadInput, match=message):
        grid(data)


def test_headings_lose_case_punctuation_and_units():
    assert [heading(h) for h in ("<OPEN>", " Close* ", "成交量（張）", "Vol. [k]")] == [
        "open",
        "close",
        "成交量",
        "vol",
    ]


@pytest.mark.parametrize(
    ("texts", "separator", "numbers"),
    [
        (["1,234.5", "1,234", "-2", ".5", "1.5E+03"], ",", [1234.5, 1234, -2, 0.5, 1500]),
        (["1.234"], ",", [1.234]),
        (["1.234", "12,5", "1\u00a0234,5"], ";", [1234, 12.5, 1234.5]),
        (["1.234", "12,5"], ",", [1234, 12.5]),
        (["1.234", "0.125"], "\t", [1.234, 0.125]),
        (["24.23M", "1.1K", "3萬", "NT$1,000", "１２．５"], ",", [24_230_000, 1100, 30_000, 1000, 12.5]),
    ],
)
def test_reads_numbers(texts, separator, numbers):
    assert read_numbers(cells(*texts), separator) == numbers


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["7", "1.234"], r"line 3: value '1.234' is ambiguous: it could be 1.234 or 1234"),
        (["1.5", "2.5", "3,5"], r"line 4: value '3,5' is not a number like those above it"),
        *[([text], "not a number") for text in ("inf", "1e999", "1_000", "1,2,3", "5%", ".", "$", "")],
    ],
)
def test_refuses_doubtful_numbers(texts, message):
    with pytest.raises(BadInput, match=message):
        read_numbers(cells(*texts), ";")


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        *[
            (text, "2024-01-31T00:00:00")
            for text in (
                *("2024-01-31", "2024/1/31", "2024.01.31", "20240131", "2024年1月31日", "45322"),
                *("113/01/31", "民國113年1月31日", "1130131", "31/01/2024", "1/31/2024", "1/31/24"),
                *("31.01.2024", "31 Jan 2024", "31-JAN-24", "January 31, 2024", "1/31/2024 12:00 AM"),
                *("Wed, 31 Jan 2024", "Wednesday, January 31, 2024", "2024/01/31(三)", "2024年1月31日 週三"),
                *("'24/01/31", "20240131000000"),
            )
        ],
        ("2024/1/31 下午 01:30:00", "2024-01-31T13:30:00"),
        ("2024-01-31 9:05", "2024-01-31T09:05:00"),
        ("2024-01-31T09:00:00+08:00", "2024-01-31T09:00:00+08:00"),
        ("2024-01-31T09:00:00.000Z", "2024-01-31T09:00:00+00:00"),
        ("1609459200", "2021-01-01T00:00:00+00:00"),
        ("1609462800000", "2021-01-01T01:00:00+00:00"),
    ],
)
def test_reads_times(text, iso):
    assert read_times(cells(text))[0].isoformat() == iso


def test_one_date_settles_the_order_of_day_and_month_for_all():
    assert read_times(cells("01/02/2024", "13/02/2024"))[0].month == 2
    assert read_times(cells("01/02/2024", "01/13/2024"))[0].month == 1
    assert read_times(cells("99/12/31", "100/01/03"))[0].year == 2010


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01/01/2024", "01/02/2024"], "line 3: .* could be 2024-01-02 or 2024-02-01; write dates as"),
        (["24/01/31"], "ambiguous"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "line 4: value '01/15/2024' is not a date"),
        (["2024-02-30"], "not a date"),
        (["2024-01-02 25:00"], "not a date"),
        (["2024-01-02 09:00", "2024-01-02 10:00Z"], "with and without a zone"),
    ],
)
def test_refuses_doubtful_times(texts, message):
    with pytest.raises(BadInput, match=message):
        read_times(cells(*texts))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_amount_survives_its_local_spelling(cents, marks):
    text = f"{cents // 100:,}.{cents % 100:02}".translate(str.maketrans(",.", marks))
    assert read_numbers(cells(text), ";") == [cents / 100]


def test_a_web_page_saved_as_a_workbook_is_read_with_its_header_in_one_row():
    page = (
        '<html><style>td {}</style><table><tr><td colspan="3">Title'
        '<tr><th rowspan="2">交易<br>日期<th colspan="2">成交資料<tr><th>張數<th>筆數'
        '<tr><td rowspan="2"><nobr>Tea &amp; cake</nobr><td rowspan="2">1,200<td>9<script>x</script>'
        "<tr><td>&nbsp;8</table>"
    )
    assert grid(page.encode("utf-8-sig")) == [
        ["Title", "", ""],
        ["交易 日期", "成交資料 張數", "成交資料 筆數"],
        ["Tea & cake", "1,200", "9"],
        ["Tea & cake", "", "8"],
    ]


def test_each_table_of_a_page_is_a_sheet():
    inner = "<table><tr><td>a<tr><td>1</table>"
    tables = read_tables(f"<table><tr><td>Menu<tr><td>Home<td>{inner}</table>".encode())
    assert [(table.sheet, table.rows[1].cells[0]) for table in tables] == [
        ("table 1", "Home"),
        ("table 2", "1"),
    ]


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ("<table><tr><td>a<tr><td>12", "cut off"),
        ("<table>" + "<tr><td colspan=999 rowspan=999>" * 6, "more than 5,000,000 cells"),
    ],
)
def test_refuses_a_doubtful_page(page, message):
    with pytest.raises(BadInput, match=message):
        grid(page.encode())
