"""Commands that start a flow."""

import re
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

import typer

from kingclaw.cli.command_scope import CommandScope, command_scope, read_company
from kingclaw.cli.flow_driver import flow_driver
from kingclaw.cli.inputs import AsOf, Attach, Data, Inputs, Symbol, gather
from kingclaw.cli.outcome import raise_if_failed, show_outcome
from kingclaw.cli.runtime import Json
from kingclaw.client import Client
from kingclaw.company.company import Company
from kingclaw.errors import BadInput
from kingclaw.lib.files import write_file
from kingclaw.present.figures import marked_text
from proto.ids import task_id
from proto.requests import Answer
from proto.views import Flow

Role = Annotated[str, typer.Argument(help="A role's name or title, such as reviewer or 審查員.")]
Detach = Annotated[bool, typer.Option("--detach", help="Return at once; `up` does the work.")]

# Released: the options that give an order its usual inputs.
_OPTIONS = {("parameter", "symbol"): "--symbol SYMBOL", ("file", "data"): "--data FILE"}


async def run(
    order: Annotated[str, typer.Argument(help="A standing order; `teams` lists them.")],
    symbol: Symbol = None,
    data: Data = None,
    as_of: AsOf = None,
    sample: Annotated[bool, typer.Option("--sample", help="Use generated data.")] = False,
    param: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Another parameter.")] = None,
    file: Annotated[list[str] | None, typer.Option(metavar="NAME=PATH", help="Another file.")] = None,
    attach: Attach = None,
    detach: Detach = False,
    json: Json = False,
) -> None:
    """Run a standing order until it ends or needs you."""
    company, sample_for = read_company(), order if sample else None
    inputs = gather(
        company, symbol, data, as_of, params=param, files=file, attached=attach, sample_for=sample_for
    )
    try:
        await _start(lambda client, sent: client.run(order, **sent), company, inputs, detach, json)
    except BadInput as error:
        if needed := re.search(r"needs the (parameter|file) '(.+)'$", str(error)):
            what, name = needed.groups()
            other = f"--file {name}=PATH" if what == "file" else f'--param {name}="..."'
            raise BadInput(f"{error}; give it with {_OPTIONS.get((what, name), other)}") from None
        raise


async def spawn(
    role: Role,
    task: str,
    symbol: Symbol = None,
    data: Data = None,
    as_of: AsOf = None,
    attach: Attach = None,
    detach: Detach = False,
    json: Json = False,
) -> None:
    """Give one role a task."""
    company = read_company()
    inputs = gather(company, symbol, data, as_of, attached=attach)
    await _start(lambda client, sent: client.spawn(role, task, **sent), company, inputs, detach, json)


async def discuss(
    teams: Annotated[str, typer.Argument(help="Teams or roles, separated by commas.")],
    topic: str,
    symbol: Symbol = None,
    data: Data = None,
    as_of: AsOf = None,
    detach: Detach = False,
    json: Json = False,
) -> None:
    """Hold a discussion: views, rebuttals, a conclusion and minutes."""
    members = [name.strip() for name in re.split("[,，、]", teams) if name.strip()] or [teams]
    company = read_company()
    inputs = gather(company, symbol, data, as_of)
    await _start(lambda client, sent: client.discuss(members, topic, **sent), company, inputs, detach, json)


async def send(
    role: Role,
    message: str,
    flow: Annotated[str | None, typer.Option(metavar="ID", help="Ask about this flow's work.")] = None,
    symbol: Symbol = None,
    data: Data = None,
    as_of: AsOf = None,
    json: Json = False,
) -> None:
    """Ask one role a question, and print its reply."""
    company = read_company()
    inputs = gather(company, symbol, data, as_of)
    async with command_scope(json, company) as scope, flow_driver(scope) as driver:
        driver.check_models()
        asked = await driver.client.ask(role, message, flow=flow, **await inputs.uploaded(driver.client))
        await driver.see_through(asked, quiet=True)
        reply = await driver.client.answer(asked.id)
        scope.terminal.line(reply)
        answered = (await driver.client.flow(asked.id)).result
        if answered and (marks := marked_text("", [answered.content], company.words)):
            scope.terminal.warn(marks)  # on stderr, so that a pipe gets the reply alone
        scope.terminal.value(Answer(asked.id, task_id(asked.id, 1), reply, asked.rehearsal))


async def _start(
    request: Callable[[Client, dict[str, Any]], Awaitable[Flow]],
    company: Company,
    inputs: Inputs,
    detach: bool,
    json: bool,
) -> None:
    async with command_scope(json, company) as scope, flow_driver(scope) as driver:
        driver.check_models()
        flow = await request(driver.client, await inputs.uploaded(driver.client))
        if detach:
            driver.leave(flow)
        else:
            flow = await driver.see_through(flow)
        await show_outcome(scope, flow)
        await _save_charts(scope, flow)
        scope.terminal.value(flow)
    raise_if_failed(flow)


async def _save_charts(scope: CommandScope, flow: Flow) -> None:
    charts = flow.result.content.get("charts", []) if flow.result else []
    for number, png in enumerate(await scope.link.log.blobs(charts), 1):
        try:
            write_file(path := scope.settings.home / "charts" / f"{flow.id}-{number}.png", png)
            scope.terminal.line(scope.company.words("terminal.chart_saved", path=path))
        except BadInput as error:  # in a container the home is read-only, and the work is still done
            scope.terminal.line(str(error), "yellow")
