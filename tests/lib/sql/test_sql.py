import io
import threading
import warnings
from datetime import date

import pytest

from kingclaw.company.teams import discover
from kingclaw.errors import BadInput
from kingclaw.lib.sql import chart, engine
from kingclaw.lib.sql.files import file_frames
from kingclaw.sdk import FileKind
from tests.support.ads import daily, meta
from tests.support.workbooks import xlsx

pytestmark = pytest.mark.slow

READERS = [kind.frame for kind in discover().every(FileKind)]
SALES = """六月銷售

日期,門市,Item code,Amount (TWD),Margin,備註
113/06/13,台北,0050,"1,200.5",12.5%,
113/06/14,高雄,0051,--,30%,NA
113/06/15,台北,0050,800,10%,x
合計,,,"2,000.5",,
製表人：財務
""".encode()


def columns(data, as_of=None):
    [frame] = file_frames(data, "f.csv", "f", as_of, READERS)
    return {column.name: (column.kind, column.values) for column in frame.columns}


def select(sql, max_rows=10, stop=None):
    return engine.run(engine.Query(sql, file_frames(SALES, "", "銷售", None), "Asia/Taipei", max_rows), stop)


def test_a_table_gets_types_and_loses_its_title_total_and_notes():
    assert columns(SALES, date(2024, 6, 14)) == {
        "日期": ("DATE", [date(2024, 6, 13), date(2024, 6, 14)]),
        "門市": ("VARCHAR", ["台北", "高雄"]),
        "item_code": ("VARCHAR", ["0050", "0051"]),
        "amount_twd": ("DOUBLE", [1200.5, None]),
        "margin": ("DOUBLE", [0.125, 0.3]),
        "備註": ("VARCHAR", [None, "NA"]),
    }


def test_a_total_does_not_tell_of_days_after_the_as_of_date():
    assert "2,000.5" in repr(file_frames(SALES, "", "f", None))
    assert "2,000.5" not in repr(file_frames(SALES, "", "f", date(2024, 6, 14)))


def test_an_ad_exports_unlabelled_total_is_not_a_row():
    export = meta((1, 2, "", 2000, 1, 1, 1, 1), *daily(1, 2))
    assert columns(export)["amount_spent_twd"] == ("BIGINT", [1000, 1000])


def test_a_partial_ad_export_is_said_to_be():
    [frame] = file_frames(b"Keyword,Campaign,Cost,Clicks\ntea,Tea,5,1\n", "f.csv", "f", None, READERS)
    assert "partial" in frame.notes[-1]


def test_a_short_table_is_found_below_many_comments_and_a_second_one_is_refused():
    rule = "# ----------\n"
    report = f"{rule}# Traffic\n{rule}# Start date: 20240601\nChannel,Sessions,Revenue\n"
    report += ",1000,60,Grand total\nSearch,700,50\nSocial,300,10\n"
    assert columns(report.encode())["sessions"] == ("BIGINT", [700, 300])
    with pytest.raises(BadInput, match="line 9 starts a second table"):
        columns(f"{report}{rule}City,Users,Revenue\nTaipei,5,1\n".encode())


def test_an_ambiguous_date_stays_text_and_cannot_slip_past_an_as_of_date():
    data = b"when,n\n01/02/2024,45000\n"
    [frame] = file_frames(data, "f.csv", "f", None, READERS)
    assert [column.kind for column in frame.columns] == ["VARCHAR", "BIGINT"]
    assert "is ambiguous" in frame.notes[0]
    with pytest.raises(BadInput, match="is ambiguous"):
        columns(data, date(2024, 1, 5))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"2024-01-02,Tea,5\n2024-01-03,Tea,6\n", "not a header"),
        (b"a,b\nx,1\ny,2\nz,1,000\n", "line 4: .* 3 cells"),
    ],
)
def test_a_doubtful_table_is_refused(data, message):
    with pytest.raises(BadInput, match=message):
        columns(data)


def test_each_sheet_is_a_table():
    book = xlsx({"Q 1": [["n", "N"], [1, 2]], "第二季": [["n"], [2]]})
    frames = file_frames(book, "f.xlsx", "f", None)
    assert {f.name: [c.name for c in f.columns] for f in frames} == {"f_q_1": ["n", "n_"], "f_第二季": ["n"]}


def test_a_select_gives_plain_values_and_says_when_there_are_more():
    result = select(
        "SELECT 門市, sum(amount_twd) AS s, max(日期), 1.5, 'nan'::DOUBLE FROM 銷售 GROUP BY 1 ORDER BY s", 1
    )
    assert (result.rows, result.more_rows) == ([["台北", 2000.5, "2024-06-15", 1.5, None]], True)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT * FROM '{file}'", "only its tables"),
        ("SELECT * FROM read_text('{file}')", "only its tables"),
        ("SELECT * FROM glob('{file}')", "only its tables"),
        ("SELECT * FROM read_csv('{url}/a.csv')", "only its tables|httpfs"),
        ("COPY 銷售 TO '{file}'", "only one SELECT"),
        ("SELECT 1; DROP TABLE 銷售", "only one SELECT"),
        ("SET enable_external_access = true", "only one SELECT"),
        ("LOAD httpfs", "only one SELECT"),
        ("SELECT amount FROM 銷售", "amount_twd"),
    ],
)
async def test_a_query_reaches_nothing_but_its_tables(tmp_path, sources, sql, message):
    (file := tmp_path / "private.csv").write_text("a\n1\n")
    with pytest.raises(BadInput, match=message):
        select(sql.format(file=file, url=sources.url))
    assert file.read_text() == "a\n1\n"


def test_time_memory_and_a_cancel_each_end_a_query(monkeypatch):
    endless = "SELECT sum(hash(range)) FROM range(1000000000000)"
    (stop := threading.Event()).set()
    monkeypatch.setattr(engine, "SECONDS", 3600)
    with pytest.raises(BadInput):
        select(endless, stop=stop)
    monkeypatch.setattr(engine, "MEBIBYTES", 150)
    with pytest.raises(BadInput, match="more than 150 MiB"):
        select("SELECT len(list(range)) FROM range(100000000)")
    monkeypatch.setattr(engine, "SECONDS", 0.3)
    with pytest.raises(BadInput, match=r"takes more than 0\.3 s"):
        select(endless)


@pytest.mark.parametrize(
    ("shape", "labels"),
    [("bar", ["台北", "宏碁 🎉 $x^$"]), ("line", ["一月", None]), ("line", ["2024-01-02", "2024-01-01"])],
)
def test_every_character_of_a_chart_has_a_glyph(shape, labels):
    import matplotlib
    from matplotlib.image import imread

    def drawn(title):
        result = engine.Result(["門市", "營收"], [[label, -1.5] for label in labels], False)
        with matplotlib.rc_context(), warnings.catch_warnings():
            warnings.filterwarnings("error", "Glyph")
            return imread(io.BytesIO(chart._draw(chart.Chart(shape, title, result))))

    assert (drawn("營收") != drawn("成本")).any()  # boxes would look alike


@pytest.mark.parametrize(
    ("rows", "message"),
    [([], "from 1 to 30 rows"), ([["a", "b"]], "numbers"), ([["a", 1], ["a", 2]], "repeats")],
)
def test_a_result_that_cannot_be_drawn_says_why(rows, message):
    with pytest.raises(BadInput, match=message):
        chart.draw(chart.Chart("bar", "t", engine.Result(["x", "y"], rows, False)))
