"""`kingclaw doctor`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from typing import Annotated, Literal

import msgspec
import nats.errors
import typer

from kingclaw.chat.budgets import read_limit
from kingclaw.cli import trial
from kingclaw.cli.runtime import Json
from kingclaw.cli.terminal import print_json
from kingclaw.cli.visit import read_company, visiting
from kingclaw.company.connections import Checks, Connector, McpServer, address
from kingclaw.company.models import ModelEndpoint, is_rehearsal, model_for
from kingclaw.company.schema import Company, Config
from kingclaw.errors import BadInput, KingClawError, Unavailable, unknown
from kingclaw.market.backtest import backtest
from kingclaw.market.costs import Costs
from kingclaw.market.prices import read_prices
from kingclaw.market.sample import sample_csv
from kingclaw.present.costs import money
from kingclaw.programs import environment, working_folder
from kingclaw.servers import Link, open_servers
from kingclaw.settings import VARIABLES, Settings
from kingclaw.text import printable
from kingclaw.views.transcript import Prompt
from proto.work import Usage

Status = Literal["ok", "warning", "failed"]

_PING = {
    "name": "ping",
    "description": "Shows that tool calls work.",
    "parameters": {"type": "object", "properties": {}, "required": [], "additionalProperties": False},
}


class Check(msgspec.Struct):
    name: str
    status: Status
    detail: str


class Report:
    def __init__(self, quiet: bool) -> None:
        self.checks: list[Check] = []
        self._quiet = quiet

    def add(self, name: str, detail: str, status: Status = "ok") -> None:
        self.checks.append(Check(name, status, detail))
        if not self._quiet:
            print(printable(f"{status:<8} {name:<9} {detail}"), flush=True)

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
    ] = f"{trial.USD:g} USD",
    json: Json = False,
) -> None:
    """Check the settings, the servers and the sandbox, and make one small call to each model."""
    settings, report = Settings(), Report(quiet=json)
    if live and offline:
        raise BadInput("--live calls the models, so it cannot go with --offline")
    for name in sorted(settings.environ):
        if name.startswith("KINGCLAW_") and name not in VARIABLES:
            report.add("settings", unknown("variable", name, VARIABLES), "warning")
    with report.checking("company"):
        company = read_company(settings)
        report.add(
            "company", f"{settings.home}: {len(company.roles)} roles; orders: {', '.join(company.orders)}"
        )
        with report.checking("model"):
            await _check_models(report, company, settings, offline)
        _check_connections(report, company.config, settings)
    with report.checking("servers"):
        async with open_servers(settings) as servers, servers.connect("reader") as link:
            await _check_postgres(report, link, "outside" if settings.database_url else "embedded")
            with report.checking("nats"):
                await _check_nats(report, link, "outside" if settings.nats_url else "embedded")
    with report.checking("sandbox"):
        prices = read_prices(sample_csv(date(2024, 1, 1)), "sample")
        report.add("sandbox", f"ran {backtest('def on_bar(bar): return 1', prices, Costs()).bars} bars")
    tried = None
    if live and all(check.status != "failed" for check in report.checks):
        with report.checking("live"):
            tried = await _check_live(report, company, settings, cap)

    failed = [check for check in report.checks if check.status == "failed"]
    if json:
        print_json({"ok": not failed, "checks": report.checks, "live": tried})
    if failed:
        raise KingClawError("; ".join(f"{check.name}: {check.detail}" for check in failed))


async def _check_models(report: Report, company: Company, settings: Settings, offline: bool) -> None:
    if is_rehearsal(company, settings):
        report.add("model", "none, so flows are rehearsals; set OPENAI_API_KEY and KINGCLAW_MODEL", "warning")
        return
    chosen = [model_for(role, company, settings) for role in company.roles]
    for model in dict.fromkeys(
        replace(each, fallbacks=()) for first in chosen for each in (first, *first.fallbacks)
    ):
        where = f"{model.name} at {model.host} ({model.api})"
        if offline:
            report.add("model", f"{where} was not called")
        else:
            detail, status = await _call(model, min(company.limits.model_seconds, 60))
            report.add("model", f"{where}: {detail}", status)
        if model.price is None:
            report.add(
                "price", f"prices.toml does not list {model.name}, so only token limits bound it", "warning"
            )


def _check_connections(report: Report, config: Config, settings: Settings) -> None:
    """Nothing is called. It only warns, since a service may have another environment than this command."""
    tables: dict[str, Connector | McpServer | Checks] = {
        **{f"connectors.{kind}": each for kind, each in config.connectors.items() if not each.mcp},
        **{f"mcp.{name}": server for name, server in config.mcp.items()},
        **({"checks": config.checks} if config.checks.command else {}),
    }
    for place, table in tables.items():
        try:
            _require_usable(table, settings)
            report.add("outside", f"{place} has what it needs; it was not called")
        except BadInput as error:
            report.add("outside", f"{place}: {error}", "warning")
    for entry in config.ad_exports:
        if "://" not in entry and not settings.get(entry):
            report.add("outside", f"ad_exports: the variable {entry} is not set", "warning")


def _require_usable(table: Connector | McpServer | Checks, settings: Settings) -> None:
    from services.ceo.connectors import signing_key

    environment(table.env, settings)
    if isinstance(table, Connector) and table.webhook:
        address(table.webhook, settings)
        signing_key(table.secret_env or "", settings)
    elif isinstance(table, McpServer) and table.url:
        address(table.url, settings)
        environment(filter(None, [table.token_env]), settings)
    else:
        program = table.command[0]
        if not shutil.which(working_folder(settings) / program if "/" in program else program):
            raise BadInput(f"{program} is missing, or is not executable")


async def _check_live(report: Report, company: Company, settings: Settings, cap: str) -> trial.Trial:
    if is_rehearsal(company, settings):
        raise BadInput("there is no model to try; set OPENAI_API_KEY and KINGCLAW_MODEL")
    limit = read_limit(cap, company)
    report.add("live", f"running the quant order on sample prices, for at most {cap}; this takes minutes")
    async with visiting(json=True, company=company) as visit:
        tried = await trial.run_trial(visit, limit)
    used = tried.usage
    price = "an unknown cost" if used.unpriced else money(used.micro_usd, company)
    report.add(
        "live",
        f"{tried.valid} of {tried.tasks} deliverables valid; "
        f"corrections: {tried.corrections}; revisions: {tried.revisions}",
    )
    report.add(
        "live",
        f"{tried.seconds:g} s, {used.calls} calls, "
        f"{used.tokens:,} tokens ({used.cached_tokens:,} cached), {price}",
    )
    if tried.stopped:
        report.add("live", f"flow {tried.flow} stopped early: {tried.stopped}", "failed")
    return tried


async def _call(model: ModelEndpoint, seconds: float) -> tuple[str, Status]:
    from services.agents.model.client import ModelClient
    from services.agents.model.errors import ModelError

    client = ModelClient()
    try:
        reply = await client.call(
            model, Prompt("This is a test.", [_PING], ["Call ping."]), [], seconds, Usage()
        )
    except ModelError as error:
        return error.reason, "failed"
    finally:
        await client.close()
    if reply.calls:
        return "it answered with a tool call", "ok"
    return "it answered, but did not call the tool that it was asked to; tasks need tool calls", "warning"


async def _check_postgres(report: Report, link: Link, kind: str) -> None:
    query = link.log.database.query
    [(version,)] = await query("SHOW server_version")
    report.add("postgres", f"{version}, {kind}, {await link.log.head():,} events")
    for (vector,) in await query(
        "SELECT max(default_version) FROM pg_available_extensions WHERE name = 'vector'"
    ):
        report.add("pgvector", vector or "not installed on this server", "ok" if vector else "warning")
    for consumer, stream, error in await query("SELECT consumer, stream, error FROM parked"):
        report.add("log", f"{consumer} has parked {stream}: {error}", "failed")


async def _check_nats(report: Report, link: Link, kind: str) -> None:
    connection = link.bus.connection
    try:
        await connection.jetstream().account_info()
    except nats.errors.Error:
        raise Unavailable("JetStream is off; start nats-server with -js") from None
    version = connection.connected_server_version
    report.add("nats", f"{version.major}.{version.minor}.{version.patch}, {kind}, with JetStream")
