import pytest

PRICES = """2330
Date,Open,High,Low,Price,Change
2024-01-12,2,3,1,2,0%
2024-01-12,2,3,1,2,0%
2024-01-15,null,null,null,null,null
2024-01-16,2,3,1,2.5,25%
Total,4,6,2,4.5,
"""


async def test_inspect_accounts_for_every_column_and_row(kingclaw):
    (kingclaw.folder / "p.csv").write_text(PRICES)
    found = await kingclaw.json("data", "inspect", "p.csv")
    assert [found[key] for key in ("bars", "first", "last", "last_close")] == [
        2,
        "2024-01-12",
        "2024-01-16",
        2.5,
    ]
    assert (found["columns"]["close"], found["unused"]) == ("Price", ["Change"])
    dropped = {row["line"]: row["reason"] for row in found["dropped"]}
    assert dropped == {1: "not_data", 4: "repeat", 5: "no_prices", 7: "total"}
    assert "第 5 列，沒有價格：2024-01-15" in await kingclaw.text("data", "inspect", "p.csv")


async def test_inspect_names_the_line_that_is_ambiguous(kingclaw):
    (kingclaw.folder / "p.csv").write_text("Date,Open,High,Low,Close\n01/02/2024,2,3,1,2\n")
    ran = await kingclaw("data", "inspect", "p.csv")
    assert (ran.code, ran.out) == (1, "")
    assert ran.err.startswith("error: p.csv: line 2: date '01/02/2024' is ambiguous")


async def test_an_ad_export_has_notes_and_says_that_it_takes_no_symbol(kingclaw):
    (kingclaw.folder / "a.csv").write_text("Campaign,Cost,Clicks\nTea,500,50\nTotal: Account,1500,110\n")
    [note] = (await kingclaw.json("data", "inspect", "a.csv"))["notes"]
    assert "1,500" in note
    ran = await kingclaw("data", "inspect", "a.csv", "--symbol", "2330.TW")
    assert (ran.code, ran.err) == (0, "--symbol is ignored: it does not apply to a file of ads\n")


async def test_inspect_says_when_there_is_no_volume(kingclaw):
    (kingclaw.folder / "p.csv").write_text(PRICES)
    assert (await kingclaw.json("data", "inspect", "p.csv"))["absent"] == ["volume"]
    assert "成交量 ← — (0)" in await kingclaw.text("data", "inspect", "p.csv")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Campaign,Impressions,Clicks\nTea,100,5\n", "like an ad export's, but has no column of spend"),
        ("Device,Cost,Clicks\nMobile,100,5\n", "no column of campaign or day"),
        ("Date,Open,High,Close\n2024-01-12,2,3,2\n", "has no Low column"),
        ("日期,收盤價\n2024-01-12,2\n", "has no Open or High or Low column"),
        ("2024-01-12,2,3,1,2,100\n", "found no header that names prices"),
        (
            "# ---\n# Traffic\n# ---\nChannel,Sessions\nSearch,700\n",
            "SQL can read it, with the columns channel",
        ),
        ("Date,Item,Price,Cost\n2024-01-12,Tea,50,20\n", "a plain table"),
        ("Date,Min,Max\n2024-01-12,12,19\n", "a plain table"),
        ("Query,Clicks,Impressions\ntea,5,100\n", "a plain table"),
    ],
)
async def test_a_refusal_comes_from_the_reader_that_the_file_looks_meant_for(kingclaw, text, reason):
    (kingclaw.folder / "f.csv").write_text(text)
    ran = await kingclaw("data", "inspect", "f.csv")
    assert (ran.code, ran.out) == (1, "")
    assert reason in ran.err


@pytest.mark.parametrize(("heading", "is_said"), [("Volume", False), ("Note", True)])
async def test_a_backtest_says_when_it_cannot_see_days_without_trading(kingclaw, heading, is_said):
    rows = "".join(f"2024-01-{day},2,3,1,2,500\n" for day in (15, 16, 17))
    (kingclaw.folder / "p.csv").write_text(f"Date,Open,High,Low,Close,{heading}\n{rows}")
    (kingclaw.folder / "s.py").write_text("def on_bar(bar):\n    return 1\n")
    ran = await kingclaw("backtest", "s.py", "--data", "p.csv", "--json")
    assert (ran.code, "沒有成交量欄位" in ran.err) == (0, is_said)
