"""Running a command in the sandbox, and saying why there is none."""

import asyncio
import math
import re
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from types import MappingProxyType
from typing import Any, NamedTuple

from kingclaw.company.company import Company
from kingclaw.company.sandbox import SandboxConfig
from kingclaw.errors import BadInput, KingClawError, Unavailable
from kingclaw.local.files import explained
from kingclaw.local.sandbox import bubblewrap, container, folders, toolchain
from kingclaw.local.sandbox.launch import SANDBOX_FOLDER, Mount, SandboxCommand
from kingclaw.local.sandbox.output import Output
from kingclaw.local.sandbox.usage import Limit, Meter
from kingclaw.local.sandbox.watch import watch
from kingclaw.platform.programs import redact, secret
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import clip

_VARIABLES = {"HOME": "/tmp", "TMPDIR": "/tmp", "LANG": "C.UTF-8", "TERM": "dumb", "NO_COLOR": "1"}
_NONE: Mapping[str, Any] = MappingProxyType({})
_MAX_COMMAND_BYTES = 100_000
_PROBE_SECONDS, _RETRY_SECONDS = 60, 60
# His own options could undo a container's isolation, so the trial looks at what a command really gets.
_PROBE = """\
[ ! -e "$1" ] || { echo "a command can see the host's files"; exit 1; }
{ read -r _; ! read -r _; } </proc/net/route || { echo "a command has the network"; exit 1; }
: >written"""
_KERNEL_REFUSES = re.compile(r"namespace|[ug]id map|not permitted|loopback|mount proc|make / slave")

_faults: dict[tuple[SandboxConfig, Path], tuple[float, str | None]] = {}  # with when to try again


class SandboxResult(NamedTuple):
    code: int | None  # None if it passed a limit
    output: str  # stdout and stderr together: the head and the tail
    exceeded: Limit | None
    seconds: float

    @property
    def ending(self) -> str:
        """For a model."""
        return (
            f"stopped: it passed the limit on {self.exceeded}" if self.exceeded else f"exit code {self.code}"
        )


async def why_no_sandbox(company: Company, settings: Settings) -> str | None:
    """In his language, with what to do. None if a trial command ran, which is remembered."""
    config, words = company.config.sandbox, company.words
    if not config.enabled:
        return words("sandbox.off")
    if not config.container and sys.platform != "linux":
        return words("sandbox.not_linux")
    until, fault = _faults.get((config, settings.home), (-math.inf, None))
    if time.monotonic() > until:
        fault = await _probe(config, settings)
        _faults[config, settings.home] = time.monotonic() + _RETRY_SECONDS if fault else math.inf, fault
    if fault is None:
        return None
    if config.container:
        kind = "container"
    elif fault.startswith("bwrap:") and _KERNEL_REFUSES.search(fault):
        kind = "pod" if settings.get("KUBERNETES_SERVICE_HOST") else "namespaces"
    else:
        kind = "broken"
    return words(f"sandbox.{kind}", fault=clip(" ".join(fault.split()), 300), image=config.image)


async def run_sandboxed(
    command: Sequence[str],
    folder: Path,
    company: Company,
    settings: Settings,
    *,
    seconds: float = 100,
    network: bool = False,
    read_only: Mapping[str, Path] = _NONE,
    writable: Mapping[str, Path] = _NONE,
    variables: Mapping[str, str] = _NONE,
    path: Sequence[str] = (),
    stdin: bytes = b"",
    output_bytes: int = 16_000,
) -> SandboxResult:
    """Runs `command` in `folder`, which it sees as /work. However it ends, none of its processes is left.

    `read_only` and `writable` give further folders, by their paths inside. `path` goes first on PATH.
    Pass only scratch folders: under root they change owner, and afterwards they may hold links to anywhere.
    Raises Unavailable if there is no sandbox, and BadInput for what it cannot be given.
    """
    if reason := await why_no_sandbox(company, settings):
        raise Unavailable(reason)
    config = company.config.sandbox
    for_index = config.network_variables if network else ()
    given = {**_VARIABLES, **variables, **{name: secret(name, settings) for name in for_index}}
    _check_text([*command, *path] if command else [], given)
    files = toolchain.named(config.network_files if network else (), "network_files", settings)
    with ExitStack() as copies, explained("run a command in the sandbox"):
        shown = {_place_of(file, given["HOME"]): folders.copied(file, copies) for file in files}
        mounts = folders.mounts_of({**writable, SANDBOX_FOLDER: folder}, {**read_only, **shown}, settings)
        boxed = SandboxCommand(command, mounts, given, path, network)
        result = await _run(boxed, config, settings, seconds, stdin, output_bytes)
    # Also with no network, since a set-up may have left an index's address in its files.
    return result._replace(output=redact(result.output, config.network_variables, settings))


def _place_of(file: Path, home: str) -> str:
    """What is in his own home, such as ~/.npmrc, is in the command's."""
    his = Path("~").expanduser()
    return str(home / file.relative_to(his) if file.is_relative_to(his) else file)


def _check_text(words: Sequence[str], variables: Mapping[str, str]) -> None:
    """A NUL or a line break would end an entry in the sandbox's list of options, and begin another."""
    if not words or any(re.search("[\0\ud800-\udfff]", word) for word in words):
        raise BadInput("the command is empty, or holds a character that is not text")
    if sum(len(word.encode()) for word in words) > _MAX_COMMAND_BYTES:
        raise BadInput(f"a command may have at most {_MAX_COMMAND_BYTES:,} bytes; put the rest in a file")
    for name, value in variables.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or re.search("[\0\r\n\ud800-\udfff]", value):
            raise BadInput(f"the variable {clip(name, 80)!r} needs a plain name and a value of one line")


async def _run(
    command: SandboxCommand,
    config: SandboxConfig,
    settings: Settings,
    seconds: float,
    stdin: bytes = b"",
    output_bytes: int = 2000,
) -> SandboxResult:
    written = [mount.source for mount in command.mounts if mount.writable]
    prepare = container.launch if config.container else bubblewrap.launch
    await asyncio.to_thread(folders.hand_over, command.mounts)
    with ExitStack() as files:
        launch = await asyncio.to_thread(prepare, command, config, settings, files)
        meter, output, began = Meter(config, written), Output(output_bytes), time.monotonic()
        try:
            ending = await watch(launch, stdin, seconds, meter, output)
            took = time.monotonic() - began
        finally:
            await asyncio.to_thread(folders.reopen, written)
    if isinstance(ending, int):
        if not output.started:
            raise Unavailable(
                output.complaint or f"{launch.start[0]} ended with code {ending}, and ran nothing"
            )
        ending = "disk" if await asyncio.to_thread(meter.holds_too_much) else ending
    code, exceeded = (ending, None) if isinstance(ending, int) else (None, ending)
    return SandboxResult(code, output.text, exceeded, took)


async def _probe(config: SandboxConfig, settings: Settings) -> str | None:
    try:
        with explained("try the sandbox"), TemporaryDirectory(prefix="kingclaw-") as outside:
            (folder := Path(outside, "work")).mkdir()
            mounts = [Mount(PurePosixPath(SANDBOX_FOLDER), folder, writable=True)]
            trial = SandboxCommand(["sh", "-c", _PROBE, "sh", str(folder)], mounts, _VARIABLES, (), False)
            result = await _run(trial, config, settings, _PROBE_SECONDS)
            if result.code != 0:
                return result.output.strip() or result.ending
            return (
                None if (folder / "written").exists() else "what a command writes does not reach its folder"
            )
    except KingClawError as error:
        return str(error)
