"""Two replicas of every service, each a process of its own with its own login, behind its own proxies.

Only processes that were started here are ever signalled, by their ids.
"""

import asyncio
import json
import os
import shutil
import signal
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from urllib.parse import urlsplit

import psutil

from tests.chaos.proxy import Proxy, one_address
from tests.support.shell import Shell

LOGINS = {name: name for name in ("ceo", "agents", "reviewer", "memory", "scheduler")} | {"discord": "bridge"}
WORKERS = {"agents": "agents:others", "reviewer": "agent:reviewer"}  # with what `serve` calls them


async def until(condition, seconds=120):
    """For what announces nothing, such as the state of a process."""
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.05)


class Replica:
    def __init__(self, service, number, machine, environ, folder):
        self.service, self.name = service, f"{service}-{number}"
        self.proxies = {}
        # The model learns from the key who is calling.
        self.shell = Shell(environ | machine.environ | {"OPENAI_API_KEY": self.name}, folder)
        self._fork = partial(machine.fork, self.shell)
        self.lives = []  # the folder of each process's streams
        self.deaths = []  # that nobody ordered
        self._process = None

    def start(self):
        streams = self.shell.folder / "processes" / f"{self.name}.{len(self.lives) + 1}"
        streams.mkdir(parents=True)
        self.lives.append(streams)
        self._process = self._fork(["serve", WORKERS.get(self.service, self.service)], streams)

    async def take_servers(self):
        """Restart it to use the home's servers as `up` does: it watches the disk, and revives a dead server.

        That needs `time.sleep`, which fails under libfaketime, so it is on the true clock from now on.
        """
        await self.end(signal.SIGTERM)
        for name in ("KINGCLAW_DATABASE_URL", "KINGCLAW_NATS_URL", "LD_PRELOAD"):
            self.shell.environ.pop(name, None)
        self._fork = self.shell.fork
        self.start()

    def is_ready(self):
        assert self._process.is_alive() or len(self.lives) > 1, (self.lives[-1] / "2").read_text()
        return self._got_ready()

    def _got_ready(self):
        return (out := self.lives[-1] / "1").exists() and "ready" in out.read_text()

    def revive(self):
        if self._process and not self._process.is_alive():
            if self._got_ready():  # one that cannot reach a server as it starts is right to exit
                self.deaths.append(f"{self.lives[-1].name} exited with {self._process.exitcode}")
            self.start()

    def send(self, number):
        if self._process and self._process.is_alive():
            os.kill(self._process.pid, number)

    async def end(self, number=signal.SIGKILL):
        self.send(number)
        process, self._process = self._process, None
        if process:
            try:
                await until(lambda: not process.is_alive(), 90)
            except TimeoutError:
                self.deaths.append(f"{self.lives[-1].name} did not stop when it was asked to")
            finally:
                process.kill()

    def crashes(self):
        """Every exception that a process did not expect, and so logged with its traceback."""
        found = []
        for streams in self.lives:
            for line in (streams / "2").read_text().splitlines() if (streams / "2").exists() else ():
                if "Traceback" in line:
                    with suppress(ValueError, KeyError):
                        entry = json.loads(line)
                        line = f"{entry['event'][:80]}: {entry['exception'].strip().splitlines()[-1]}"
                    found.append(f"{streams.name}: {line[:300]}")
        return found


class Cluster:
    def __init__(self, stack, machine, environ, folder):
        self.stack = stack
        self.replicas = [Replica(service, n, machine, environ, folder) for service in LOGINS for n in (1, 2)]

    @asynccontextmanager
    async def running(self):
        async with AsyncExitStack() as exits:
            to_model = {}
            model_port = await exits.enter_async_context(one_address(to_model))
            for replica in self.replicas:
                login, environ = LOGINS[replica.service], replica.shell.environ
                for server, variable, url in [
                    ("postgres", "KINGCLAW_DATABASE_URL", self.stack.database_url(login)),
                    ("nats", "KINGCLAW_NATS_URL", self.stack.nats_url(login)),
                    ("model", "OPENAI_BASE_URL", environ["OPENAI_BASE_URL"]),
                ]:
                    port = urlsplit(url).port
                    proxy = replica.proxies[server] = await exits.enter_async_context(Proxy(port).serving())
                    own = model_port if server == "model" else proxy.port
                    environ[variable] = url.replace(f"127.0.0.1:{port}", f"127.0.0.1:{own}")
                to_model[replica.name] = replica.proxies["model"]
                exits.push_async_callback(replica.end)
                replica.start()
            await until(lambda: all(replica.is_ready() for replica in self.replicas), 300)
            exits.callback(asyncio.create_task(self._supervise()).cancel)
            yield self

    async def _supervise(self):
        while True:
            await asyncio.sleep(0.5)
            for replica in self.replicas:
                replica.revive()

    async def restart(self, name, number, seconds, *, wipe=False):
        server = getattr(self.stack, name)
        process = psutil.Process(server.recorded_pid())
        process.send_signal(number)
        await until(lambda: not process.is_running())
        if wipe:
            shutil.rmtree(server.store, ignore_errors=True)
        await asyncio.sleep(seconds)
        await asyncio.to_thread(server.ensure)
