"""A home, a folder to work in, and a way to run a line of shell there."""

import asyncio
import json
import os
import secrets
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import psutil

from kingclaw.company.sandbox import SandboxConfig
from kingclaw.platform.settings import Settings
from kingclaw.sdk import run_sandboxed, why_no_sandbox
from tests.support.company import default_company

SECRET = "sk-only-in-the-home"
_company = cache(default_company)


class Box:
    def __init__(self, root):
        self.root, self.folder = root, root / "copy"
        self.folder.mkdir(mode=0o700)
        self.environ, self.config = {}, {}
        self.move_home(root / "home")
        self.sleep = f"sleep 600.{secrets.randbelow(10**9)}"  # by which this test's processes are known

    def move_home(self, home):
        self.home, self.environ["KINGCLAW_HOME"] = home, str(home)
        home.mkdir(parents=True)
        (home / "notes.txt").write_text(SECRET)

    @property
    def company(self):
        sandbox = msgspec.convert(self.config, SandboxConfig)
        return replace(_company(), config=msgspec.structs.replace(_company().config, sandbox=sandbox))

    async def run(self, line, **options):
        return await run_sandboxed(
            ["sh", "-c", line], self.folder, self.company, Settings(self.environ), **options
        )

    async def why_not(self):
        return await why_no_sandbox(self.company, Settings(self.environ))

    def outside(self, line):
        """The control: the same line with no sandbox."""
        return subprocess.run(line, shell=True, cwd=self.folder, capture_output=True, text=True).stdout

    def sleepers(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found += [process] if process.cmdline() == self.sleep.split() else []
        return found

    async def until_sleepers(self, count):
        """Other processes announce nothing, so this polls."""
        async with asyncio.timeout(30):
            while len(self.sleepers()) != count:
                await asyncio.sleep(0.02)


@asynccontextmanager
async def killed_worker(config, user, *lines):
    """It runs these lines as that user, and is killed at the end of the block."""
    command = sys.executable, "-m", "tests.local.sandbox.worker", json.dumps(config), str(user), *lines
    with TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o777)
        worker = await asyncio.create_subprocess_exec(
            *command,
            cwd=Path(__file__).parents[3],
            env=os.environ | {"TMPDIR": scratch},
            stdout=subprocess.PIPE,
        )
        try:
            yield worker
        finally:
            worker.kill()
            await worker.wait()
