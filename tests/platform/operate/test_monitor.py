import asyncio
import json
import logging
import socket
from datetime import UTC, datetime, timedelta

import aiohttp
import psycopg
import pytest
import structlog
from prometheus_client.parser import text_string_to_metric_families

from kingclaw.errors import BadInput, Unavailable
from kingclaw.platform.log.projection import project
from kingclaw.platform.monitor import logs
from kingclaw.platform.monitor.server import Monitor
from kingclaw.platform.settings import Settings
from kingclaw.views import gauges
from kingclaw.views.flows import FLOW_VIEWS

pytestmark = pytest.mark.slow


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


async def get(address, path):
    async with aiohttp.request("GET", f"http://{address}{path}") as response:
        return response.status, await response.text()


def total(text, name, **labels):
    samples = [s for family in text_string_to_metric_families(text) for s in family.samples if s.name == name]
    assert samples, name
    return sum(s.value for s in samples if labels.items() <= s.labels.items())


async def test_a_process_waits_unready_for_its_database_and_then_counts_what_the_log_holds(
    kingclaw, idle_office, stack, database_url, model
):
    address, name = free_address(), database_url.partition("dbname=")[2].split()[0]
    kingclaw.environ |= {"KINGCLAW_LISTEN": address, "KINGCLAW_LOG_LEVEL": "info"}

    def allow_connections(allowed):
        with psycopg.connect(stack.database_url("owner"), autocommit=True) as server:
            server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS {allowed}")
            if not allowed:
                server.execute(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name]
                )

    allow_connections(False)
    process = await kingclaw.start("serve", "ceo", "agents")
    assert json.loads(await process.stderr.readline())["event"] == "waiting_to_start"
    status, why = await get(address, "/readyz")
    assert (status, (await get(address, "/livez"))[0]) == (503, 200) and "Postgres" in why
    allow_connections(True)
    assert b"ready" in await process.stdout.readline()
    assert await get(address, "/readyz") == (200, "ok\n")

    flow = await idle_office.spawn("secretary")
    lines = []
    while not lines or lines[-1]["event"] != "flow.ended":
        lines.append(json.loads(await process.stderr.readline()))
    assert {"event": "task.completed", "flow": flow.id, "task": flow.tasks[0].id}.items() <= next(
        line for line in lines if line["event"] == "task.completed"
    ).items()
    _, text = await get(address, "/metrics")
    assert total(text, "kingclaw_events_total") == await idle_office.log.head()
    assert total(text, "kingclaw_model_calls_total", role="secretary", outcome="ok") == len(model.requests)
    assert (
        total(text, "kingclaw_model_tokens_total") == flow.usage.input_tokens + flow.usage.output_tokens > 0
    )
    assert total(text, "kingclaw_flows_ended_total", status="completed") == 1

    allow_connections(False)
    ready, live, (_, text) = await asyncio.gather(
        *(get(address, p) for p in ("/readyz", "/livez", "/metrics"))
    )
    assert (ready[0], live[0], total(text, "kingclaw_ready")) == (503, 200, 0)
    allow_connections(True)


async def test_the_gauges_say_what_waits_and_for_whom(office):
    office.write("prices.toml", "[models.scripted]\ninput = 2\noutput = 8\nas_of = 2026-01-01")
    await office.restart()
    flow = await office.quant()
    await office.stop("agents")
    await office.client.spawn("engineer", "Build it.")
    async with office.servers.connect("ceo") as link:
        await project(link.log, FLOW_VIEWS)
        await office.client.pause()
        await office.client.unpause()
        families = await gauges.of_company(link.log, office.company)
    found = {
        (s.name.removeprefix("kingclaw_"), *s.labels.values()): s.value for f in families for s in f.samples
    }
    assert found["month_cost_usd",] == flow.usage.micro_usd / 1e6 > 0
    assert found["approvals_pending",] == found["flows_open", "awaiting_approval"] == 1
    assert [key[1:] for key, value in found.items() if key[0] == "tasks_open" and value] == [
        ("engineer", "queued")
    ]
    assert 0 < found["task_queue_age_seconds", "engineer"] < found["approval_age_seconds",] < 180
    assert found["consumer_lag_events", "flow_views"] == 2 and found["consumer_lag_seconds", "flow_views"] > 0


def test_cron_is_as_late_as_its_most_overdue_job():
    now, minute = datetime.now(UTC), timedelta(minutes=1)
    [late], [early] = (
        gauges.of_schedule([None, now - minute, now - 5 * minute], now),
        gauges.of_schedule([now + minute], now),
    )
    assert (late.samples[0].value // 60, early.samples[0].value) == (5, 0)


async def test_a_request_that_is_not_http_is_refused_quietly_and_the_probes_go_on(monkeypatch, caplog):
    monkeypatch.setattr("kingclaw.platform.monitor.server.IDLE_SECONDS", 1)
    address = free_address()
    async with Monitor([]).listening(address):
        for junk in (b"\r\n\r\n", b"GET /livez", b"x" * 2**17, b"GET /livez HTTP/1.1\r\nno colon\r\n\r\n"):
            reader, writer = await asyncio.open_connection(*address.split(":"))
            writer.write(junk)
            [answer] = await asyncio.gather(reader.read(), return_exceptions=True)  # until it hangs up
            assert isinstance(answer, ConnectionError) or answer.split()[1:2] in ([], [b"400"])
            writer.close()
        assert caplog.messages == []
        assert [(await get(address, path))[0] for path in ("/livez?x", "/readyz", "/")] == [200, 503, 404]


async def test_an_address_that_is_taken_is_named():
    address = free_address()
    async with Monitor([]).listening(address):
        with pytest.raises(Unavailable, match=f"cannot listen on {address}"):
            async with Monitor([]).listening(address):
                pass


@pytest.mark.parametrize("address", ["8080", ":8080", "127.0.0.1:", "127.0.0.1:99999", "127.0.0.1:http"])
async def test_a_bad_address_is_named(address):
    with pytest.raises(BadInput, match="KINGCLAW_LISTEN"):
        async with Monitor([]).listening(address):
            pass


def test_no_secret_of_the_environment_reaches_a_log(capsys, monkeypatch):
    before = structlog.get_config()
    monkeypatch.setattr(logging, "lastResort", logging.lastResort)
    secrets = {"OPENAI_API_KEY": 'sk-"quoted"', "KINGCLAW_NATS_URL": "nats://ceo:hunter%402@nats:4222"}
    try:
        logs.configure_logging(Settings(secrets))
        structlog.get_logger().error("failed", exc_info=ValueError('sk-"quoted"'), url="hunter%402 hunter@2")
        logging.lastResort.handle(logging.makeLogRecord({"levelno": 50, "msg": "hunter%402"}))
        structlog.get_logger().error("crashed", exc_info=ValueError("401 for sk-" + "proj-" + "aB3" * 12))
    finally:
        structlog.configure(**before)
        logging.disable(logging.NOTSET)
    ours, theirs, pasted = map(json.loads, capsys.readouterr().err.splitlines())
    assert (ours["exception"], ours["url"]) == ("ValueError: [secret]", "[secret] [secret]")
    assert theirs["message"] == "[secret]"
    assert pasted["exception"] == "ValueError: 401 for [secret removed]"
