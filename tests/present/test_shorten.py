import pytest
from rich.cells import cell_len

from kingclaw.present.shorten import sentences, shorten


@pytest.mark.parametrize(
    ("text", "width", "shown"),
    [
        ("**Short**\nenough.", 40, "Short enough."),
        ("It rose by 3.5%. Then it fell again, and again.", 30, "It rose by 3.5%…"),
        ("收盤站上年線就買進。跌破就出場，不留倉。", 32, "收盤站上年線就買進…"),
        ("One two three four five", 16, "One two three…"),
        ("x" * 50, 10, "x" * 9 + "…"),
        ("Early." + " " * 500 + "Late.", 20, "Early.…"),
    ],
)
def test_prose_is_cut_at_its_best_pause(text, width, shown):
    assert shorten(text, width) == shown


@pytest.mark.parametrize(
    "figure",
    [
        *("1,200.50 TWD", "NT$1,200", "USD 500", "−3.25%", "500 萬", "12.3億元", "3.5 million", "1，075"),
        *("545–551", "10% 到 20%", "2022-03-15", "三百五十萬"),
    ],
)
@pytest.mark.parametrize(
    "around", ["The limit is {} for the whole of it", "這次的上限訂在{}而且不會再提高了"]
)
def test_no_width_cuts_a_figure(figure, around):
    text = around.format(figure)
    start = text.index(figure)
    for width in range(4, cell_len(text)):
        shown = shorten(text, width)
        assert cell_len(shown) <= width and shown.endswith("…")
        assert not start < len(shown) - 1 < start + len(figure), shown


@pytest.mark.parametrize(
    ("text", "width", "shown"),
    [
        ("**Short**\nenough", 40, "Short enough"),
        ("It rose by 3.5%. It fell. Then it fell again.", 30, "It rose by 3.5%. It fell. …"),
        ("收盤創新高，且高於年線，次日買進。跌破就出場。", 10, "收盤創新高，且高於年線，次日買進。…"),
        ("It made 9% vs. 5% for U.S. Treasuries. No more.", 10, "It made 9% vs. 5% for U.S. Treasuries. …"),
        ("結論：\n1. 不要買\n2. 等月底再看", 10, "結論： 1. 不要買…"),
        (
            "Buy when it is above the average, " + "and only then " * 9,
            10,
            "Buy when it is above the average…",
        ),
        ("Early." + " " * 500 + "Late.", 20, "Early.…"),
        ("先不買。\n等月底。", 40, "先不買。等月底。"),
        ("", 10, ""),
    ],
)
def test_sentences_are_whole_unless_the_first_is_far_too_long(text, width, shown):
    assert sentences(text, width, 50) == shown
