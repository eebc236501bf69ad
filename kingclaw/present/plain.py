"""A document as lines of plain text, for a terminal or an attached file."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from rich.cells import cell_len

from kingclaw.lib.parts import Bullets, Code, Document, Fact, Paragraph, Part, Table
from kingclaw.lib.words import Words
from kingclaw.platform.text import printable
from kingclaw.present.figures import unchecked_line

Style = Literal["", "title", "warning", "heading", "label", "footer"]
Line = list[tuple[str, Style]]


def plain_text(document: Document, words: Words) -> str:
    document = document._replace(sections=[*document.sections, *document.appendix])
    lines = ("".join(text for text, _ in line) for line in document_lines(document, words))
    return printable("\n".join(lines)) + "\n"


def document_lines(document: Document, words: Words) -> Iterator[Line]:
    yield [(f"━━ {document.title} ━━", "title")]
    for line in document.opening:
        yield [(line, "label")]
    for warning in document.warnings:
        yield [(f"⚠ {warning}", "warning")]
    for section in document.sections:
        yield [(f"\n■ {section.heading}", "heading")]
        yield from part_lines(section.parts, words)
    unchecked = unchecked_line(document.unchecked, words)
    if footer := "\n".join(filter(None, [unchecked, document.footer])):
        yield [(f"\n{footer}", "footer")]


def part_lines(parts: Iterable[Part], words: Words) -> Iterator[Line]:
    colon = words("mark.colon")
    for part in parts:
        if isinstance(part, Bullets | Code) and part.label:
            yield [(_indent(part.label + colon), "label")]
        match part:
            case Paragraph(text):
                yield [(_indent(text), "")]
            case Fact(label, value):
                yield [(f"  {label}{colon}", "label"), (_indent(value, 4).lstrip(), "")]
            case Bullets(_, items):
                yield [("\n".join(f"  • {_indent(item, 4).lstrip()}" for item in items), "")]
            case Table(header, rows):
                first, *lines = aligned([header, *rows], figures=True)
                yield [(_indent(first), "label")]
                yield [(_indent("\n".join(lines)), "")]
            case Code(_, text):
                yield [(_indent(text, 4), "")]


def aligned(rows: Sequence[Sequence[str]], *, figures: bool = False) -> list[str]:
    """Columns that are never cut short, since ids are copied out of them."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def pad(cell: str, column: int) -> str:
        space = " " * (widths[column] - cell_len(cell))
        return space + cell if figures and column else cell + space

    return ["  ".join(pad(cell, column) for column, cell in enumerate(row)).rstrip() for row in rows]


def _indent(text: str, width: int = 2) -> str:
    """Headings alone start at the margin, so that a model's text cannot pass for one."""
    return "\n".join((" " * width + line).rstrip() for line in text.rstrip().splitlines())
