"""Printing. With `--json`, stdout gets the one value and nothing else."""

import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

import msgspec
from rich.console import Console
from rich.text import Text

from kingclaw.company.company import Company
from kingclaw.lib.parts import Document, Part
from kingclaw.platform.text import printable
from kingclaw.present.plain import Line, aligned, document_lines, part_lines
from proto.erasure import SecretRemoved
from proto.events import Event
from proto.views import Flow

_STYLES = {
    "": "",
    "title": "bold",
    "warning": "yellow",
    "heading": "bold cyan",
    "label": "bold",
    "footer": "dim",
}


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
        self.told_of_secret = False
        # The terminal does the wrapping: rich breaks at spaces, which Chinese does not have.
        self.console = Console(soft_wrap=True, highlight=False, quiet=json)
        self.animated = self.console.is_terminal and not json
        # On one screen, notices must go through the console that draws the spinner.
        shared = self.animated and sys.stderr.isatty()
        self.errors = self.console if shared else Console(soft_wrap=True, highlight=False, stderr=True)

    def time(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.company.zone):%Y-%m-%d %H:%M:%S}"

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
        if self.animated and detail:
            line.truncate(self.console.width, overflow="ellipsis")
        self.console.print(line)

    def notice(self, key: str, **values: object) -> None:
        self.warn(self.words(key, command=self.command, **values))

    def warn(self, text: str, style: str = "yellow") -> None:
        self.errors.print(plain(text, style))

    def secret_removed(self) -> None:
        """Once, however many there are."""
        if not self.told_of_secret:
            self.told_of_secret = True
            self.notice("secrets.removed")

    def secret_in_result(self, event: Event) -> None:
        """Any other event is passed over."""
        if event.type == SecretRemoved.TYPE and isinstance(event.body, SecretRemoved):
            role = self.company.title_of(event.actor)
            self.notice("secrets.in_result", role=role, tool=event.body.tool, flow=event.flow)

    def left_running(self, flow: Flow) -> None:
        self.notice("terminal.left", id=flow.id)
        self.commands(
            {"go_on": f"tasks flow resume {flow.id}", "cancel": f"tasks flow cancel {flow.id}"}, True
        )

    def commands(self, commands: dict[str, str], to_stderr: bool = False) -> None:
        """What he can type next, by the key of its label."""
        rows = [[self.words(f"terminal.{key}"), f"{self.command} {rest}"] for key, rest in commands.items()]
        for row in aligned(rows):
            (self.errors if to_stderr else self.console).print(plain(f"  {row}"))

    def table(self, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        header, *lines = aligned([[self.words(f"column.{column}") for column in columns], *rows])
        if lines:
            self.line(header, "bold")
        self.line("\n".join(lines) or self.words("terminal.none"))

    def document(self, document: Document) -> None:
        self.line()
        self._print(document_lines(document, self.words))

    def parts(self, parts: Iterable[Part]) -> None:
        self._print(part_lines(parts, self.words))

    def _print(self, lines: Iterable[Line]) -> None:
        for line in lines:
            self.console.print(Text.assemble(*(plain(text, _STYLES[style]) for text, style in line)))
