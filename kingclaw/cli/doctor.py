"""`kingclaw doctor`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated

import msgspec
import nats.errors
import typer

from kingclaw.channels.chat.budgets import read_limit
from kingclaw.channels.terminal import print_json
from kingclaw.cli import live_check as live_check
from kingclaw.cli.command_scope import command_scope, problems_of, read_company
from kingclaw.cli.doctor_console import console_finding
from kingclaw.cli.doctor_health import (
    Finding,
    company_findings,
    disk_findings,
    image_findings,
    sandbox_finding,
)
from kingclaw.cli.doctor_jobs import job_findings
from kingclaw.cli.inputs import sample_of
from kingclaw.cli.runtime import Json
from kingclaw.company.company import Company
from kingclaw.company.connections import Connector, McpServer, address, require_program
from kingclaw.company.models import ModelEndpoint, is_rehearsal, model_for
from kingclaw.company.schema import Config
from kingclaw.company.teams import foreign_code
from kingclaw.errors import BadInput, KingClawError, Unavailable, unknown
from kingclaw.local.servers import open_servers
from kingclaw.platform import secrets_file
from kingclaw.platform.link import Link
from kingclaw.platform.programs import environment
from kingclaw.platform.settings import VARIABLES, Settings, overridden, unused_keys
from kingclaw.platform.text import printable
from kingclaw.present.costs import money
from kingclaw.sdk import Health, HealthCheck
from kingclaw.views.staff import refresh_roles
from kingclaw.views.transcript import Prompt
from proto.task_events import FailureCode
from proto.work import Usage

_PING = {
    "name": "ping",
    "description": "Shows that tool calls work.",
    "parameters": {"type": "object", "properties": {}, "required": [], "additionalProperties": False},
}


class Check(msgspec.Struct):
    name: str
    status: Health
    detail: str


class Checklist:
    def __init__(self, quiet: bool) -> None:
        self.checks: list[Check] = []
        self._quiet = quiet

    def add(self, name: str, detail: str, status: Health = "ok") -> None:
        self.checks.append(Check(name, status, detail))
        if not self._quiet:
            print(printable(f"{status:<8} {name:<9} {detail}"), flush=True)

    def extend(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.add(*finding)

    @contextmanager
    def checking(self, name: str) -> Iterator[None]:
        try:
            yield
        except KingClawError as error:
            self.add(name, str(error), "failed")


async def doctor(
    offline: Annotated[bool, typer.Option("--offline", help="Make no model call.")] = False,
    live: Annotated[bool, typer.Option("--live", help="Also run one capped flow on your models.")] = False,
    cap: Annotated[
        str, typer.Option(help="The most that --live may spend, in money or tokens.")
    ] = f"{live_check.USD:g} USD",
    json: Json = False,
) -> None:
    """Check the settings, the teams, the servers and the jobs, and make one small call to each model."""
    settings, checklist = Settings(), Checklist(quiet=json)
    if live and offline:
        raise BadInput("--live calls the models, so it cannot go with --offline")
    _check_settings(checklist, settings)
    company = None
    with checklist.checking("company"):
        company = read_company(settings)
        checklist.add(
            "company", f"{settings.home}: {len(company.roles)} roles; orders: {', '.join(company.orders)}"
        )
        with checklist.checking("model"):
            await _check_models(checklist, company, settings, offline)
        _check_connections(checklist, company.config, settings)
        _check_teams(checklist, company, settings)
        checklist.add(*await sandbox_finding(company, settings))
        checklist.extend(image_findings(company, settings))
    checklist.extend(disk_findings(settings))
    with checklist.checking("servers"):
        async with open_servers(settings) as servers, servers.connect("reader") as link:
            await _check_postgres(checklist, link, "outside" if settings.database_url else "embedded")
            with checklist.checking("nats"):
                await _check_nats(checklist, link, "outside" if settings.nats_url else "embedded")
            if company:
                await refresh_roles(link.log, company)
            checklist.add(*await console_finding(link, settings))
            checklist.extend(await company_findings(link.log, company))
            checklist.extend(await job_findings(link, company, settings) if company else [])
    tried = None
    # Failing jobs are a reason to try the models, and no obstacle to it.
    if (
        live
        and company
        and all(c.status != "failed" or c.name in ("jobs", "problem") for c in checklist.checks)
    ):
        with checklist.checking("live"):
            tried = await _check_live(checklist, company, settings, cap)

    failed = [check for check in checklist.checks if check.status == "failed"]
    if json:
        print_json({"ok": not failed, "checks": checklist.checks, "live": tried})
    if failed:
        raise KingClawError("; ".join(f"{check.name}: {check.detail}" for check in failed))


def _check_settings(checklist: Checklist, settings: Settings) -> None:
    for name in sorted(settings.environ):
        if name.startswith("KINGCLAW_") and name not in VARIABLES:
            checklist.add("settings", unknown("variable", name, VARIABLES), "warning")
    path = settings.home / secrets_file.NAME
    if secrets_file.is_exposed(settings.home):
        checklist.add("settings", f"other users can read {path}; `chmod 600` it", "warning")
    if names := ", ".join(overridden(settings)):
        checklist.add(
            "settings", f"the environment overrides {names} in {path}, but not for the service", "warning"
        )
    for name in unused_keys(settings):
        detail = f"the exported {name} is not used, since {path} names another server"
        checklist.add("settings", detail, "warning")


async def _check_models(checklist: Checklist, company: Company, settings: Settings, offline: bool) -> None:
    if is_rehearsal(company, settings):
        checklist.add("model", f"none, so flows are rehearsals; run `{settings.command} setup`", "warning")
        return
    for model in models_in_use(company, settings):
        where = f"{model.name} at {model.host} ({model.api})"
        if offline:
            checklist.add("model", f"{where} was not called")
        else:
            detail, status, _ = await try_model(model, company)
            checklist.add("model", f"{where}: {detail}", status)
        if model.price is None:
            price = model.cautious_price
            booked = f"the provider's figure, or else US${price.input:g} in and US${price.output:g} out"
            checklist.add(
                "price",
                f"{model.name} has no known price, so a million tokens are booked at {booked}",
                "warning",
            )


def models_in_use(company: Company, settings: Settings) -> list[ModelEndpoint]:
    """Each once, fallbacks included."""
    chosen = [model_for(role, company, settings) for role in company.roles]
    every = (replace(each, fallbacks=()) for first in chosen for each in (first, *first.fallbacks))
    return [*dict.fromkeys(every)]


def _check_connections(checklist: Checklist, config: Config, settings: Settings) -> None:
    """Nothing is called. It only warns, since a service may have another environment than this command."""
    tables: dict[str, Connector | McpServer] = {
        **{f"connectors.{kind}": each for kind, each in config.connectors.items() if not each.mcp},
        **{f"mcp.{name}": server for name, server in config.mcp.items()},
    }
    for place, table in tables.items():
        try:
            _require_usable(table, settings)
            checklist.add("outside", f"{place} has what it needs; it was not called")
        except BadInput as error:
            checklist.add("outside", f"{place}: {error}", "warning")


def _check_teams(checklist: Checklist, company: Company, settings: Settings) -> None:
    for problem in problems_of(company, every_tool=True):
        checklist.add("teams", problem, "failed")
    for check in company.teams.every(HealthCheck):
        with checklist.checking(check.name):
            with foreign_code():
                found = [*check.run(company, settings)]
            for status, detail in found:
                checklist.add(check.name, detail, status)


def _require_usable(table: Connector | McpServer, settings: Settings) -> None:
    from services.ceo.connectors import signing_key

    if isinstance(table, Connector) and table.webhook:
        address(table.webhook, settings)
        signing_key(table.secret_env or "", settings)
    elif isinstance(table, McpServer) and table.url:
        address(table.url, settings)
        environment(filter(None, [table.token_env]), settings)
    else:
        require_program(table.command, table.env, settings)


async def _check_live(
    checklist: Checklist, company: Company, settings: Settings, cap: str
) -> live_check.LiveCheck:
    if is_rehearsal(company, settings):
        raise BadInput(f"there is no model to try; run `{settings.command} setup`")
    limit, order = read_limit(cap, company), sample_of(company).name
    checklist.add("live", f"running the {order} order on its sample, for at most {cap}; this takes minutes")
    async with command_scope(json=True, company=company) as scope:
        tried = await live_check.run_live_check(scope, order, limit)
    used = tried.usage
    price = "an unknown cost" if used.unpriced else money(used.micro_usd, company)
    checklist.add(
        "live",
        f"{tried.valid} of {tried.tasks} deliverables valid; "
        f"corrections: {tried.corrections}; revisions: {tried.revisions}",
    )
    checklist.add(
        "live",
        f"{tried.seconds:g} s, {used.calls} calls, "
        f"{used.tokens:,} tokens ({used.cached_tokens:,} cached), {price}",
    )
    if tried.stopped:
        checklist.add("live", f"flow {tried.flow} stopped early: {tried.stopped}", "failed")
    return tried


async def try_model(model: ModelEndpoint, company: Company) -> tuple[str, Health, FailureCode | None]:
    """One small call that asks for a tool."""
    from services.agents.model.client import ModelClient
    from services.agents.model.errors import ModelError

    client, seconds = ModelClient(), min(company.limits.model_seconds, 60)
    try:
        reply = await client.call(
            model, Prompt("This is a test.", [_PING], ["Call ping."]), [], seconds, Usage()
        )
    except ModelError as error:
        return error.reason, "failed", error.code
    finally:
        await client.close()
    if reply.calls:
        return "it answered with a tool call", "ok", None
    return (
        "it answered, but did not call the tool that it was asked to; tasks need tool calls",
        "warning",
        None,
    )


async def _check_postgres(checklist: Checklist, link: Link, kind: str) -> None:
    query = link.log.database.query
    [(version,)] = await query("SHOW server_version")
    checklist.add("postgres", f"{version}, {kind}, {await link.log.head():,} events")
    for (vector,) in await query(
        "SELECT max(default_version) FROM pg_available_extensions WHERE name = 'vector'"
    ):
        checklist.add("pgvector", vector or "not installed on this server", "ok" if vector else "warning")
    for consumer, stream, error in await query("SELECT consumer, stream, error FROM parked"):
        checklist.add("log", f"{consumer} has parked {stream}: {error}", "failed")


async def _check_nats(checklist: Checklist, link: Link, kind: str) -> None:
    connection = link.bus.connection
    try:
        await connection.jetstream().account_info()
    except nats.errors.Error:
        raise Unavailable("JetStream is off; start nats-server with -js") from None
    version = connection.connected_server_version
    checklist.add("nats", f"{version.major}.{version.minor}.{version.patch}, {kind}, with JetStream")
