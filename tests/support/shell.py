"""The `kingclaw` command, run as a process of its own."""

import asyncio
import gc
import json
import multiprocessing
import os
import signal
import sys
import tempfile
from asyncio.subprocess import PIPE
from pathlib import Path
from typing import NamedTuple

import psutil

# Importing takes most of a short command's time, so those are forked from a process that has done it.
PRELOADED = [
    "anyio._backends._asyncio",
    "httpcore2",
    "kingclaw.cli.main",
    "kingclaw.cli.commands",
    "kingclaw.client",
    "kingclaw.local.rehearsal.server",
    "openai.resources",
    *(f"services.{name}.service" for name in ("agents", "ceo", "memory", "scheduler")),
]
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(PRELOADED)
_MODULE = [sys.executable, "-m", "kingclaw"]

QUANT = ("run", "quant", "--symbol", "2330.TW", "--data", "prices.csv")


class Ran(NamedTuple):
    code: int
    out: str
    err: str


def _main(arguments, environ, folder, streams):
    from kingclaw.cli.main import main

    gc.freeze()  # a collection would copy every page that the fork shares
    os.environ.clear()
    os.environ.update(environ)
    os.chdir(folder)
    for number in range(3):
        os.dup2(os.open(streams / str(number), os.O_RDWR | os.O_CREAT), number)
    sys.stdin, sys.argv = os.fdopen(0), ["kingclaw", *arguments]
    main()


class Shell:
    def __init__(self, environ, folder):
        self.environ = environ
        self.folder = folder
        self.program = [*_MODULE]
        self._processes = []

    async def start(self, *arguments, **options):
        process = await asyncio.create_subprocess_exec(
            *self.program,
            *map(str, arguments),
            env=os.environ | self.environ,
            cwd=self.folder,
            **{"stdin": PIPE, "stdout": PIPE, "stderr": PIPE} | options,
        )
        self._processes.append(process)
        return process

    async def __call__(self, *arguments, stdin=""):
        if self.program == _MODULE:
            ran = await asyncio.to_thread(self._fork, [*map(str, arguments)], stdin)
        else:
            process = await self.start(*arguments)
            out, err = await asyncio.wait_for(process.communicate(stdin.encode()), 120)
            ran = Ran(process.returncode, out.decode(), err.decode())
        assert "Traceback" not in ran.err, ran.err
        return ran

    def fork(self, arguments, streams):
        """Start a command whose stdin, stdout and stderr are the files 0, 1 and 2 in `streams`."""
        environ = os.environ | self.environ
        process = _FORKS.Process(target=_main, args=(arguments, environ, self.folder, streams))
        process.start()
        return process

    def _fork(self, arguments, stdin):
        with tempfile.TemporaryDirectory() as name:
            streams = Path(name)
            (streams / "0").write_text(stdin)
            process = self.fork(arguments, streams)
            process.join(120)
            process.kill()
            return Ran(process.exitcode, (streams / "1").read_text(), (streams / "2").read_text())

    async def text(self, *arguments, stdin=""):
        ran = await self(*arguments, stdin=stdin)
        assert ran.code == 0, ran.err
        return ran.out

    async def json(self, *arguments):
        return json.loads(await self.text(*arguments, "--json"))

    async def serve(self, *arguments):
        """Start a command that stays in the foreground, and wait for its `ready` line."""
        process = await self.start(*arguments)
        process.ready = (await asyncio.wait_for(process.stdout.readline(), 120)).decode()
        assert "ready" in process.ready, (await process.stderr.read()).decode()
        return process

    def servers(self):
        """The processes of this home's embedded servers."""
        data = f"{self.environ['KINGCLAW_HOME']}/data/"
        return [p for p in psutil.process_iter(["name", "cwd"]) if (p.info["cwd"] or "").startswith(data)]

    async def close(self):
        running = [process for process in self._processes if process.returncode is None]
        for process in running:
            process.send_signal(signal.SIGTERM)
        for process in running:
            try:
                await asyncio.wait_for(process.communicate(), 30)
            except TimeoutError:
                process.kill()
                raise
