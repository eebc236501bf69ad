from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kingclaw.teams.marketing.ads.lines import Period
from kingclaw.teams.marketing.ads.overview import overview
from kingclaw.teams.marketing.ads.reading import read_export
from kingclaw.teams.marketing.ads.targets import read_targets
from tests.support.ads import daily, day, meta

GOOGLE = b"Day,Campaign,Currency code,Impr.,Clicks,Cost\n2024-06-07,Tea,TWD,100,10,50\n"


def look(*files, days=None, today=30, as_of=None, targets="", attached=True):
    exports = [read_export(file, f"file{n}") for n, file in enumerate(files, 1)]
    given = (exports, []) if attached else ([], exports)
    period = days and Period(*map(day, days))
    return overview(*given, period, day(today), as_of and day(as_of), read_targets(targets))


def account(*files, **options):
    [found] = look(*files, **options).accounts
    return found


def alerts(found, campaign="Tea"):
    return {(alert.kind, alert.metric) for alert in found.alerts if alert.campaign == campaign}


def test_the_last_finished_week_stands_beside_the_one_before():
    found = account(meta(*daily(1, 7), *daily(8, 15, figures=(1200, 20000, 150, 3, 2400))), today=15)
    assert (found.period, found.period_before) == (Period(day(8), day(14)), Period(day(1), day(7)))
    now = found.total.now
    assert (now.spend, now.ctr, now.cpc, now.cpa, now.roas) == (8400, 0.0075, 8, 400, 2)
    assert found.total.change == {
        **{"spend_per_day": 0.2, "conversions_per_day": -0.4},
        **{"ctr": -0.25, "cpc": 0.6, "cpa": 1, "roas": -0.5},
    }
    assert alerts(found) == {("worse", "cpa"), ("worse", "cpc"), ("worse", "roas")}


def test_months_of_different_lengths_are_compared_per_day():
    may, june = (date(2024, 5, 1), 0, "Tea", 3100, 1, 1, 1, 1), (1, 30, "Tea", 3000, 1, 1, 1, 1)
    found = account(meta(may), meta(june))
    assert (found.days_before, found.total.change["spend_per_day"], found.notes) == (31, 0, [])


def test_the_newer_export_has_the_late_conversions_whenever_it_came():
    older, newer = meta(*daily(1, 5)), meta(*daily(4, 7, figures=(1000, 20000, 200, 6, 4800)))
    for files in ([older, newer], [newer, older]):
        found = account(*files, days=(1, 7))
        assert (found.total.now.spend, found.total.now.conversions, found.notes) == (7000, 39, [])


def test_an_overlap_that_cannot_be_divided_is_said():
    found = account(
        meta((1, 10, "Tea", 1000, 1, 1, 1, 1)), meta((8, 20, "Tea", 1300, 1, 1, 1, 1)), days=(1, 20)
    )
    assert (found.total.now.spend, found.days) == (1300, 13)
    [note] = found.notes
    assert (
        "file1: rows of 'Tea' for 2024-06-01 to 2024-06-10, with a spend of 1,000.00, are not counted" in note
    )


def test_a_summary_is_never_divided_among_its_days():
    found = look(meta((1, 30, "Tea", 3000, 1, 1, 1, 1)), days=(1, 7))
    assert found.accounts == []
    assert "cannot be divided" in found.notes[0]


def test_a_renamed_campaign_counts_once():
    found = account(meta(*daily(1, 5)), meta(*daily(4, 7, "Tea v2")), days=(1, 7))
    assert found.total.now.spend == 7000
    assert "may hold them under other names" in found.notes[0]


def test_ids_tell_a_renamed_campaign_from_its_twin():
    def with_id(rows, number):
        return meta(*((*row, number) for row in rows), extra=",Campaign ID")

    renamed = account(with_id(daily(1, 5), 11), with_id(daily(4, 7, "Tea v2"), 11), days=(1, 7))
    assert [(each.name, each.now.spend) for each in renamed.campaigns] == [("Tea v2", 7000)]
    twins = account(with_id(daily(1, 7), 11), with_id(daily(1, 7), 12), days=(1, 7))
    assert (twins.total.now.spend, twins.notes + renamed.notes) == (14000, [])
    assert account(with_id(daily(1, 7), 11), meta(*daily(1, 7))).total.now.spend == 7000


def test_exports_of_different_campaigns_add_up():
    found = account(meta(*daily(1, 7)), meta(*daily(1, 7, "Gifts", (500, 9000, 1, 1, 1))))
    assert found.total.now.spend == 10500
    assert "'Tea' counted beside file2" in found.notes[0]


def test_ad_sets_are_not_added_to_the_campaigns_that_hold_them():
    halves = [row for name in "AB" for row in daily(1, 7, name, (500, 10000, 1, 1, 1))]
    found = account(meta(*halves).replace(b"Campaign name", b"Ad set name"), meta(*daily(1, 7)))
    assert found.total.now.spend == 7000
    assert "are not counted" in found.notes[0]


