"""`kingclaw service`."""

import math
import os
import re
import sys
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from kingclaw.channels.terminal import Terminal
from kingclaw.cli import wiring
from kingclaw.cli.command_scope import command_scope, read_company
from kingclaw.cli.runtime import group, run_to_end
from kingclaw.company.company import Company
from kingclaw.company.models import is_rehearsal
from kingclaw.errors import BadInput, Conflict, NotSetUp, Unavailable
from kingclaw.local.binaries import cache_folder
from kingclaw.local.supervisors import supervisor
from kingclaw.local.supervisors.base import BACKUP, COMPANY, Unit
from kingclaw.platform import secrets_file
from kingclaw.platform.accounts import ACCOUNTS
from kingclaw.platform.settings import Settings, is_ours, overridden
from services.discord_bridge.config import read_config
from services.discord_bridge.places import channel_ids

KEPT_BACKUPS = 14
_SERVERS_STOP_SECONDS = 60
# Libraries and programs read these from the environment itself, so they go in the unit.
_SYSTEM = re.compile(
    r"PATH|LANG|LC_ALL|TZ|SSL_CERT_(FILE|DIR)|XDG_CACHE_HOME|HF_(HOME|ENDPOINT)|(?i:(https?|all|no)_proxy)"
)


def install(
    print_: Annotated[bool, typer.Option("--print", help="Print the units, and change nothing.")] = False,
    backups: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where backups go, if not to backups/ in the home.")
    ] = None,
    keep: Annotated[int, typer.Option(min=1, help="How many nightly backups to keep.")] = KEPT_BACKUPS,
) -> None:
    """Keep the company running through log-outs, crashes and reboots, with nightly backups."""
    settings, system = Settings(), supervisor()
    company = read_company(settings)
    terminal, words = Terminal(company, settings.command, json=False), company.words
    folder = (backups or settings.home / "backups").expanduser().absolute()
    units = _units(settings, company, folder, keep)
    if print_:
        for unit in units:
            print(f"# {system.path(unit.name)}", file=sys.stderr, flush=True)
            print(system.text(unit), flush=True)
        return

    system.require_running()
    if system.files and not system.serves(settings.home):
        raise Conflict(
            f"{system.files[0]} is for another home; `{settings.command} service remove` ends that"
        )
    _require_writable(folder)
    up_elsewhere = run_to_end(_check_start(company)) and not system.files
    _save_environment(terminal, settings)
    for unit in units:
        terminal.line(words("service.written", path=system.write(unit)))
    system.restart()
    terminal.line(words(f"service.started_{system.name}", command=settings.command, home=settings.home))
    terminal.line(words("service.backups", folder=folder, keep=keep))
    if is_rehearsal(company, settings):
        terminal.notice("service.rehearses")
    if up_elsewhere:
        terminal.notice("service.up_elsewhere")
    try:
        system.outlive_log_out()
    except Unavailable as error:
        terminal.notice("service.no_lingering", user=os.getuid())
        raise Unavailable(f"the service is installed, but will stop when you log out: {error}") from None


def remove() -> None:
    """Stop the service, and take it away. The company's data and backups stay."""
    system = supervisor()
    if installed := system.files:
        system.remove()
    # Read last, so that a mistake in a company file does not keep the service running.
    settings = Settings()
    try:
        words = read_company(settings).words
    except BadInput as error:
        raise BadInput(f"no service is installed now, but {error}") from None
    print(words("service.removed" if installed else "service.none"))


def _units(settings: Settings, company: Company, backups: Path, keep: int) -> list[Unit]:
    program = _program(settings)
    variables = {name: value for name, value in sorted(os.environ.items()) if _SYSTEM.fullmatch(name)}
    variables |= {"KINGCLAW_HOME": str(settings.home), "KINGCLAW_CACHE": str(cache_folder())}
    seconds = math.ceil(company.limits.drain_seconds) + _SERVERS_STOP_SECONDS
    nightly = [*program, "backup", str(backups), "--nightly", "--keep", str(keep)]
    probes = {"KINGCLAW_LISTEN": address} if (address := settings.get("KINGCLAW_LISTEN")) else {}
    return [
        Unit(COMPANY, "KingClawArmy", [*program, "up"], variables | probes, seconds),
        Unit(BACKUP, "KingClawArmy's nightly backup", nightly, variables, seconds),
    ]


def _program(settings: Settings) -> list[str]:
    """A checkout's `./run` if that started us, since it mends .venv after a pull or a new system Python."""
    script = Path(sys.prefix).parent / "run"
    if script.is_file() and Path(settings.command).resolve() == script.resolve():
        return [str(script)]
    return [sys.executable, "-P", "-m", "kingclaw"]


def _require_writable(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot keep backups in {folder}: {error.strerror}") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise BadInput(f"cannot keep backups in {folder}: it is not writable")


def check_models(company: Company, settings: Settings) -> None:
    if not is_rehearsal(company, settings):
        wiring.check_models(company, settings, [*company.roles])


async def _check_start(company: Company) -> bool:
    """Raises now what would stop the service each time, out of his sight. True if the company is up."""
    async with command_scope(json=False, company=company) as scope:
        settings = scope.settings
        check_models(company, settings)
        if settings.get("DISCORD_TOKEN"):
            read_config(settings)
            async with scope.servers.connect("bridge") as link:
                if not await channel_ids(link.log.database):
                    raise NotSetUp(f"Discord is not set up yet; run `{settings.command} setup`")
        return await scope.company_is_up()


def _save_environment(terminal: Terminal, settings: Settings) -> None:
    """The service will not have this terminal's variables, and without them might rehearse in silence."""
    company, saved = terminal.company, secrets_file.read(settings.home)
    config = msgspec.json.encode([company.config, *company.team_settings.values()]).decode()
    named = set(re.findall(r'"\$?(\w+)"', config)) - {"HOME", "USER", "TMPDIR"}
    exported = {
        name: value
        for name, value in sorted(os.environ.items())
        if value.strip() and (is_ours(name) or (name in named and not _SYSTEM.fullmatch(name)))
        if name not in secrets_file.ENVIRONMENT_ONLY
    }
    path = settings.home / secrets_file.NAME
    # Half of another server's pair would join the half that is saved.
    apart = {name for each in ACCOUNTS if each.is_split(saved, os.environ) for name in each.variables}
    if new := {name: value for name, value in exported.items() if name not in {*saved, *apart}}:
        secrets_file.save(settings.home, new)
        terminal.line(terminal.words("service.saved", names=", ".join(new), path=path))
    if differing := overridden(settings):
        terminal.notice("service.differs", names=", ".join(differing), path=path)


app = group("Keep the company running, under systemd or launchd.", install, remove)
