"""The output of a task, as its type shows it. A team whose code fails costs him nothing of the content."""

import threading
from collections.abc import Callable
from datetime import date
from typing import NamedTuple

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.outputs import Content, DeliverableType
from kingclaw.company.teams import attempt
from kingclaw.errors import KingClawError
from kingclaw.lib.parts import Code, Fact, Paragraph, Part, Section
from kingclaw.platform.text import to_json
from kingclaw.present.diff import diff_parts
from kingclaw.present.fields import show_fields
from proto.attachments import PICTURES_UNSEEN
from proto.deliverables import ANSWER, NOTHING
from proto.diff import StateDiff
from proto.work import Packet

_drawing = threading.Lock()  # matplotlib is not thread-safe


class Picture(NamedTuple):
    """What to draw beside an output. `draw_picture` takes a while, so it is left until the post is sent."""

    type: str
    hash: str
    caption: str


def describe(
    kind: str, content: Content, company: Company, *, whole: bool, packet: Packet | None = None
) -> list[Part]:
    words, show, in_packet = (
        company.words,
        company.output_type(kind).show,
        company.output_type(kind).in_packet,
    )
    parts: list[Part] | None
    if whole and packet and in_packet:
        parts = attempt(kind, lambda: _checked(in_packet(content, words, packet)))
    elif show:
        parts = attempt(kind, lambda: _checked(show(content, words, whole)))
    else:
        parts = _describe(kind, content, company)
    if parts is None:
        parts = [Paragraph(words("warning.shown_plainly", type=kind)), *show_fields(content, words)]
    if whole and (unseen := content.get("unseen")):  # first, so that no length of text pushes it off a post
        parts.insert(0, Fact(words("field.unseen"), words("mark.list").join(unseen)))
    return parts


def appendix(kind: str, content: Content, company: Company) -> list[Section]:
    words, write = company.words, company.output_type(kind).appendix
    if write is None:
        return []
    found = attempt(
        kind, lambda: [Section(str(name), _checked(each)) for name, each in write(content, words)]
    )
    return [Section(kind, [Paragraph(words("warning.shown_plainly", type=kind))])] if found is None else found


def hazards(kind: str, content: Content, company: Company, today: date) -> list[str]:
    words, warn = company.words, company.output_type(kind).warnings
    unseen = (
        [words("attachments.unseen_by_author")] if content.get(PICTURES_UNSEEN) and kind != "review" else []
    )
    if not _is_known(kind, company):
        return [words("warning.shown_plainly", type=kind), *unseen]
    return [*(lines_from_team(kind, lambda: warn(content, words, today), company) if warn else []), *unseen]


def picture_of(kind: str, content: Content, company: Company) -> Picture | None:
    drawing = company.output_type(kind).drawing
    if drawing is None or not content.get(drawing.field):
        return None
    return Picture(kind, content[drawing.field], company.words.get(drawing.caption, ""))


def draw_picture(kind: str, stored: bytes, company: Company) -> bytes:
    if (drawing := company.output_type(kind).drawing) is None:
        raise KingClawError(f"no team can draw a {kind}")
    with _drawing:
        return drawing.draw(stored, company.words) if drawing.takes_words else drawing.draw(stored)


def lines_from_team(about: str, write: Callable[[], list[str]], company: Company) -> list[str]:
    lines = attempt(about, lambda: [*map(str, write())])
    return [company.words("warning.shown_plainly", type=about)] if lines is None else lines


def _checked(parts: list[Part]) -> list[Part]:
    """A number where a text belongs would otherwise fail later, in the middle of a post."""
    if not all(isinstance(part, Part) for part in parts):
        raise TypeError("a card is a list of the SDK's parts")
    return [msgspec.convert(tuple(part), type(part)) for part in parts]


def _is_known(kind: str, company: Company) -> bool:
    is_built_in = kind in (ANSWER, NOTHING) or kind in company.tools
    return is_built_in or company.teams.find(DeliverableType, kind) is not None


def _describe(kind: str, content: Content, company: Company) -> list[Part]:
    if kind == ANSWER:
        return [Paragraph(content["text"])]
    if kind == NOTHING:
        return [Paragraph(company.words("jobs.nothing"))]
    if kind == "state_diff":
        return diff_parts(msgspec.convert(content, StateDiff), company)
    if kind == "digest" and "diff" in content:
        return [Paragraph(content["summary"]), *_describe("state_diff", content["diff"], company)]
    if kind == "review" and content.get("role"):
        content = content | {"role": company.title_of(content["role"])}
    if deliverable := company.teams.find(DeliverableType, kind):
        return show_fields(content, company.words, deliverable.choices)
    if kind not in company.tools:
        return show_fields(content, company.words)
    if isinstance(summary := content.get("summary"), str):  # a tool's own words
        return [Paragraph(summary)] if summary else []
    return [Code(kind, to_json(content))]
