"""Any deliverable can be shown, whatever its fields and whatever its team's code does."""

from dataclasses import replace
from datetime import date
from typing import Literal

import msgspec
import pytest

from kingclaw import sdk
from kingclaw.company.teams import Registry
from kingclaw.errors import BadInput
from kingclaw.lib.parts import Bullets, Fact, Paragraph
from kingclaw.present import conclusions
from kingclaw.present.outputs import describe, draw_picture, hazards
from proto.deliverables import Deliverable
from proto.work import Packet, PacketReview, Usage
from tests.support.company import default_company

COMPANY = default_company(KINGCLAW_LANGUAGE="en")


class Quote(sdk.Deliverable, frozen=True):
    confidence: Literal["high", "certain"]
    text: str


def with_quote(**options):
    team = sdk.Team("tests.support.company", sdk.DeliverableType("quote", Quote, **options))
    return replace(COMPANY, teams=Registry({**COMPANY.teams.installed, "sales": team}))


@pytest.mark.parametrize(
    ("content", "part"),
    [
        ({"terms": {"days": 30, "paid": False}}, Bullets("terms", ["days: 30", "paid: No"])),
        (
            {"lines": [{"item": "tea", "size": {"kg": 2.5}, "tags": ["a", "b"], "note": None}]},
            Bullets("lines", ["item: tea, size: (kg: 2.5), tags: a; b, note: –"]),
        ),
        ({"total": 1234567.891}, Fact("total", "1,234,567.891")),
        ({"count": 0}, Fact("count", "0")),
        ({"confidence": "certain"}, Fact("Confidence", "certain")),
        ({"confidence": "high"}, Fact("Confidence", COMPANY.words("choice.high"))),
        ({"text": "no_trade"}, Fact(COMPANY.words("field.text"), "no_trade")),
    ],
)
def test_a_field_of_any_shape_is_shown(content, part):
    shown = describe("quote", {"summary": "In short.", **content}, with_quote(), whole=True)
    assert shown == [Paragraph("In short."), part]


def test_a_field_or_value_that_one_of_our_own_types_gains_is_shown():
    content = {"summary": "S.", "direction": "hedged", "levels": {"stop": 9}, "legs": [{"side": "buy"}]}
    assert describe("strategy", content, COMPANY, whole=True)[1:] == [
        Fact("Direction", "hedged"),
        Bullets("levels", ["stop: 9"]),
        Bullets("legs", ["side: buy"]),
    ]


@pytest.mark.parametrize(
    "show", [lambda *_: 1 / 0, lambda *_: [Fact("Total", 5)], lambda *_: ["text"], lambda *_: None]
)
def test_a_card_that_fails_gives_way_to_the_plain_fields(show):
    company = with_quote(show=show, warnings=lambda *_: 1 / 0)
    warning = company.words("warning.shown_plainly", type="quote")
    assert describe("quote", {"summary": "S."}, company, whole=True) == [Paragraph(warning), Paragraph("S.")]
    assert hazards("quote", {"summary": "S."}, company, date(2024, 1, 1)) == [warning]


def test_a_drawing_is_given_the_words_only_if_it_asks():
    plain = sdk.Drawing("data", lambda stored: stored.upper(), "caption")
    worded = sdk.Drawing("data", lambda stored, words: words("choice.yes").encode(), takes_words=True)
    assert [draw_picture("quote", b"png", with_quote(drawing=each)) for each in (plain, worded)] == [
        b"PNG",
        b"Yes",
    ]


def concluded(company, *advice):
    reviews = tuple(PacketReview("Review", "task", "pass", "Fine.", (), each) for each in advice)
    packet = Packet("Quote", "payment", False, {}, {}, {"q": {}}, {"q": "quote"}, reviews, (), Usage())
    return conclusions.of_packet(packet, company).conclusions


@pytest.mark.parametrize(
    ("advice", "said", "against"),
    [
        ([None], "pass", False),
        (["approve", None], "pass", False),
        ([None, "approve"], "pass, and advises approving", False),
        (["reject", "revise", "approve"], "pass, but advises rejecting it", True),
    ],
)
def test_advice_against_from_any_review_is_the_conclusion(advice, said, against):
    assert concluded(with_quote(), *advice) == [sdk.Conclusion(f"Reviewer: {said}", against)]


@pytest.mark.parametrize("pick", [lambda *_: 1 / 0, lambda *_: sdk.Highlights([sdk.Conclusion(5)])])
def test_highlights_that_fail_are_not_passed_over_in_silence(pick):
    warning = COMPANY.words("warning.shown_plainly", type="quote")
    assert concluded(with_quote(highlights=pick)) == [sdk.Conclusion(warning, against=True)]


@pytest.mark.parametrize("name", ["sources", "unsupported", "disputed"])
def test_a_schema_cannot_have_a_field_that_the_check_attaches(name):
    schema = msgspec.defstruct("Quote", [(name, str)], bases=(Deliverable,), frozen=True)
    with pytest.raises(BadInput, match=f"the core attaches `{name}`"):
        sdk.DeliverableType("quote", schema)
