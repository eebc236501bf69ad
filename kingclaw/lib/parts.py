"""The parts of a document. Every string is plain text, and much of it was written by a model."""

from typing import NamedTuple

MISSING = "–"  # in place of a figure that is not known


class Paragraph(NamedTuple):
    text: str


class Fact(NamedTuple):
    label: str
    value: str


class Bullets(NamedTuple):
    label: str
    items: list[str]


class Table(NamedTuple):
    """The first column holds labels, and the others figures."""

    header: list[str]
    rows: list[list[str]]


class Code(NamedTuple):
    label: str
    text: str


Part = Paragraph | Fact | Bullets | Table | Code


class Section(NamedTuple):
    heading: str
    parts: list[Part]


class Document(NamedTuple):
    title: str
    warnings: list[str]
    sections: list[Section]
    footer: str = ""
    unchecked: tuple[str, ...] = ()  # figures in its text that code could not check
    opening: tuple[str, ...] = ()  # lines between the title and the warnings
    appendix: tuple[Section, ...] = ()  # only an attached file has these, and they are no reason for one
