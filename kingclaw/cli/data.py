"""`kingclaw data`. It needs no server."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from kingclaw.channels.terminal import Terminal
from kingclaw.cli.command_scope import read_company
from kingclaw.cli.runtime import Json, group
from kingclaw.company.company import Company
from kingclaw.errors import BadInput
from kingclaw.lib.files import read_file
from kingclaw.lib.parts import Bullets, Fact, Part
from kingclaw.lib.tables import MAX_FILE_BYTES, Account, Table, naming, read_tables
from kingclaw.lib.words import Words
from kingclaw.platform.settings import Settings
from kingclaw.sdk import FileKind

_SHOWN_ROWS = 12


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV or Excel.")],
    # Only a name here: the kind of file that lists the option gives it its meaning.
    symbol: Annotated[str | None, typer.Option(metavar="S", help="Whose prices these are.")] = None,
    json: Json = False,
) -> None:
    """Show what is understood of a file that a team can read, and what is dropped."""
    terminal = Terminal(read_company(), Settings().command, json)
    words, content = terminal.words, read_file(file, MAX_FILE_BYTES)
    with naming(file.name):
        tables = read_tables(content)
        kind = _kind_of(tables, terminal.company)
        value, facts, account = kind.inspect(tables, **_options(kind, terminal, symbol=symbol))
    terminal.heading(words.get(f"data.{value['kind']}", "{name}").format(name=file.name))
    terminal.parts(
        [*(Fact(words.get(f"data.{key}", key), text) for key, text in facts.items()), *_parts(account, words)]
    )
    terminal.value(value | msgspec.structs.asdict(account))


def _kind_of(tables: list[Table], company: Company) -> FileKind:
    kinds = sorted(company.teams.every(FileKind), key=lambda kind: kind.by_default)
    for kind in kinds:
        if kind.by_default or any(map(kind.holds, tables)):
            return kind
    raise BadInput("no team that is switched on can read this kind of table")


def _options(kind: FileKind, terminal: Terminal, **typed: str | None) -> dict[str, str]:
    given = {name: value for name, value in typed.items() if value is not None}
    for name in given.keys() - kind.options:
        terminal.warn(f"--{name} is ignored: it does not apply to a file of {kind.name}")
    return {name: value for name, value in given.items() if name in kind.options}


def _parts(account: Account, words: Words) -> list[Part]:
    parts: list[Part] = [Fact(words("data.sheet"), account.sheet)] if account.sheet else []
    read = [
        f"{words.get(f'meaning.{meaning}', meaning)} ← {column}"
        for meaning, column in account.columns.items()
    ]
    parts.append(Bullets(words("data.columns"), read))
    if account.unused:
        parts.append(Fact(words("data.unused"), words("mark.comma").join(account.unused)))
    if dropped := account.dropped:
        rows = [
            words("data.row", line=row.line, reason=words(f"data.{row.reason}"), text=row.text)
            for row in dropped[:_SHOWN_ROWS]
        ]
        if len(dropped) > _SHOWN_ROWS:
            rows.append(words("data.more", count=len(dropped) - _SHOWN_ROWS))
        parts.append(Bullets(words("data.dropped", count=len(dropped)), rows))
    return parts


app = group("Check a file before you use it.", inspect)