def test_another_spend_for_the_same_days_is_said_unless_accounts_explain_it():
    one, two = daily(7, 7), daily(7, 7, figures=(300, 1, 1, 1, 1))
    assert "if it is of another account" in account(meta(*one), meta(*two)).notes[0]
    named = [meta((*rows[0], name), extra=",Account name") for rows, name in ((one, "Shop"), (two, "Cafe"))]
    assert look(*named).spend == {"TWD": 1300}


def test_platforms_are_kept_apart_and_currencies_are_never_added():
    assert look(meta(*daily(7, 7)), GOOGLE).spend == {"TWD": 1050}
    assert look(meta(*daily(7, 7)), GOOGLE.replace(b"TWD", b"USD")).spend == {"TWD": 1000, "USD": 50}
    assert look(meta(*daily(1, 7)), GOOGLE).spend == {}


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(1, 20), st.integers(0, 9), st.booleans()), min_size=1, max_size=5))
def test_however_exports_overlap_no_day_counts_twice_and_none_is_lost_in_silence(spans):
    # Each day's spend is a digit of its own, so the total shows how often each was counted.
    def rows(first, last):
        return (first, last, "Tea", sum(3 ** (n - 1) for n in range(first, last + 1)), 1, 1, 1, 1)

    files = [
        meta(*(rows(n, n) for n in range(first, first + more + 1)))
        if by_day
        else meta(rows(first, first + more))
        for first, more, by_day in spans
    ]
    found = account(*files, days=(1, 29))
    counted = {n: found.total.now.spend // 3 ** (n - 1) % 3 for n in range(1, 30)}
    exported = {n for first, more, _ in spans for n in range(first, first + more + 1)}
    assert all(times <= (n in exported) for n, times in counted.items())
    assert bool(found.notes) == (sum(counted.values()) < len(exported))


def test_nothing_after_the_as_of_date_shows():
    found = look(meta(*daily(1, 20)), meta((1, 25, "Later", 9, 1, 1, 1, 1)), as_of=10)
    assert (found.accounts[0].period, found.spend) == (Period(day(4), day(10)), {"TWD": 7000})
    assert "Later" not in repr(found)


def test_old_data_is_reported_on_only_if_attached_or_asked_for():
    old = meta(*daily(1, 7))
    assert look(old, today=10, attached=False).accounts
    assert look(old, today=11, attached=False).accounts == []
    assert look(old, today=11, attached=False, days=(1, 7)).accounts
    assert look(old, today=11).notes == ["the Meta data ends on 2024-06-07, 4 days before 2024-06-11"]


def test_an_export_without_dates_stands_alone():
    undated = b"Campaign,Impr.,Cost\nTea,100,50\n"
    found = account(undated, undated, targets="daily budget 1")
    assert (found.period, found.total.now.spend, found.alerts) == (None, 50, [])
    assert look(undated, as_of=5).accounts == []


def test_what_is_out_of_line():
    rows = daily(1, 14) + daily(1, 7, "Halted") + daily(8, 14, "Barren", (100, 900, 1, 0, 0))
    rows += daily(1, 7, "Small", (10, 90, 1, 1, 40)) + daily(8, 14, "Small", (14, 90, 1, 1, 40))
    found = account(meta(*rows, (14, 14, "Runaway", 2000, 1, 1, 1, 1)), targets="CPA 210, 每日預算 1,200 元")
    assert alerts(found) == alerts(found, "Small") == set()
    assert alerts(found, "Halted") == {("spend_swing", "spend_per_day")}
    assert alerts(found, "Barren") == {("no_conversions", "spend")}
    assert [(a.value, a.against, a.thin) for a in found.alerts if a.campaign == "Runaway"] == [
        (2000, 210, True)
    ]
    assert {("last_day", "spend_per_day"), ("misses_target", "spend_per_day")} <= alerts(found, None)


def test_a_target_in_another_currency_or_for_an_untracked_value_is_not_applied():
    found = account(meta(*daily(1, 7, figures=(1000, 1, 1, 1, 0))), targets="CPA US$10; ROAS 3")
    assert (found.alerts, found.total.now.roas) == ([], None)
    assert "target is in USD" in found.notes[0]


@pytest.mark.parametrize(
    ("text", "targets", "unread"),
    [
        ("CPA 低於 NT$1,200，ROAS 3 倍以上。", {"cpa": 1200, "roas": 3}, 0),
        (
            "Keep CPC under $12.5 and CTR at least 1.5%. ROAS ≥ 350%",
            {"cpc": 12.5, "ctr": 0.015, "roas": 3.5},
            0,
        ),
        ("Meta: CPA 200, ROAS 4; Google: CPA 500, CPC 9; CPA 300", {"cpa": 200, "roas": 4}, 0),
        ("Summer sale: CPA 100, ROAS 5", {}, 2),
        *[
            (text, {}, 1)
            for text in ("CPA 300 以上就暫停", "CPA 200-300", "CTR 2", "ROAS 300", "CPA 下降 20%")
        ],
    ],
)
def test_a_target_is_read_whole_or_not_at_all(text, targets, unread):
    read = read_targets(text)
    assert (read.of("Meta", "TWD"), len(read.unread)) == (targets, unread)
