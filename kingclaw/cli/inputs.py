"""The parameters and files that start a flow, checked before anything starts."""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from msgspec.structs import replace

from kingclaw.client import Client
from kingclaw.errors import BadInput
from kingclaw.lib.files import read_file
from kingclaw.platform.log.store import MAX_BLOB_BYTES
from kingclaw.teams.quant.market.bars import Prices
from kingclaw.teams.quant.market.params import normalise
from kingclaw.teams.quant.market.prices import MAX_FILE_BYTES, read_prices
from kingclaw.teams.quant.market.sample import sample_csv
from proto.plan import ATTACHED

Symbol = Annotated[str | None, typer.Option(help="The instrument, such as 2330.TW.")]
Data = Annotated[Path | None, typer.Option(metavar="FILE", help="A price file (CSV or Excel).")]
Attach = Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A file for the agents to read.")]
AsOf = Annotated[str | None, typer.Option(metavar="DATE", help="Use no price later than this day.")]


class File(NamedTuple):
    name: str
    content: bytes
    generated: bool = False


class Inputs(NamedTuple):
    params: dict[str, str]
    files: dict[str, File]

    async def uploaded(self, client: Client) -> dict[str, Any]:
        """As the keyword arguments of a `Client` method."""
        files = {
            name: replace(await client.upload(file.name, file.content), generated=file.generated)
            for name, file in self.files.items()
        }
        return {"params": self.params, "files": files}


def gather(
    symbol: str | None,
    data: Path | None,
    as_of: str | None,
    *,
    params: list[str] | None = None,
    files: list[str] | None = None,
    attached: list[Path] | None = None,
    sample: bool = False,
) -> Inputs:
    given = {"symbol": symbol, "as_of": as_of}
    named = _pairs("--param", params) | {name: value for name, value in given.items() if value is not None}
    paths = {name: Path(path) for name, path in _pairs("--file", files).items()} | (
        {"data": data} if data else {}
    )
    paths |= {f"{ATTACHED}{number}": path for number, path in enumerate(attached or [], 1)}
    read = {name: File(path.name, read_file(path, MAX_BLOB_BYTES)) for name, path in paths.items()}
    if sample:
        if "data" in read or "symbol" in named:
            raise BadInput("--sample makes up its own prices and symbol; leave out --data and --symbol")
        named["symbol"] = "SAMPLE"
        read["data"] = File("generated.csv", sample_csv(datetime.now(UTC).date() - timedelta(1)), True)
    named = normalise(named)
    if "data" in read:
        prices_in(read["data"], named.get("as_of"))
    return Inputs(named, read)


def price_file(path: Path) -> File:
    return File(path.name, read_file(path, MAX_FILE_BYTES))


def prices_in(file: File, as_of: str | None) -> Prices:
    prices = read_prices(file.content, file.name)
    return prices.until(date.fromisoformat(as_of)) if as_of else prices


def _pairs(option: str, typed: list[str] | None) -> dict[str, str]:
    pairs = {}
    for pair in typed or []:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise BadInput(f"{option} takes NAME=VALUE, not {pair[:80]!r}")
        pairs[name] = value
    return pairs
