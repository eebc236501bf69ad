"""Printing. With `--json`, stdout gets the one value and nothing else."""

import sys
from collections.abc import Iterable, Sequence
from datetime import date, datetime

import msgspec
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from kingclaw.company.schema import Company
from kingclaw.present.parts import Bullets, Code, Document, Fact, Paragraph, Part, Table
from kingclaw.text import printable
from proto.views import Approval, Flow


def plain(text: str, style: str = "") -> Text:
    """The only way that text reaches the screen: it is never markup, and never an escape sequence."""
    return Text(printable(text), style)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(value)) + b"\n")
    sys.stdout.buffer.flush()


class Terminal:
    def __init__(self, company: Company, command: str, json: bool) -> None:
        self.company = company
        self.words = company.words
        self.command = command
        self.json = json
        # The terminal does the wrapping: rich breaks at spaces, which Chinese does not have.
        self.console = Console(soft_wrap=True, highlight=False, quiet=json)
        self.errors = Console(soft_wrap=True, highlight=False, stderr=True)
        self.animated = self.console.is_terminal and not json

    @property
    def today(self) -> date:
        return datetime.now(self.company.zone).date()

    def time(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.company.zone):%Y-%m-%d %H:%M:%S}"

    def title(self, of: Flow | Approval) -> str:
        label = self.words("terminal.rehearsal")
        return self.words("mark.aside", text=of.title, aside=label) if of.rehearsal else of.title

    def value(self, value: object) -> None:
        if self.json:
            print_json(value)

    def line(self, text: str = "", style: str = "") -> None:
        self.console.print(plain(text, style))

    def heading(self, text: str) -> None:
        self.line(text, "bold")

    def progress(self, mark: str, style: str, text: str, detail: str = "") -> None:
        line = Text.assemble(plain(mark, style), plain(f" {text}  "), plain(detail, "dim"))
        line.rstrip()
        self.console.print(line)

    def notice(self, key: str, **values: object) -> None:
        self.errors.print(plain(self.words(key, command=self.command, **values), "yellow"))

    def left_running(self, flow: Flow) -> None:
        self.notice("terminal.left", id=flow.id)
        self.commands(
            {"go_on": f"tasks flow resume {flow.id}", "cancel": f"tasks flow cancel {flow.id}"}, True
        )

    def commands(self, commands: dict[str, str], to_stderr: bool = False) -> None:
        """What he can type next, by the key of its label."""
        rows = [[self.words(f"terminal.{key}"), f"{self.command} {rest}"] for key, rest in commands.items()]
        for row in _aligned(rows):
            (self.errors if to_stderr else self.console).print(plain(f"  {row}"))

    def table(self, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        header, *lines = _aligned([[self.words(f"column.{column}") for column in columns], *rows])
        if lines:
            self.line(header, "bold")
        self.line("\n".join(lines) or self.words("terminal.none"))

    def document(self, document: Document) -> None:
        self.line()
        self.line(f"━━ {document.title} ━━", "bold")
        for warning in document.warnings:
            self.line(f"⚠ {warning}", "yellow")
        for section in document.sections:
            self.line()
            self.line(f"■ {section.heading}", "bold cyan")
            self.parts(section.parts)
        self.line()
        self.line(document.footer, "dim")

    def parts(self, parts: Iterable[Part]) -> None:
        colon = self.words("mark.colon")
        for part in parts:
            match part:
                case Paragraph(text):
                    self.line(_indent(text))
                case Fact(label, value):
                    self.console.print(
                        plain(f"  {label}{colon}", "bold"), plain(_indent(value).lstrip()), sep=""
                    )
                case Bullets(label, items):
                    if label:
                        self.line(f"  {label}{colon}".rstrip(), "bold")
                    self.line("\n".join(f"  • {_indent(item, 4).lstrip()}" for item in items))
                case Table(header, rows):
                    first, *lines = _aligned([header, *rows], figures=True)
                    self.line(_indent(first), "bold")
                    self.line(_indent("\n".join(lines)))
                case Code(label, text):
                    self.line(f"  {label}{colon}".rstrip(), "bold")
                    self.line(_indent(text, 4))


def _indent(text: str, width: int = 2) -> str:
    """Headings alone start at the margin, so that a model's text cannot pass for one."""
    return "\n".join((" " * width + line).rstrip() for line in text.rstrip().splitlines())


def _aligned(rows: Sequence[Sequence[str]], *, figures: bool = False) -> list[str]:
    """Columns that are never cut short, since ids are copied out of them."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def pad(cell: str, column: int) -> str:
        space = " " * (widths[column] - cell_len(cell))
        return space + cell if figures and column else cell + space

    return ["  ".join(pad(cell, column) for column, cell in enumerate(row)).rstrip() for row in rows]
