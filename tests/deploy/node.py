"""Stands in for a kubelet: runs each container's command as a process, with its environment and mounts.

Each pod has a loopback address and a folder of its own. Host names, `0.0.0.0` and mount paths are rewritten
to those, and nothing else is. Postgres is conda-forge's, with the default connection limit.
"""

import asyncio
import base64
import os
import random
import re
import shutil
import signal
import sys
from asyncio.subprocess import PIPE, STDOUT
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import psycopg
from psycopg import sql

from kingclaw.local.binaries import nats_server
from kingclaw.local.postgres import Postgres
from tests.deploy.checkout import ROOT
from tests.deploy.programs import get, until

_IMAGE_ENV = dict(
    re.findall(r"(\w+)=(\S+)", re.search(r"^ENV .*", (ROOT / "Dockerfile").read_text(), re.M)[0])
)
_PROGRAMS = {"kingclaw": Path(sys.executable).with_name("kingclaw"), "sleep": shutil.which("sleep")}


class Container(NamedTuple):
    command: list[str]
    env: dict[str, str]
    mounts: dict[str, dict[str, str]]  # the files at each path
    probes: dict[str, str]  # `:port/path`, by kind
    grace: int


def from_kubernetes(objects, workload, pod_name):
    def data(kind, name):
        [found] = [o.get("data", {}) for o in objects if (o["kind"], o["metadata"]["name"]) == (kind, name)]
        return {k: base64.b64decode(v).decode() for k, v in found.items()} if kind == "Secret" else found

    def expand(text):
        return re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], text)

    spec, env = workload["spec"]["template"]["spec"], {}
    [container] = spec["containers"]
    for source in container.get("envFrom", []):
        [(kind, reference)] = source.items()
        env |= data({"secretRef": "Secret", "configMapRef": "ConfigMap"}[kind], reference["name"])
    for variable in container.get("env", []):
        match variable.get("valueFrom"):
            case {"secretKeyRef": {"name": name, "key": key}}:
                env[variable["name"]] = data("Secret", name)[key]
            case {"fieldRef": {"fieldPath": "metadata.name"}}:
                env[variable["name"]] = pod_name
            case _:
                env[variable["name"]] = expand(variable["value"])

    claims = workload["spec"].get("volumeClaimTemplates", [])
    volumes = {claim["metadata"]["name"]: {} for claim in claims}
    for volume in spec["volumes"]:
        files = data("ConfigMap", volume["configMap"]["name"]) if "configMap" in volume else {}
        items = volume.get("configMap", {}).get("items")
        volumes[volume["name"]] = {item["path"]: files[item["key"]] for item in items} if items else files
    ports = {port["name"]: port["containerPort"] for port in container.get("ports", [])}
    gets = {
        kind: container.get(f"{kind}Probe", {}).get("httpGet")
        for kind in ("startup", "liveness", "readiness")
    }
    return Container(
        [*map(expand, container.get("command", ["kingclaw"]) + container.get("args", []))],
        env,
        {mount["mountPath"]: volumes[mount["name"]] for mount in container["volumeMounts"]},
        {kind: f":{ports[probe['port']]}{probe['path']}" for kind, probe in gets.items() if probe},
        spec.get("terminationGracePeriodSeconds", 30),
    )


def from_compose(service):
    def files(volume):
        paths = Path(volume["source"]).rglob("*") if volume["type"] == "bind" else []
        return {str(path.relative_to(volume["source"])): path.read_text() for path in paths if path.is_file()}

    ours = service["image"].startswith("kingclaw:")
    probe = re.search(r"127\.0\.0\.1(:\d+/\w+)", " ".join(service.get("healthcheck", {}).get("test", [])))
    return Container(
        ["kingclaw"] * ours + (service.get("command") or []),
        service["environment"],
        {volume["target"]: files(volume) for volume in service["volumes"]},
        {"readiness": probe[1]} if probe else {},
        40,
    )


