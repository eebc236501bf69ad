"""A part of an account is never taken for the whole."""

from datetime import date
from itertools import permutations

import pytest

from kingclaw.teams.marketing.ads.lines import Period
from kingclaw.teams.marketing.ads.overview import overview
from kingclaw.teams.marketing.ads.reading import read_export
from kingclaw.teams.marketing.ads.targets import read_targets

FIGURES = "Currency code,Cost,Impr.,Clicks,Conversions"


def google(labels, *rows, days=(2, 3)):
    title = '"March {}, 2026 - March {}, 2026"'.format(*days)
    return "\n".join(["A report", title, f"{labels},{FIGURES}", *rows]).encode()


WHOLE = google("Day,Campaign", "2026-03-02,Tea,TWD,700,5000,50,4", "2026-03-03,Tea,TWD,800,6000,60,5")
PART = "TWD,500,900,50,3"
ACCOUNT = "TWD,1500,11000,110,9"
KEYWORDS = google(
    "Keyword,Campaign", f"tea,Tea,{PART}", f"Total: Keywords,,{PART}", f"Total: Account,,{ACCOUNT}"
)
PARTS = {
    "keywords": KEYWORDS,
    "keywords with no totals": google("Keyword,Campaign", f"tea,Tea,{PART}"),
    "keywords with no campaigns": google("Keyword,Match type", f"tea,Exact,{PART}"),
    "keywords by ad group": google("Keyword,Ad group", f"tea,G1,{PART}"),
    "keywords of a renamed campaign": google("Keyword,Campaign", f"tea,Tea v2,{PART}"),
    "keywords of more days": google("Keyword,Campaign", f"tea,Tea,{PART}", days=(1, 7)),
    "keywords of the last day": google("Day,Keyword,Campaign", f"2026-03-03,tea,Tea,{PART}"),
    "search terms": google("Search term,Campaign", f"total,Tea,{PART}", f"Total: Search terms,,{PART}"),
    "search terms in Chinese": google("搜尋字詞,廣告活動", f"茶,Tea,{PART}", f"總計：帳戶,,{ACCOUNT}"),
    "audiences": google("Audience segment,Campaign", f"Tea lovers,Tea,{PART}"),
    "ads": google("Headline 1,Campaign", f"Fresh tea,Tea,{PART}", f"Total: Account,,{ACCOUNT}"),
    "a filtered view": google("Campaign", f"Tea,{PART}", f"Total: Filtered campaigns,{PART}"),
    "a filtered view by day": google(
        "Day,Campaign",
        f"2026-03-02,Tea,{PART}",
        "2026-03-02,Total: Account,TWD,700,5000,50,4",
        "2026-03-03,Total: Account,TWD,800,6000,60,5",
    ),
}
PERHAPS_PARTS = {
    "ads with no totals": google("Ad name,Campaign", f"Fresh tea,Tea,{PART}"),
    "ads of more days": google("Ad name,Campaign", f"Fresh tea,Tea,{PART}", days=(1, 7)),
    "ad groups with no campaigns": google("Ad group", f"G1,{PART}"),
    "one age": google("Age,Campaign", f"25-34,Tea,{PART}"),
}


def look(*files, earlier=(), asked=None, as_of=None, targets=""):
    attached = [read_export(file, f"file{n}") for n, file in enumerate(files, 1)]
    others = [read_export(file, "earlier") for file in earlier]
    return overview(attached, others, asked, date(2026, 3, 20), as_of, read_targets(targets))


def figures(found):
    [account] = found.accounts
    return account.total.now.spend, account.total.now.clicks, account.total.now.conversions, account.partial


@pytest.mark.parametrize("name", PARTS | PERHAPS_PARTS)
def test_the_whole_counts_in_any_order(name):
    part = (PARTS | PERHAPS_PARTS)[name]
    for files in permutations([WHOLE, part, KEYWORDS]):
        assert figures(look(*files)) == (1500, 110, 9, False)


@pytest.mark.parametrize("name", PARTS)
def test_a_part_alone_is_called_partial_and_raises_no_alert_on_the_account(name):
    found = look(PARTS[name], targets="daily budget 10")
    assert figures(found) == (500, 50, 3, True)
    assert any(note.startswith("file1 is partial") for note in found.notes)
    assert found.accounts[0].alerts == []


@pytest.mark.parametrize("name", PERHAPS_PARTS)
def test_what_may_be_a_part_is_said_to(name):
    assert any("may be partial" in note for note in look(PERHAPS_PARTS[name]).notes)


@pytest.mark.parametrize("name", ["keywords", "ads", "a filtered view by day"])
def test_the_files_own_account_total_is_given(name):
    assert any("1,500.00" in note for note in look(PARTS[name]).notes)


def test_an_account_total_past_the_as_of_date_is_not_given():
    found = look(PARTS["a filtered view by day"], as_of=date(2026, 3, 2))
    assert figures(found) == (500, 50, 3, True)
    assert "1,500" not in repr(found)


def test_a_part_casts_no_doubt_on_an_earlier_export_of_the_whole():
    found = look(KEYWORDS, earlier=[WHOLE])
    assert figures(found) == (1500, 110, 9, False)

    assert not any("partial" in note for note in found.notes)


def test_two_parts_are_not_added_and_their_order_does_not_matter():
    terms = google("Search term,Campaign", "green tea,Tea,TWD,300,500,30,2")
    assert figures(look(KEYWORDS, terms)) == figures(look(terms, KEYWORDS)) == (500, 50, 3, True)


def test_a_part_is_compared_with_its_like_and_never_with_the_whole():
    later = google("Keyword,Campaign", "tea,Tea,TWD,600,900,50,3", days=(4, 5))
    [account] = look(WHOLE, later).accounts
    assert (account.total.now.spend, account.total.before, account.alerts) == (600, None, [])
    assert "there is no comparison with 2026-03-02 to 2026-03-03" in account.notes[-1]
    assert look(KEYWORDS, later).accounts[0].total.change["spend_per_day"] == 0.2


def test_rows_that_reach_the_account_total_are_whole():
    found = look(google("Keyword,Campaign", f"tea,Tea,{ACCOUNT}", f"Total: Account,,{ACCOUNT}"))
    assert (figures(found)[3], found.notes[1:]) == (False, [])


def test_a_removed_campaigns_few_cents_are_noted_but_leave_it_whole():
    found = look(google("Campaign", f"Tea,{ACCOUNT}", "Total: Account,TWD,1503,11020,110,9"))
    assert figures(found) == (1500, 110, 9, False)
    assert "1,503.00" in found.notes[-1]


def test_a_series_of_the_whole_account_is_not_added_to_its_campaigns():
    series = google("Day", "2026-03-02,TWD,700,5000,50,4", "2026-03-03,TWD,800,6000,60,5")
    with_ids = google("Campaign,Campaign ID", f"Tea,11,{ACCOUNT}")
    for files in permutations([series, with_ids, KEYWORDS]):
        found = look(*files, asked=Period(date(2026, 3, 2), date(2026, 3, 3)))
        assert figures(found) == (1500, 110, 9, False)
        assert [each.name for each in found.accounts[0].campaigns] == ["Tea"]
    assert look(series).accounts[0].campaigns == []


def test_an_unknown_platform_is_never_added_to_a_known_one():
    found = look(WHOLE, b"Date,Clicks,Cost\n2026-03-02,50,NT$700\n2026-03-03,60,NT$800\n")
    assert (len(found.accounts), found.spend) == (2, {})
    assert "do not add them" in found.notes[-1]
