"""What he sees of the figure check: its marks, and its sources."""

import re

import msgspec
import pytest

from kingclaw.lib.figures.facts import Fact
from kingclaw.present.conclusions import after_verdict
from kingclaw.present.documents import packet_document
from kingclaw.present.fields import show_fields
from kingclaw.present.figures import marked_text, marks_of
from kingclaw.present.plain import plain_text
from kingclaw.present.sources import sources_of
from tests.support.company import default_company
from tests.support.model import HOLD, call, say, submit

WRONG = {"unsupported": ["68%", "168%", "68", "8%"], "disputed": ["勝率\n68% ≠ 29%"]}


@pytest.fixture(scope="module")
def words():
    return default_company().words


def listed(words, *sources):
    [section] = sources_of([{"sources": msgspec.to_builtins(each)} for each in sources], words)
    return dict(section.parts)


def test_a_disputed_figure_has_its_right_value_and_is_not_also_unchecked(words):
    assert marks_of([WRONG, WRONG, {"unsupported": ["68%", "610"]}], words) == (
        ["數字與工具的結果不符：「勝率 68%」應為 29%。"],
        ("168%", "68", "8%", "610"),
    )
    assert show_fields(WRONG, words) == []


def test_disputes_that_the_warning_has_no_room_for_keep_their_right_values(words):
    many = {"unsupported": [f"{n}%" for n in range(5)], "disputed": [f"勝率 {n}% ≠ 29%" for n in range(5)]}
    [warning], small = marks_of([many], words)
    assert warning.count("應為 29%") == 3 and "另有 2 個" in warning
    assert small == ("勝率 3% ≠ 29%", "勝率 4% ≠ 29%")


@pytest.mark.parametrize("own", [3, "yes", [{"name": "a.csv"}], {"a.csv": 3}, None])
def test_a_tools_own_fields_of_those_names_are_no_marks_and_no_sources(words, own):
    content = dict.fromkeys(("sources", "unsupported", "disputed"), own)
    assert (marked_text("Fine.", [content], words), sources_of([content], words)) == ("Fine.", [])


def test_each_figure_is_listed_once_under_its_result(words):
    rate = Fact(0.293, "backtest", "f-1", "0123456789", "figures.win_rate", "win_rate", "percent")
    close = Fact(558, "price_stats", "f-2", "abcdefabcd", "last_close", "close", about={"date": "2023-08-01"})
    cost = Fact(610, "chairman", "f-3", address="profile.notes", said="成本 610")
    gap = Fact(52, "arithmetic", "f-3", said="差 52", formula="610 - 558", inputs=(cost, close))
    assert listed(words, {"29%": rate, "52": gap}, {"29.3%": rate, "29%": rate, "558 #2": close}) == {
        "backtest（tasks show f-1 --result 23456789）": ["29%、29.3%：勝率 · figures.win_rate"],
        "由程式驗算": ["52：「差 52」 · = 610 - 558"],
        "你說的": ["610：「成本 610」 · profile.notes"],
        "price_stats（tasks show f-2 --result cdefabcd）": ["558：收盤價，2023-08-01 · last_close"],
    }


def test_a_fall_keeps_its_sign_and_one_line_though_two_roles_looked_it_up(words):
    fall = Fact(-0.141, "price_stats", "f-1", "01234567", "returns.1_month", "price_return", "percent")
    again = msgspec.structs.replace(fall, task="f-2", event="76543210")
    assert listed(words, {"14.1%": fall}, {"14.1%": again}) == {
        "price_stats（tasks show f-1 --result 01234567）": ["-14.1%：漲跌幅 · returns.1_month"]
    }


def test_released_sources_name_their_tool_and_task(words):
    old = {"value": 551.0, "tool": "price_levels", "task": "f-3", "in_text": False, "is_size": False}
    assert listed(words, {"551": old, "2%": old | {"value": 0.02, "tool": "rules"}}) == {
        "price_levels（tasks show f-3）": ["551"],
        "策略的規則": ["2%"],
    }


@pytest.mark.parametrize(
    ("summary", "left"),
    [
        ("通過。", ""),
        ("通過", ""),
        ("通過，但樣本太少。", "但樣本太少。"),
        ("通過，建議批准。數字無誤。", "數字無誤。"),
        ("通過率只有三成。", "通過率只有三成。"),
        ("Pass. It holds.", "It holds."),
        ("Pass rates are low.", "Pass rates are low."),
    ],
)
def test_a_review_does_not_give_its_verdict_twice(summary, left):
    assert after_verdict(summary, "通過，建議批准", "通過", "pass") == left


async def test_each_command_in_a_packets_sources_opens_the_result_that_holds_the_figure(
    office, model, kingclaw
):
    flat = call("backtest", code="def on_bar(bar):\n    return 0\n")
    model.script("quant_engineer", flat, call("backtest", code=HOLD), submit(run=2))
    model.script(
        "secretary", say("收盤 {=work.prices.last_close}，報酬 {=work.backtest.figures.total_return}。")
    )
    packet = (await office.quant()).packet
    document = packet_document(packet, office.company, office.company.today, whole=True)
    assert [section.heading[:2] for section in document.sections[-2:]] == ["審查", "數字"]

    opened = dict(re.findall(r"(\w+)（(tasks show .*)）", plain_text(document, office.company.words)))
    prices, run = [await kingclaw.json(*opened[tool].split()) for tool in ("price_stats", "backtest")]
    assert prices["result"] == packet.sections["prices"]
    assert (run["result"]["run"], run["result"]["figures"]) == (2, packet.sections["backtest"]["figures"])
    assert '"total_return": ' in await kingclaw.text(*opened["backtest"].split())
    assert '"last_close"' in await kingclaw.text("tasks", "show", prices["task"])

    [summary] = [task.id for task in await office.client.tasks() if task.role == "secretary"]
    assert opened["backtest"] in await kingclaw.text("tasks", "show", summary)
    ran = await kingclaw("tasks", "show", summary, "--result", "nope")
    assert ran.code == 1 and "no result 'nope'" in ran.err


async def test_an_answer_is_marked_in_the_terminal_but_not_in_a_pipe(kingclaw, model):
    model.always("secretary", say("上個月營收 4,321 萬。"))
    ran = await kingclaw("send", "secretary", "生意如何")
    assert (ran.out, ran.err.count("未能查核的數字：4,321 萬")) == ("上個月營收 4,321 萬。\n", 1)
