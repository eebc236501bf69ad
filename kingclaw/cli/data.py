"""`kingclaw data`. It needs no server."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from kingclaw.cli.runtime import Json, group
from kingclaw.cli.terminal import Terminal
from kingclaw.cli.visit import read_company
from kingclaw.files import read_file
from kingclaw.market.columns import holds_prices
from kingclaw.market.prices import read_rows
from kingclaw.present.parts import Bullets, Fact, Part
from kingclaw.settings import Settings
from kingclaw.tables import MAX_FILE_BYTES, Account, Table, naming, only, read_tables
from kingclaw.words import Words

_SHOWN_ROWS = 12

_Found = tuple[dict[str, Any], dict[str, str], Account]  # for --json, for the screen, and the account


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV or Excel.")], json: Json = False
) -> None:
    """Show what is understood of a price file, and what is dropped."""
    terminal = Terminal(read_company(), Settings().command, json)
    words, content = terminal.words, read_file(file, MAX_FILE_BYTES)
    with naming(file.name):
        value, facts, account = _prices(read_tables(content))
    terminal.heading(words(f"data.{value['kind']}", name=file.name))
    terminal.parts(
        [*(Fact(words(f"data.{key}"), text) for key, text in facts.items()), *_parts(account, words)]
    )
    terminal.value(value | msgspec.structs.asdict(account))


def _prices(tables: list[Table]) -> _Found:
    reading = read_rows(only(tables, holds_prices))
    bars = reading.prices.bars
    first, last = bars[0], bars[-1]
    return (
        {
            "kind": "prices",
            "bars": len(bars),
            "first": first.time,
            "last": last.time,
            "last_close": last.close,
        },
        {
            "bars": f"{len(bars):,}",
            "period": f"{first.time} – {last.time}",
            "last_close": f"{last.close:,.10g}",
        },
        reading.account,
    )


def _parts(account: Account, words: Words) -> list[Part]:
    parts: list[Part] = [Fact(words("data.sheet"), account.sheet)] if account.sheet else []
    read = [f"{words(f'meaning.{meaning}')} ← {column}" for meaning, column in account.columns.items()]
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
