"""The sandbox as the arguments of `docker run`, which Podman and nerdctl take too."""

import csv
import io
import os
import secrets
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from kingclaw.company.sandbox import SandboxConfig
from kingclaw.local.sandbox.launch import (
    SANDBOX_FOLDER,
    UNPRIVILEGED,
    Launch,
    Mount,
    SandboxCommand,
    is_root,
)
from kingclaw.platform.programs import environment
from kingclaw.platform.settings import Settings

# How the client finds its engine. The command gets none of them.
_OF_THE_CLIENT = (
    *("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY"),
    *("CONTAINER_HOST", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"),
)


def launch(command: SandboxCommand, config: SandboxConfig, settings: Settings, files: ExitStack) -> Launch:
    name = f"kingclaw-{secrets.token_hex(8)}"
    user, group = (UNPRIVILEGED, UNPRIVILEGED) if is_root() else (os.geteuid(), os.getegid())
    # In a file, since any user can list a process's arguments, and a variable may hold an index's key.
    variables = Path(files.enter_context(TemporaryDirectory(prefix="kingclaw-")), "variables")
    variables.write_text("".join(f"{key}={value}\n" for key, value in command.variables.items()))
    shell, *arguments = command.under_init
    start = [
        *(*config.container, "run", "--rm", "--interactive", f"--name={name}", "--pull=never"),
        *([] if command.network else ["--network=none"]),
        *("--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--log-driver=none"),
        *(f"--user={user}:{group}", f"--pids-limit={config.processes}"),
        *(f"--memory={config.memory_mib}m", f"--memory-swap={config.memory_mib}m"),
        *("--ulimit=core=0", f"--ulimit=fsize={config.disk_mib << 20}"),
        f"--tmpfs=/tmp:rw,exec,nosuid,mode=1777,size={config.tmp_mib}m",
        *map(_mount, command.mounts),
        *(f"--workdir={SANDBOX_FOLDER}", f"--env-file={variables}", f"--entrypoint={shell}"),
        *(*config.options, str(config.image), *arguments),
    ]
    client = environment(filter(settings.get, _OF_THE_CLIENT), settings)
    return Launch(start, client, stop=[*config.container, "rm", "--force", name])


def _mount(mount: Mount) -> str:
    """The engine reads it as a line of CSV, and a path may hold a comma."""
    fields = ["type=bind", f"source={mount.source}", f"target={mount.inside}"]
    line = io.StringIO()
    csv.writer(line).writerow(fields if mount.writable else [*fields, "readonly"])
    return f"--mount={line.getvalue().rstrip()}"
