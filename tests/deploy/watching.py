"""A real Prometheus and Alertmanager, with the shipped rules, and a stand-in for Discord's webhook."""

import json
from contextlib import asynccontextmanager

import yaml
from aiohttp import web

from tests.deploy.checkout import ROOT
from tests.deploy.programs import alertmanager, free_port, get, prometheus, running, until
from tests.support.loopback import loopback

MONITORING = ROOT / "deploy/monitoring"


def shipped(name):
    return yaml.safe_load((MONITORING / name).read_text())


class Watch:
    def __init__(self, folder, node):
        self._folder, self._node, self._address = folder, node, f"127.0.0.1:{free_port()}"
        self.posts = []
        folder.mkdir()

    def discover(self):
        groups = [
            {"targets": [f"{pod.ip}:8080"], "labels": {"instance": pod.folder.name}}
            for pod in self._node.pods.values()
            if "KINGCLAW_LISTEN" in pod.container.env
        ]
        (self._folder / "targets.json").write_text(json.dumps(groups))
        return len(groups)

    async def query(self, expression):
        status, body = await get(f"http://{self._address}/api/v1/query", params={"query": expression})
        assert status in (0, 200, 503), body
        return (
            [float(each["value"][1]) for each in json.loads(body)["data"]["result"]] if status == 200 else []
        )

    async def sees(self, expression):
        return await until(lambda: self.query(expression), f"Prometheus had data for {expression}", 90)

    async def _post(self, request):
        self.posts += (await request.json())["embeds"]
        return web.Response(status=204)

    def _configure(self, hook, manager):
        """Only the addresses and the waiting times differ from the shipped files."""
        files = {name: shipped(name) for name in ("alerts.yaml", "alertmanager.yaml", "prometheus.yaml")}
        rules, routes, config = files.values()
        for rule in rules["groups"][0]["rules"]:
            rule.pop("for", None)
        routes["route"] |= {"group_wait": "0s", "group_interval": "1s"}
        routes["receivers"][0]["discord_configs"][0]["webhook_url"] = hook
        config["global"] = {"scrape_interval": "3s", "evaluation_interval": "3s"}
        config["alerting"]["alertmanagers"][0]["static_configs"][0]["targets"] = [manager]
        config["scrape_configs"] = [
            {"job_name": "kingclaw", "file_sd_configs": [{"files": ["targets.json"]}]}
        ]
        for name, content in files.items():
            (self._folder / name).write_text(yaml.safe_dump(content))

    @asynccontextmanager
    async def running(self):
        app, manager = web.Application(), f"127.0.0.1:{free_port()}"
        app.router.add_post("/hook", self._post)
        async with loopback(app) as url:
            self._configure(f"{url}/hook", manager)
            self.discover()
            async with (
                running(
                    self._folder / "alertmanager.log",
                    *(*alertmanager(), "--config.file=alertmanager.yaml"),
                    *(
                        "--storage.path=alerts",
                        f"--web.listen-address={manager}",
                        "--cluster.listen-address=",
                    ),
                ),
                running(
                    self._folder / "prometheus.log",
                    *(prometheus(), "--config.file=prometheus.yaml"),
                    *("--storage.tsdb.path=series", f"--web.listen-address={self._address}"),
                ),
            ):
                yield self
