"""A figure is given only its own source, and tracing changes no word."""

import pytest

from kingclaw.lib.figures.facts import Fact
from kingclaw.present.excerpts import Line, excerpt
from kingclaw.present.outputs import describe
from kingclaw.present.tracing import Tracer
from proto.work import Packet, Usage
from tests.support.company import default_company

COMPANY = default_company()
SOURCE = {"value": 20, "tool": "price_stats", "task": "t", "address": "last_close"}


def traced(kind, content):
    packet = Packet("A packet", "publication", False, {}, {}, {"it": content}, {"it": kind}, (), (), Usage())
    shown = describe(kind, content, COMPANY, whole=True)
    parts = Tracer(packet, COMPANY).section("it", shown)
    assert parts == shown
    texts = (part[-1] for part in parts)
    return [
        (text[start - 2 : end], t.standing)
        for text in texts
        for start, end, t in getattr(text, "figures", ())
    ]


def test_a_window_or_a_date_is_not_taken_for_a_figure_that_equals_it():
    text = "20 日均線在 2024-03-20 轉強，收盤 20，不是 120。"
    assert traced("answer", {"text": text, "sources": {"20": SOURCE}}) == [("盤 20", "sourced")]


def test_a_doubt_outweighs_a_source_of_the_same_spelling():
    content = {"text": "收盤 20，也有 20 家。", "sources": {"20": SOURCE}, "unsupported": ["20"]}
    assert [standing for _, standing in traced("answer", content)] == ["unchecked"] * 2


def test_a_model_cannot_write_a_tag():
    assert traced("answer", {"text": "\U000f0000999，收盤 20", "sources": {"20": SOURCE}}) == []


@pytest.mark.parametrize(
    ("result", "address", "line"),
    [
        ({"columns": ["a", "b"], "rows": [[1, 2], [20, 20]]}, "rows[1].b", Line("b", "", "20")),
        ({"text": "Up 5 to 20 today"}, "text", Line("text", "Up 5 to ", "20", " today")),
        ({"text": "[erased]"}, "text", None),
        ({"close": 21}, "close", None),
    ],
)
def test_only_the_value_at_the_address_is_marked(result, address, line):
    found = excerpt(result, Fact(20, "tool", "task", address=address), COMPANY.vocabulary)
    assert (found and [each for each in found.lines if each.marked]) == (line and [line])
