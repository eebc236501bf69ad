"""The parameters and files that start a flow, checked before anything starts."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from msgspec.structs import replace

from kingclaw.client import Client
from kingclaw.company.company import Company
from kingclaw.company.parameters import clean_params
from kingclaw.errors import BadInput
from kingclaw.lib.files import read_file
from kingclaw.platform.log.store import MAX_BLOB_BYTES
from kingclaw.sdk import FlowData, Sample
from proto.plan import AS_OF, ATTACHED, DATA

# Released: `--symbol S` is short for `--param symbol=S`, and `--data F` for `--file data=F`.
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
    company: Company,
    symbol: str | None,
    data: Path | None,
    as_of: str | None,
    *,
    params: list[str] | None = None,
    files: list[str] | None = None,
    attached: list[Path] | None = None,
    sample_for: str | None = None,
) -> Inputs:
    flags = {"symbol": symbol, AS_OF: as_of}
    named = _pairs("--param", params) | {name: value for name, value in flags.items() if value is not None}
    paths = {name: Path(path) for name, path in _pairs("--file", files).items()} | (
        {DATA: data} if data else {}
    )
    paths |= {f"{ATTACHED}{number}": path for number, path in enumerate(attached or [], 1)}
    read = {name: File(path.name, read_file(path, MAX_BLOB_BYTES)) for name, path in paths.items()}
    if sample_for:
        made = sample_of(company, sample_for).make()
        if made.file in read or made.params.keys() & named.keys():
            given = " and ".join(f"--{name}" for name in [made.file, *made.params])
            raise BadInput(f"--sample makes up its own inputs; leave out {given}")
        named, read[made.file] = named | made.params, File(made.file_name, made.content, generated=True)
    named = clean_params(named, company)
    day = date.fromisoformat(named[AS_OF]) if AS_OF in named else None
    for kind in company.teams.every(FlowData):
        if file := read.get(kind.name):
            kind.check(file.content, file.name, day)
    return Inputs(named, read)


def sample_of(company: Company, order: str | None = None) -> Sample:
    """The order's own, or else the first that any team has."""
    order = order and company.find_order(order)
    samples = sorted(company.teams.every(Sample), key=lambda sample: sample.name != order)
    if not samples:
        raise BadInput("no team that is switched on has a sample to run on")
    return samples[0]


def _pairs(option: str, typed: list[str] | None) -> dict[str, str]:
    pairs = {}
    for pair in typed or []:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise BadInput(f"{option} takes NAME=VALUE, not {pair[:80]!r}")
        pairs[name] = value
    return pairs
