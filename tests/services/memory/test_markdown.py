from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from kingclaw.present.memory_markdown import changes_in, read_items, render, tidy
from proto.memory import Change, Entry

PIECES = [
    "台積電",
    "\n",
    "\n\n",
    "- ",
    "# ",
    "  ",
    "\t",
    "```",
    "<!--",
    "-->",
    "<!-- id=x sum=0 -->",
    "1. ",
    "\u2028",
    "---",
]


def entry(number, text):
    day, at = date(2024, 1, 1), datetime(2024, 1, 1, tzinfo=UTC)
    return Entry(
        "ceo",
        f"a b/{number}",
        "memory",
        day,
        text,
        "ceo",
        "written",
        None,
        False,
        False,
        "active",
        at,
        day,
        number,
        number,
    )


@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join).map(tidy).filter(bool), max_size=5)
)
def test_any_text_survives_a_trip_through_its_file(texts):
    entries = [entry(number, text) for number, text in enumerate(texts, 1)]
    exported = render("ceo", entries, UTC)["MEMORY.md"]
    assert [(item.id, item.text) for item in read_items(exported)] == [(e.id, e.text) for e in entries]
    assert changes_in(exported, "memory", None, entries) == []


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n- ", "\n* "),
        lambda text: text.replace("\n- ", "\n\n\n- ").rstrip(),
        lambda text: text.replace("\n  ", "\n\t"),
        lambda text: text.replace("\n  ", "\n"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n".join(line for line in text.splitlines() if "id=" not in line),
    ],
)
def test_an_editors_reformatting_changes_nothing(save):
    entries = [entry(1, "第一條\n第二行"), entry(2, "第二條")]
    assert changes_in(save(render("ceo", entries, UTC)["MEMORY.md"]), "memory", None, entries) == []


def test_comments_with_no_break_spaces_still_name_their_entries():
    entries = [entry(1, "第一條"), entry(2, "第二條")]
    saved = render("ceo", entries, UTC)["MEMORY.md"].replace(" ", "\xa0").replace("二", "2")
    assert changes_in(saved, "memory", None, entries) == [Change("第2條", "a b/2", seen=2)]


def test_a_file_written_by_hand_adds_and_removes_nothing_that_it_never_held():
    text = "# 規則\n\n第一段\n接著\n\n```\n- code\n\nmore\n```\n\n1. 一\n2) 二\n"
    wanted = ["第一段\n接著", "```\n- code\n\nmore\n```", "一", "二"]
    assert changes_in(text, "memory", None, [entry(1, "舊的")]) == [Change(each) for each in wanted]


def test_a_line_moved_here_from_another_file_is_added():
    note = replace(entry(2, "升級的筆記"), kind="note")
    files = render("ceo", entries := [entry(1, "舊的"), note], UTC)
    moved = files["MEMORY.md"] + files[note.path].partition("\n\n")[2]
    assert changes_in(moved, "memory", None, entries) == [Change("升級的筆記")]


@pytest.mark.parametrize("elsewhere", [{"role": "engineer"}, {"created": 8}])
def test_a_file_of_another_role_or_company_only_adds(elsewhere):
    theirs = [replace(entry(1, "共同的"), **elsewhere), entry(9, "他們的")]
    copied = render("ceo", theirs, UTC)["MEMORY.md"]
    assert changes_in(copied, "memory", None, [entry(1, "共同的"), entry(2, "我們的")]) == [Change("他們的")]
