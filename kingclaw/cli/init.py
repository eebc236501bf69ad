"""`kingclaw init`."""

from pathlib import Path
from typing import Annotated

import typer

from kingclaw.cli.command_scope import command_scope
from kingclaw.cli.runtime import Json
from kingclaw.company.loader import DEFAULTS
from kingclaw.lib.files import write_file

_STARTER = """\
# Keys given here replace the packaged defaults. `kingclaw doctor` checks this file.

# language = "zh-TW"  # or "en"
# timezone = "Asia/Taipei"

# Without this table, the model is KINGCLAW_MODEL at OPENAI_BASE_URL with OPENAI_API_KEY.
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
        packaged = sorted(path for path in DEFAULTS.rglob("*") if path.is_file()) if defaults else []
        files = {home / path.relative_to(DEFAULTS): path.read_bytes() for path in packaged}
        files[home / "company.toml"] = _STARTER.encode()
        created = [str(path) for path in files if not path.exists()]
        for name in created:
            write_file(Path(name), files[Path(name)])
            scope.terminal.line(f"Created {name}")
        scope.terminal.line(f"The company's home is {home}. Next: {scope.terminal.command} doctor")
        scope.terminal.value({"home": str(home), "created": created})
