"""The table of commands, and how the process ends."""

import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from kingclaw.cli import (
    approvals,
    backtest,
    backup,
    budgets,
    chat,
    cron,
    data,
    discord,
    doctor,
    flows,
    importing,
    init,
    log,
    memory,
    migrate,
    pause,
    schemas,
    serve,
    status,
    tasks,
    work,
)
from kingclaw.cli.runtime import group
from kingclaw.errors import KingClawError
from kingclaw.monitor.logs import configure_logging
from kingclaw.settings import Settings
from kingclaw.text import printable

app = group(
    "A company of AI agents that one person runs.",
    work.run,
    work.spawn,
    work.send,
    work.discuss,
    chat.chat,
    pause.pause,
    pause.unpause,
    serve.up,
    serve.serve,
    init.init,
    doctor.doctor,
    status.status,
    budgets.costs,
    log.events,
    log.rebuild,
    migrate.migrate,
    backup.backup,
    backup.restore,
    schemas.schemas,
    backtest.backtest,
    serve.rehearsal_model,
)
tasks.app.add_typer(flows.app, name="flow")
app.add_typer(tasks.app, name="tasks")
app.add_typer(approvals.app, name="approvals")
app.add_typer(budgets.app, name="budget")
app.add_typer(cron.app, name="cron")
app.add_typer(importing.app, name="import")
app.add_typer(memory.app, name="memory")
app.add_typer(data.app, name="data")
app.add_typer(discord.app, name="discord")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"kingclaw {version('kingclaw')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    settings = Settings()
    configure_logging(settings)
    if not settings.database_url:
        # libpq reads these itself, and they describe some other Postgres than the embedded one.
        for name in [name for name in os.environ if name.startswith("PG")]:
            del os.environ[name]


def main() -> None:
    try:
        app(prog_name="kingclaw")
    except KingClawError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(1)
