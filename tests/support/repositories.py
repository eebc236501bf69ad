"""Real git repositories and zips, and a git host on loopback."""

import asyncio
import base64
import io
import os
import subprocess
import zipfile
from contextlib import asynccontextmanager

from aiohttp import web

from tests.support.loopback import loopback

_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}


def git(folder, *arguments, stdin=None):
    command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.invalid", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=_ENV, input=stdin, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().strip()


def commit(folder, files):
    """Makes the repository if need be. A file is its content, or the Path that it links to."""
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-q", "-b", "main")
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, os.PathLike):
            path.symlink_to(content)
        else:
            path.write_bytes(content := content if isinstance(content, bytes) else content.encode())
            path.chmod(0o755 if content.startswith(b"#!") else 0o644)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Work")
    return git(folder, "rev-parse", "HEAD")


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


@asynccontextmanager
async def git_host(root, token):
    """git's own HTTP server over the repositories in `root`, behind a token. Gives its URL."""
    expected = "Basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode()

    async def answer(request):
        if request.headers.get("Authorization") != expected:
            return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        env = _ENV | {
            "GIT_PROJECT_ROOT": str(root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "token",
            "PATH_INFO": request.path,
            "QUERY_STRING": request.query_string,
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.content_type,
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        options = {"env": env, "input": await request.read(), "capture_output": True}
        done = await asyncio.to_thread(subprocess.run, ["git", "http-backend"], **options)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=body)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    async with loopback(app) as url:
        yield url
