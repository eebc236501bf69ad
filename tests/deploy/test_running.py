"""The deployments, run as processes."""

import asyncio
import json
import re
import shlex
import shutil
from collections import Counter

import nats
import psutil
import psycopg
import pytest
import trustme
from psycopg import sql

from tests.deploy.checkout import ROOT
from tests.deploy.node import Node, from_compose
from tests.deploy.programs import get, until
from tests.deploy.test_manifests import ROLES
from tests.deploy.watching import MONITORING, Watch, shipped
from tests.support.model import Held
from tests.support.office import PRICES

pytestmark = pytest.mark.timeout(1500)


def machine(checkout, name):
    return Node(checkout.folder.with_name(name)).running(
        checkout.variables(".env")["DATABASE_PASSWORD_OWNER"]
    )


@pytest.fixture
async def node(configured):
    async with machine(configured, "node") as node:
        yield node


async def kingclaw(node, *arguments):
    return json.loads(await node.pods["console"].exec("kingclaw", *arguments, "--json"))


async def finish(job):
    assert await job.process.wait() == 0, job.log.read_text()


async def bring_up(node, objects, *, set_up_discord=True):
    """In the worst order: the services first, and then what they depend on."""
    services = [pod for pod in await node.apply(objects, "Deployment") if "serve" in pod.container.command]
    for pod in services:
        await pod.answers("liveness")
        assert (await pod.probe("readiness"))[0] == 503
    await node.apply(objects, "StatefulSet")
    await finish(*await node.apply(objects, "Job"))
    if set_up_discord:
        await node.pods["discord"].exec("kingclaw", "discord", "setup")
    for name, pod in node.pods.items():
        if name not in ("migrate", "restore"):
            await pod.ready()
    return services


async def start_quant(node):
    node.pods["console"].path("/tmp/prices.csv").write_bytes(PRICES)
    return await kingclaw(
        node, "run", "quant", "--symbol", "2330.TW", "--data", "/tmp/prices.csv", "--detach"
    )


async def pending_card(fake, flow):
    await until(lambda: fake.posts("approvals", f"{flow['id']}-a1"), "the packet was posted")
    return f"{flow['id']}-a1"


async def report_usage(when, node):
    pods = {
        name: psutil.Process(p.process.pid)
        for name, p in node.pods.items()
        if p.process and p.process.returncode is None
    }
    before = {name: sum(process.cpu_times()[:2]) for name, process in pods.items()}
    await asyncio.sleep(20)  # the span that is measured
    for name, process in pods.items():
        cpu = (sum(process.cpu_times()[:2]) - before[name]) / 20 * 1000
        print(f"{when}: {name:<34} {process.memory_info().rss >> 20:>4} MiB {cpu:>5.1f} millicores")


async def follow_runbook(node, checkout, flow):
    """Each `nats` line is done by a bare client, with the chairman's login. The others run in the console."""
    password = checkout.variables(".env")["NATS_PASSWORD_CHAIRMAN"]
    refusals = asyncio.Queue()
    url = f"nats://chairman:{password}@{node.pods['nats-0'].ip}:4222"
    text = (ROOT / "docs/operator/runbook.md").read_text().partition("## Backup")[0].replace("$FLOW", flow)
    lines = [shlex.split(line, comments=True) for line in re.findall(r"^(?:nats|kingclaw) .*", text, re.M)]
    async with await nats.connect(url, error_cb=refusals.put) as client:
        answers, names = await client.subscribe(client.new_inbox()), set()
        await client.publish("$SRV.PING", reply=answers.subject)
        while not names >= {f"kingclaw-agent-{role}" for role in ROLES} | {"kingclaw-ceo"}:
            names.add(json.loads((await answers.next_msg(30)).data)["name"])
        subscriptions = [await client.subscribe(line[2]) for line in lines if line[:2] == ["nats", "sub"]]
        for line in lines:
            match line:
                case ["nats", "req", subject, payload, *_]:
                    reply = await client.request(subject, payload.encode(), timeout=60)
                    assert not reply.headers, (line, reply.data)
                case ["nats", "micro", "info" | "stats" as verb, name]:
                    reply = await client.request(f"$SRV.{verb.upper()}.{name}", timeout=30)
                    assert json.loads(reply.data)["endpoints"]
                case ["nats", "micro", "ls"] | ["nats", "sub", _]:
                    pass  # done above
                case _:
                    await node.pods["console"].exec(*line)
        assert [await each.next_msg(60) for each in subscriptions] and refusals.empty()


