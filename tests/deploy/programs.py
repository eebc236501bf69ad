"""The programs that these checks run, fetched into the cache on first use, and ways to wait for them."""

import asyncio
import inspect
import shutil
import socket
from asyncio.subprocess import STDOUT
from contextlib import asynccontextmanager

import aiohttp

from kingclaw.local.binaries import conda_bin, debian_root


def kubernetes(name):
    specs = "kubernetes-server 1.34.*", "kubernetes-client 1.34.*", "etcd", "docker-compose"
    return conda_bin("kubernetes-1.34", "Kubernetes, etcd and Compose", *specs) / name


def prometheus():
    """Not Debian's, which cannot discover pods."""
    return conda_bin("prometheus-server", "Prometheus", "prometheus") / "prometheus"


def _from_debian():
    """conda-forge has neither of these."""
    return debian_root("prometheus", "promtool and Alertmanager", "prometheus", "prometheus-alertmanager")


def promtool():
    return _from_debian() / "usr/bin/promtool"


def alertmanager():
    """It reads its templates from /usr/share alone, so it gets a view of its own of that folder."""
    mounted = 'mount --bind "$0/usr/share" /usr/share && exec "$0/usr/bin/prometheus-alertmanager" "$@"'
    return shutil.which("unshare"), "--map-root-user", "--mount", "/bin/sh", "-c", mounted, _from_debian()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@asynccontextmanager
async def running(log, *command):
    with log.open("w") as output:
        process = await asyncio.create_subprocess_exec(
            *map(str, command), stdout=output, stderr=STDOUT, cwd=log.parent, env={}
        )
    try:
        yield process
    finally:
        assert process.returncode is None, log.read_text()[-2000:]
        process.kill()
        await process.wait()


async def get(url, **options):
    """The status and body, or 0 if nothing answers."""
    try:
        async with aiohttp.request("GET", url, timeout=aiohttp.ClientTimeout(10), **options) as response:
            return response.status, await response.text()
    except (aiohttp.ClientError, TimeoutError) as error:
        return 0, repr(error)


async def until(condition, what, seconds=300):
    """Other programs announce nothing, so this polls, as a kubelet does."""
    try:
        async with asyncio.timeout(seconds):
            while not (found := await value if inspect.isawaitable(value := condition()) else value):
                await asyncio.sleep(0.3)
    except TimeoutError:
        raise AssertionError(f"never happened: {what}") from None
    return found
