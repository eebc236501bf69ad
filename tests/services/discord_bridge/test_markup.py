import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from services.discord_bridge.markup import chunks, fit, length, literal, spoken

FAMILY, FLAG = "👨‍👩‍👧‍👦", "🇹🇼"
PIECES = [
    "台積電上漲",
    "。",
    "word ",
    "\n",
    "\n\n",
    FAMILY,
    FLAG,
    "👍🏽",
    "\n```python\n",
    "\n```\n",
    "x" * 90,
    "\\*",
]


def substance(text):
    return re.sub(r"```(python)?|\s", "", text)


@given(st.lists(st.sampled_from(PIECES), max_size=120).map("".join), st.integers(60, 300))
def test_chunks_fit_fences_balance_and_nothing_is_lost(text, limit):
    pieces = chunks(text, limit)
    assert all(0 < length(piece) <= limit and piece.count("```") % 2 == 0 for piece in pieces)
    assert substance("".join(pieces)) == substance(text)
    for emoji in (FAMILY, FLAG, "👍🏽"):
        assert sum(piece.count(emoji) for piece in pieces) == text.count(emoji)
    assert length(fit(text, limit, "(more)")) <= limit


def test_chinese_breaks_after_a_full_stop():
    text = "台積電今日上漲，外資連續買超，成交量明顯放大。" * 400
    pieces = chunks(text)
    assert len(pieces) == 5 and all(piece.endswith("。") for piece in pieces)


def test_a_long_fence_is_opened_again_in_its_language():
    pieces = chunks("```python\n" + "print(1)\n" * 600 + "```")
    assert len(pieces) == 3 and all(p.startswith("```python\nprint") and p.endswith("\n```") for p in pieces)


@pytest.mark.parametrize("render", [literal, spoken])
def test_no_text_becomes_a_mention_or_a_link_that_hides_its_address(render):
    shown = render("@everyone @here <@123456789012345678> <@&123456789012345678> [bank](https://x.test)")
    assert not re.search(r"@everyone|@here|<@&?\d|(?<!\\)\]\(", shown)


def test_literal_text_cannot_format_itself_as_a_heading():
    assert literal("# 回測\n-# **總報酬**") == "\\# 回測\n\\-# \\*\\*總報酬\\*\\*"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("（偏多，https://x.test/a_b?c=1&d=~e）", "（偏多，<https://x.test/a_b?c=1&d=~e>）"),
        ("(see https://x.test/台積電_(公司)).", "(see <https://x.test/台積電_(公司)>)."),
        ("https://x.test/a. *b*", "<https://x.test/a>. \\*b\\*"),
        ("[bank](https://x.test)", "\\[bank\\](<https://x.test>)"),
    ],
)
def test_a_source_stays_a_link_that_works(text, shown):
    assert literal(text) == shown
