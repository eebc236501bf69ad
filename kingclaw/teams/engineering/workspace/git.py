"""The one way to run git. It works only in bare repositories of our own, and checks nothing out.

So no attribute, filter, submodule or link of a repository means anything to it.
"""

import asyncio
import base64
import os
import shlex
import signal
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

from kingclaw.sdk import BadInput, KingClawError, Settings, clip
from kingclaw.teams.engineering.settings import Repository

_INHERITED = (
    *("PATH", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO"),
    *("HTTPS_PROXY", "NO_PROXY", "https_proxy", "no_proxy"),
)
_VARIABLES = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ALLOW_PROTOCOL": "file:http:https",
    "GIT_NO_LAZY_FETCH": "1",  # a partial clone would fetch what it lacks, by a program that it names
    "GIT_NO_REPLACE_OBJECTS": "1",
    "LC_ALL": "C",
}
# These outrank a repository's own configuration.
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.alternateRefsCommand": "true",
    "core.quotePath": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "receive.autogc": "false",
    "receive.denyCurrentBranch": "refuse",  # `updateInstead` checks files out, through their filters
    "fetch.recurseSubmodules": "false",
}
_OPTIONS = [part for name, value in _CONFIG.items() for part in ("-c", f"{name}={value}")]
_FAR_ENDS = {"fetch": "upload-pack", "ls-remote": "upload-pack", "push": "receive-pack"}


class GitFailed(KingClawError):
    """With what git said. `output` is what it had printed, such as the lines of `push --porcelain`."""

    output = b""


class GitTimedOut(GitFailed):
    """It was killed, so whether a push arrived is unknown."""


class Remote(NamedTuple):
    address: str
    token: str = ""

    def __repr__(self) -> str:
        return self.address


def remote_of(repository: Repository, settings: Settings) -> Remote:
    if not repository.source.startswith("http"):
        return Remote(str(Path(repository.source).expanduser()))
    token = settings.get(repository.token_env) if repository.token_env else ""
    if token is None:
        raise BadInput(f"the variable {repository.token_env} is not set")
    return Remote(repository.source, token)


@asynccontextmanager
async def scratch_repository() -> AsyncIterator[Path]:
    with TemporaryDirectory(prefix="kingclaw-git-", ignore_cleanup_errors=True) as folder:
        await git(Path(folder), "init", "--quiet", "--bare", "--template=")
        yield Path(folder)


async def git(
    git_dir: Path,
    command: str,
    *arguments: str,
    stdin: bytes = b"",
    remote: Remote | None = None,
    variables: Mapping[str, str] | None = None,
    seconds: float = 120,
) -> bytes:
    """What it printed. To reach a `remote`, also give its `address` among the arguments."""
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    env |= {**_VARIABLES, **(variables or {}), "GIT_DIR": str(git_dir), "HOME": str(git_dir)}
    hidden = [remote.token, _credentials(remote.token)] if remote and remote.token else []
    if hidden:
        env |= _authorised(hidden[1])
    if command in _FAR_ENDS and not (remote and remote.address.startswith("http")):
        # The far end is a git that runs here, inside that repository, and inherits none of our options.
        program = _FAR_ENDS[command]
        arguments = (f"--{program}={shlex.join(['git', *_OPTIONS, program])}", *arguments)
    code, output, said = await _run([*_OPTIONS, command, *arguments], git_dir, env, stdin, seconds)
    if code is None:
        raise GitTimedOut(f"git {command} took more than {seconds:g} s")
    if code:
        text = " ".join(said.decode(errors="replace").split())
        for secret in hidden:
            text = text.replace(secret, "[token]")
        error = GitFailed(f"git {command}: {clip(text, 400)}")
        error.output = output
        raise error
    return output


def _credentials(token: str) -> str:
    """GitHub and GitLab take a token under any name. For a host that does not, it is `name:token`."""
    return base64.b64encode((token if ":" in token else f"x-access-token:{token}").encode()).decode()


def _authorised(credentials: str) -> dict[str, str]:
    """In variables, since anyone can read a command line. A redirect would take the header elsewhere."""
    return {
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": "http.extraHeader",
        "GIT_CONFIG_VALUE_0": f"Authorization: Basic {credentials}",
        "GIT_CONFIG_KEY_1": "http.followRedirects",
        "GIT_CONFIG_VALUE_1": "false",
    }


async def _run(
    arguments: list[str], folder: Path, env: dict[str, str], stdin: bytes, seconds: float
) -> tuple[int | None, bytes, bytes]:
    pipe = asyncio.subprocess.PIPE
    try:
        # A file, since uvloop raises on a pipe whose reader has already ended.
        with TemporaryFile() as source:
            await asyncio.to_thread(source.write, stdin)
            source.seek(0)
            process = await asyncio.create_subprocess_exec(
                "git", *arguments, stdin=source, stdout=pipe, stderr=pipe, cwd=folder, env=env,
                start_new_session=True,
            )  # fmt: skip
    except OSError as error:
        raise GitFailed(f"cannot start git, which must be installed: {error.strerror}") from None
    try:
        output, said = await asyncio.wait_for(process.communicate(), seconds)
    except TimeoutError:
        return None, b"", b""
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    return process.returncode, output, said
