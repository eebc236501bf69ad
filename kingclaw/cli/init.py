"""`kingclaw init`."""

from pathlib import Path
from typing import Annotated

import tomli_w
import typer

from kingclaw.cli.command_scope import command_scope
from kingclaw.cli.runtime import Json
from kingclaw.company.company import Company
from kingclaw.company.files import FOLDERS, SINGLE_FILES, Layers
from kingclaw.lib.files import write_file

_STARTER = """\
# Keys given here replace the packaged defaults. `kingclaw doctor` checks this file.

# language = "zh-TW"  # or "en"
# timezone = "Asia/Taipei"

# Without this table, the model is the one that `kingclaw setup` saved, or that the environment names.
# [models.default]
# name = "gpt-5.6-luna"
# reasoning_effort = "low"
"""


async def init(
    defaults: Annotated[
        bool, typer.Option("--defaults", help="Also copy the packaged roles, personas and orders, to edit.")
    ] = False,
    json: Json = False,
) -> None:
    """Set up the home folder and the database. A file that exists is never changed."""
    async with command_scope(json) as scope:
        home = scope.settings.home
        files = (
            {home / name: content for name, content in packaged_files(scope.company).items()}
            if defaults
            else {}
        )
        files[home / "company.toml"] = _STARTER.encode()
        created = [str(path) for path in files if not path.exists()]
        for name in created:
            write_file(Path(name), files[Path(name)])
            scope.terminal.line(f"Created {name}")
        scope.terminal.line(f"The company's home is {home}. Next: {scope.terminal.command} doctor")
        scope.terminal.value({"home": str(home), "created": created})


def packaged_files(company: Company) -> dict[str, bytes]:
    """Each file as the teams make it together. One that a single team has keeps its comments."""
    layers = Layers(company.teams.installed)
    sources = {name: layers.paths(name) for name in SINGLE_FILES}
    for folder, suffix in FOLDERS.items():
        sources |= {f"{folder}/{name}{suffix}": paths for name, paths in layers.by_name(folder).items()}

    def content(paths: list[Path]) -> bytes:
        if len(paths) == 1:
            return paths[0].read_bytes()
        return (
            f"{layers.prose(paths)}\n" if paths[0].suffix == ".md" else tomli_w.dumps(layers.merged(paths))
        ).encode()

    return {name: content(paths) for name, paths in sorted(sources.items())}
