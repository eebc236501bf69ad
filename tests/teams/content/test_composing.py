import io
from itertools import product

import pytest
from PIL import Image, ImageDraw

from kingclaw.errors import BadInput
from kingclaw.teams.content.formats import FORMATS, excesses
from kingclaw.teams.content.pictures import colours
from kingclaw.teams.content.pictures.compose import compose, lay_out
from kingclaw.teams.content.pictures.design import Design
from kingclaw.teams.content.pictures.lines import wrap
from tests.support.documents import saved

WORDS = {"headline": "把山上的霧，泡進杯裡", "detail": "冬茶上市 NT$680", "action": "立即預購"}


def picture(image, name="line_ad", **design):
    return Image.open(io.BytesIO(compose(saved(image.save, "JPEG"), Design("a", name, **design)).jpeg))


@pytest.mark.parametrize(
    ("text", "width", "lines"),
    [
        ("把山上的霧，泡進杯裡", 8, ["把山上的霧，", "泡進杯裡"]),
        ("一二三四五，六", 5, ["一二三", "四五，六"]),
        ("一二三「四五」六", 5, ["一二三", "「四五」六"]),
        ("只要NT$1,280起", 9, ["只要", "NT$1,280起"]),
        ("全館滿千85折再送禮", 6, ["全館滿千", "85折再送禮"]),
        ("冬茶\n，上市\n\n了", 9, ["冬茶，上市", "了"]),
        ("Winter tea is here", 10, ["Winter tea", "is here"]),
    ],
)
def test_no_line_starts_with_a_stop_ends_with_a_bracket_or_parts_a_price(text, width, lines):
    assert wrap(text, width, 2, len).texts == lines


@pytest.mark.parametrize(
    ("design", "refusal"),
    [
        ({"headline": "茶" * 60}, r"`headline` does not fit.* 2 line\(s\) of \d+ Chinese"),
        ({"headline": "一\n二\n三"}, "`headline` does not fit"),
        ({"action": "W" * 80}, "`action` does not fit"),
        ({"detail": "好喝🍵"}, r"the font has no 🍵 \(U\+1F375\)"),
        ({"headline": "好\x00喝"}, r"U\+0000"),
        ({"name": "google_search"}, "has no picture"),
    ],
)
def test_what_cannot_be_set_is_refused(design, refusal):
    with pytest.raises(BadInput, match=refusal):
        picture(Image.new("RGB", (64, 64)), **design)


def test_words_keep_to_the_margins_and_clear_of_what_the_app_covers():
    for (name, each), side in product(FORMATS.items(), ["top", "bottom", "left", "right"]):
        if each.size:
            (width, height), margin = each.size, min(each.size) // 20
            layout = lay_out(Design("a", name, **WORDS, words_at=side), each.size)
            left, top, right, bottom = layout.words
            assert margin <= left < right <= width - margin
            assert top >= max(margin, int(each.covered[0] * height))
            assert height - bottom >= max(margin, int(each.covered[1] * height))
            assert all(
                run.font.getlength(line) <= right - left for run in layout.block.runs for line in run.lines
            )


@pytest.mark.parametrize("focus", [0.5, None])
def test_a_circle_stays_round(focus):
    image = Image.new("RGB", (400, 800))
    ImageDraw.Draw(image).ellipse((150, 350, 250, 450), "white")
    left, top, right, bottom = picture(image, focus=focus).convert("L").point(lambda v: v > 250).getbbox()
    assert right - left == pytest.approx(bottom - top, abs=3)


def test_words_can_be_read_on_a_ground_that_is_both_black_and_white():
    image = Image.new("RGB", (1200, 628))
    image.paste("white", (600, 0, 1200, 628))
    result = picture(image, headline="一")
    ink = result.getpixel((600, 38 + 46))
    for x in (100, 1100):
        assert colours.contrast(ink, result.getpixel((x, 80))) >= 4.4


@pytest.mark.parametrize(
    ("name", "text", "headline", "over"),
    [
        ("google_search", "茶" * 45, "茶" * 14 + "ab", []),
        ("google_search", "茶" * 45 + "a", "茶" * 15 + "！", [("text", 91), ("headline", 32)]),
        ("line_ad", "茶" * 75, "茶" * 21, [("headline", 21)]),
        ("line_message", "茶" * 499 + "🍵", None, [("text", 501)]),
        ("instagram_feed", "#茶" * 31, None, [("hashtags", 31)]),
    ],
)
def test_length_is_counted_as_the_platform_counts_it(name, text, headline, over):
    assert [(each.field, each.length) for each in excesses(name, text, headline)] == over
