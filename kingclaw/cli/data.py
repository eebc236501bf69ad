"""`kingclaw data`. It needs no server."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from kingclaw.channels.terminal import Terminal
from kingclaw.cli.command_scope import read_company
from kingclaw.cli.runtime import Json, group
from kingclaw.lib.files import read_file
from kingclaw.lib.parts import Bullets, Fact, Part
from kingclaw.lib.tables import MAX_FILE_BYTES, Account, Table, naming, only, read_tables
from kingclaw.lib.words import Words
from kingclaw.platform.settings import Settings
from kingclaw.teams.marketing.ads import reading as ads
from kingclaw.teams.marketing.ads.columns import holds_ads
from kingclaw.teams.marketing.ads.figures import measure
from kingclaw.teams.marketing.ads.lines import UNDATED
from kingclaw.teams.quant.market.columns import holds_prices
from kingclaw.teams.quant.market.prices import read_rows

_SHOWN_ROWS = 12

_Found = tuple[dict[str, Any], dict[str, str], Account]  # for --json, for the screen, and the account


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV or Excel.")], json: Json = False
) -> None:
    """Show what is understood of a price file or an ad export, and what is dropped."""
    terminal = Terminal(read_company(), Settings().command, json)
    words, content = terminal.words, read_file(file, MAX_FILE_BYTES)
    with naming(file.name):
        tables = read_tables(content)
        value, facts, account = _ads(tables) if any(map(holds_ads, tables)) else _prices(tables)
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


def _ads(tables: list[Table]) -> _Found:
    reading = ads.read_rows(only(tables, holds_ads), "")
    export, total = reading.export, measure(reading.export.lines)
    spends = {
        currency: measure([line for line in export.lines if line.currency == currency]).spend
        for currency in sorted({line.currency for line in export.lines})
    }
    first, last = (None, None) if export.period == UNDATED else (export.period.start, export.period.end)
    counts = {
        "campaigns": len({(line.account, line.campaign_id or line.campaign) for line in export.lines}),
        "impressions": total.impressions,
        "clicks": total.clicks,
        "conversions": total.conversions,
    }
    value: dict[str, Any] = {
        "kind": "ads",
        "platform": export.platform,
        "first": first,
        "last": last,
        **counts,
    }
    value |= {"spend": total.spend if len(spends) == 1 else None, "by_currency": spends}
    facts = {
        "platform": export.platform != "unknown" and export.platform,
        "period": first and f"{first} – {last}",
        "spend": " + ".join(f"{amount:,.2f} {currency}".strip() for currency, amount in spends.items()),
        "stated_spend": export.stated_spend and f"{export.stated_spend:,.2f}",
        **{key: count is not None and f"{count:,}" for key, count in counts.items()},
    }
    value["stated_spend"] = export.stated_spend
    return value, {key: str(text) for key, text in facts.items() if text}, reading.account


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