class Pod:
    def __init__(self, node, name, container, folder):
        self.node, self.name, self.container, self.folder = node, name, container, folder
        self.ip, self.log, self.process = node.address(folder.name), folder / "log", None
        for path, files in container.mounts.items():
            self.path(path).mkdir(parents=True, exist_ok=True)
            for file, text in files.items():
                (target := self.path(path) / file).parent.mkdir(exist_ok=True)
                target.write_text(self.translate(text))

    def path(self, inside):
        return self.folder / inside.lstrip("/")

    def translate(self, text):
        mounts = "|".join(map(re.escape, self.container.mounts))
        text = re.sub(rf'(?:^|(?<=[="]))(?:{mounts})\b', lambda path: str(self.path(path[0])), text)
        text = re.sub(r"@postgres[\w.]*:5432", f"@{self.node.postgres_address}", text)
        text = re.sub(r"@(nats-\d)\.nats-peers:", lambda name: f"@{self.node.address(name[1])}:", text)
        if "@nats:" in text:  # the service leads to any of the pods
            text = ",".join(text.replace("@nats:", f"@{self.node.address(pod)}:") for pod in self.node.nats)
        return text.replace("0.0.0.0", self.ip)

    async def _spawn(self, command, **streams):
        program = nats_server() if command[0] == "nats-server" else _PROGRAMS[command[0]]
        env = {name: self.translate(value) for name, value in (_IMAGE_ENV | self.container.env).items()}
        arguments = map(self.translate, command[1:])
        return await asyncio.create_subprocess_exec(program, *arguments, env=env, cwd=self.folder, **streams)

    async def start(self):
        with self.log.open("a") as log:
            self.process = await self._spawn(self.container.command, stdout=log, stderr=STDOUT)
        return self

    async def exec(self, *command):
        process = await self._spawn(command, stdout=PIPE, stderr=PIPE)
        out, err = await process.communicate()
        assert process.returncode == 0, err.decode()
        return out.decode()

    async def probe(self, kind):
        assert self.process.returncode is None, f"{self.name} exited:\n{self.log.read_text()[-3000:]}"
        return await get(f"http://{self.ip}{self.container.probes[kind]}")

    async def answers(self, kind, status=200):
        async def so():
            return (await self.probe(kind))[0] == status

        await until(so, f"{self.name}'s {kind} probe gave {status}; see {self.log}")

    async def ready(self):
        for kind in self.container.probes:
            await self.answers(kind)

    async def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return await asyncio.wait_for(self.process.wait(), self.container.grace)


class _Postgres(Postgres):
    users = ("owner",)

    def command(self, port):
        return [*super().command(port), "--max_connections=100"]


class Node:
    def __init__(self, folder):
        self.folder, self.pods, self._all = folder, {}, []
        self._network, self._addresses, self._serial = (
            f"127.{random.randint(10, 250)}.{os.getpid() % 250}",
            {},
            count(),
        )
        self.nats = ["nats-0"]
        folder.mkdir()
        self.postgres = _Postgres(folder / "postgres")

    def address(self, name):
        return self._addresses.setdefault(name, f"{self._network}.{len(self._addresses) + 1}")

    @asynccontextmanager
    async def running(self, owner_password):
        with self.postgres.use(), psycopg.connect(self.postgres.url("owner"), autocommit=True) as self.admin:
            self.postgres_address = urlsplit(self.postgres.url("owner")).netloc.rpartition("@")[2]
            self.admin.execute(sql.SQL("ALTER ROLE kingclaw_owner PASSWORD {}").format(owner_password))
            try:
                yield self
            finally:
                for pod in self._all:
                    if pod.process and pod.process.returncode is None:
                        pod.process.kill()
                        await pod.process.wait()

    def add(self, name, container):
        folder = name if name.startswith("nats") else f"{name}-{next(self._serial)}"
        self._all.append(pod := Pod(self, name, container, self.folder / folder))
        self.pods[name] = pod
        return pod

    async def apply(self, objects, *kinds):
        """Start the pods of these kinds of workload that are not there yet."""
        started = []
        for workload in (each for each in objects if each["kind"] in kinds):
            name = workload["metadata"]["name"]
            for n in range(0 if name == "postgres" else workload["spec"].get("replicas", 1)):
                pod = f"{name}-{n}" if n or workload["kind"] == "StatefulSet" else name
                if pod not in self.pods:
                    started.append(await self.add(pod, from_kubernetes(objects, workload, pod)).start())
        return started

    async def roll(self, name):
        """A rolling update: the new pod is ready before the old one is told to stop."""
        old = self.pods[name]
        await (await self.add(name, old.container).start()).ready()
        assert await old.stop() == 0, old.log.read_text()[-3000:]

    def logs(self):
        return "".join(pod.log.read_text() for pod in self._all if pod.log.exists())
