"""`kingclaw data`. It needs no server."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from kingclaw.channels.terminal import Terminal
from kingclaw.cli.command_scope import read_company
from kingclaw.cli.runtime import Json, group
from kingclaw.errors import BadInput
from kingclaw.lib.files import read_file
from kingclaw.lib.parts import Bullets, Fact, Part
from kingclaw.lib.sql.files import plain_frame
from kingclaw.lib.tables import MAX_FILE_BYTES, Account, OtherKind, Table, naming, read_tables
from kingclaw.lib.words import Words
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import clip
from kingclaw.sdk import FileKind, Inspection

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
        value, facts, account = _inspect(read_tables(content), terminal, symbol=symbol)
    terminal.heading(words.get(f"data.{value['kind']}", "{name}").format(name=file.name))
    terminal.parts(
        [*(Fact(words.get(f"data.{key}", key), text) for key, text in facts.items()), *_parts(account, words)]
    )
    terminal.value(value | msgspec.structs.asdict(account))


def _inspect(tables: list[Table], terminal: Terminal, **options: str | None) -> Inspection:
    """By the kind that holds the file. With none, the kind that it looks like says what it lacks."""
    given = {name: value for name, value in options.items() if value is not None}
    kinds = sorted(terminal.company.teams.every(FileKind), key=lambda kind: (kind.by_default, kind.name))
    holding = [kind for kind in kinds if any(map(kind.holds, tables))]
    for kind in holding or [kind for kind in kinds if kind.by_default]:
        with suppress(OtherKind):
            found = kind.inspect(tables, **{name: given[name] for name in kind.options if name in given})
            for name in given.keys() - kind.options:
                terminal.warn(f"--{name} is ignored: it does not apply to a file of {kind.name}")
            return found
    frame = plain_frame(max(tables, key=lambda table: len(table.rows)), "", None)
    columns = clip(", ".join(column.name for column in frame.columns), 200)
    known = ", ".join(kind.name for kind in kinds) or "none is switched on"
    raise BadInput(
        f"this is a plain table, of no kind that a team reads ({known}). "
        f"Attach it to a message, and SQL can read it, with the columns {columns}"
    )


def _parts(account: Account, words: Words) -> list[Part]:
    parts: list[Part] = [Fact(words("data.sheet"), account.sheet)] if account.sheet else []
    columns = account.columns | dict.fromkeys(account.absent, "— (0)")
    read = [f"{words.get(f'meaning.{meaning}', meaning)} ← {column}" for meaning, column in columns.items()]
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