async def test_the_base_runs_the_quant_flow_through_a_rolling_restart_and_is_seen_doing_so(
    node, configured, model, fake, tmp_path
):
    services = await bring_up(node, configured.render("base"))
    await report_usage("idle", node)
    async with Watch(tmp_path / "watch", node).running() as watch:
        model.script("bullish_researcher", held := Held())
        flow = await start_quant(node)
        await held.reached.wait()
        busy = node.pods["agent-bullish-researcher"]
        rolling = asyncio.gather(*(node.roll(pod.name) for pod in services))
        peak = 0
        while not rolling.done():
            if "stopping" in busy.log.read_text():
                held.release()
            connections = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'"
            peak = max(peak, *node.admin.execute(connections).fetchone())
            await asyncio.wait([rolling], timeout=0.2)
        await rolling
        print(f"connections during the rolling restart: at most {peak}")
        approval = await pending_card(fake, flow)
        assert max(Counter(json.dumps(request.body) for request in model.requests).values()) == 1
        assert len(fake.posts("approvals", approval)) == 1

        await watch.sees(f"sum(kingclaw_ready) == {watch.discover()}")
        await watch.sees("kingclaw_approvals_pending == 1")
        await follow_runbook(node, configured, flow["id"])
        await until(lambda: not node.admin.execute("SELECT 1 FROM leases").fetchall(), "the work ended")
        await report_usage("after work", node)
        for board in MONITORING.glob("*.json"):
            for panel in json.loads(board.read_text())["panels"]:
                for target in panel["targets"]:
                    await watch.sees(target["expr"].replace("$__rate_interval", "1m"))
        for name in {*re.findall(r"kingclaw_\w+", str(shipped("alerts.yaml")))}:
            await watch.sees(name)
        await watch.sees("max(kingclaw_month_cost_usd) > 0 and sum(kingclaw_model_cost_usd_total) > 0")
        await watch.sees("absent(ALERTS)")
        assert [*node.pods["backup"].path("/backups").glob("*.zip")]

        assert (await kingclaw(node, "approvals", "approve", approval))["status"] == "approved"
        assert "flow_views" in await node.pods["ceo"].exec("kingclaw", "rebuild")
        watch.posts.clear()
        await node.pods["discord"].stop()
        await until(lambda: "firing: KingClawBridgeDown" in str(watch.posts), "the alert reached the webhook")

    await node.pods["nats-0"].stop()
    await node.pods["ceo"].answers("readiness", 503)
    assert (await node.pods["ceo"].probe("liveness"))[0] == 200
    await node.pods["nats-0"].start()
    await node.pods["ceo"].ready()

    logs = node.logs()
    assert f'"flow": "{flow["id"]}"' in logs and "Violation" not in logs
    secrets = [*configured.variables(".env").values(), fake.token, "sk-only-for-agents"]
    assert [secret for secret in secrets if secret in logs] == []


async def test_a_backup_from_compose_is_restored_on_an_empty_cluster(configured, fake):
    async with machine(configured, "server") as old:
        services = {
            name: from_compose(each) for name, each in configured.compose().items() if name != "postgres"
        }
        await old.add("nats-0", services.pop("nats")).start()
        await finish(await old.add("migrate", services.pop("migrate")).start())
        old.add("console", services.pop("console"))
        pods = [await old.add(name, container).start() for name, container in services.items()]
        await old.pods["discord"].exec("kingclaw", "discord", "setup")
        for pod in pods:
            await pod.ready()
        approval = await pending_card(fake, await start_quant(old))
        await report_usage("compose, after work", old)
        saved = json.loads(await old.pods["backup"].exec("kingclaw", "backup", "/backups", "--json"))["file"]
        await fake.chairman.say("approvals", "批准")
        await until(lambda: "已批准" in fake.posts("approvals", approval)[0].text, "he approved")

    async with machine(configured, "cluster") as new:
        [restore] = await new.apply(configured.render("restore"), "Job")
        shutil.copy(saved, restore.path("/tmp/backup.zip"))
        print(await restore.exec("kingclaw", "restore", "/tmp/backup.zip"))
        await bring_up(new, configured.render("small"), set_up_discord=False)
        await until(lambda: fake.posts("approvals", "可能已經執行"), "the card was posted with its warning")
        # His old word is not heard again: a later message is answered, and the approval still waits.
        answered = len(fake.posts("approvals"))
        await fake.chairman.say("approvals", "狀態")
        await until(lambda: len(fake.posts("approvals")) > answered, "the bridge answered")
        assert [each["id"] for each in await kingclaw(new, "approvals", "list")] == [approval]
        assert (await kingclaw(new, "approvals", "approve", approval))["status"] == "approved"


def make_managed(node, checkout):
    """As a provider's Postgres is: TLS, and an owner who is no superuser."""
    authority, key = trustme.CA(), node.postgres.store / "server.key"
    authority.cert_pem.write_to_path(checkout.folder / "k8s/cluster/ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
    key.chmod(0o600)
    shutil.chown(key, node.postgres.store.owner())
    for setting in ("ssl = on", "ssl_cert_file = 'server.key'"):
        node.admin.execute(f"ALTER SYSTEM SET {setting}")
    node.admin.execute("CREATE ROLE provider SUPERUSER LOGIN PASSWORD 'provider'; SELECT pg_reload_conf()")
    statements = """
        ALTER ROLE kingclaw_owner RENAME TO bootstrap;
        CREATE ROLE kingclaw_owner CREATEROLE LOGIN PASSWORD {};
        ALTER DATABASE kingclaw OWNER TO kingclaw_owner; CREATE EXTENSION vector"""
    with psycopg.connect(node.postgres.url("owner"), user="provider", password="provider") as provider:
        provider.execute(sql.SQL(statements).format(checkout.variables(".env")["DATABASE_PASSWORD_OWNER"]))


async def test_the_cluster_overlay_works_over_tls_and_outlives_a_nats_server_and_a_ceo_service(
    node, configured, model, fake
):
    make_managed(node, configured)
    node.nats += ["nats-1", "nats-2"]
    overlay = configured.folder / "k8s/cluster/kustomization.yaml"
    overlay.write_text(overlay.read_text().replace("../base", "../small"))
    await bring_up(node, configured.render("cluster"))
    encrypted = (
        "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename ~ 'kingclaw'"
    )
    assert node.admin.execute(encrypted).fetchall() == [(True,)]
    model.script("bullish_researcher", held := Held())
    flow = await start_quant(node)
    await held.reached.wait()
    for name in node.nats:
        if '"ceo"' in (await get(f"http://{node.address(name)}:8222/connz?auth=true"))[1]:
            break
    for doomed in (name, "ceo"):
        node.pods[doomed].process.kill()
    node.nats.remove(name)
    held.release()
    assert (await kingclaw(node, "approvals", "approve", await pending_card(fake, flow)))[
        "status"
    ] == "approved"
