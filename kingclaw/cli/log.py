"""Commands on the log itself."""

from contextlib import aclosing
from typing import Annotated

import typer

from kingclaw.cli.command_scope import command_scope
from kingclaw.cli.runtime import Json
from kingclaw.cli.wiring import projections
from kingclaw.errors import BadInput
from kingclaw.platform.log import projection
from kingclaw.platform.text import to_json

_MAY_ACT_AS = "SELECT pg_has_role(session_user, %s::text::name, 'MEMBER')"


async def events(
    flow: Annotated[str | None, typer.Option(metavar="ID", help="Only this flow's events.")] = None,
    after: Annotated[int, typer.Option(min=0, max=2**62, help="Only events past this position.")] = 0,
    follow: Annotated[bool, typer.Option("--follow", help="Go on as new events are written.")] = False,
    json: Json = False,
) -> None:
    """Print the log, oldest first. With --follow, --json prints one event per line."""
    async with (
        command_scope(json) as scope,
        aclosing(scope.client.events(flow=flow, after=after, follow=follow)) as found,
    ):
        # Printed as they are read, since the log may be larger than memory.
        opening = "["
        async for event in found:
            if not json:
                at = scope.terminal.time(event.at)
                print(
                    f"{event.position:>6}  {at}  {event.stream:<22}  {event.type:<22}  {event.actor}",
                    flush=follow,
                )
            elif follow:
                print(to_json(event), flush=True)
            else:
                print(opening, to_json(event), end="")
                opening = ",\n"
        if json:
            print("[]" if opening == "[" else "]")


async def rebuild(json: Json = False) -> None:
    """Make the projections again from the log. Nothing is posted, executed or asked of a model."""
    async with command_scope(json) as scope:
        names = []
        for user, each in projections():
            # With one service's login, that service's projections.
            [(ours,)] = await scope.link.log.database.query(_MAY_ACT_AS, [f"kingclaw_{user}"])
            if ours or not scope.settings.database_url:
                async with scope.servers.connect(user) as link:
                    await projection.rebuild(link.log, each)
                names.append(each.name)
        if not names:
            raise BadInput("this database login writes no projection; use a service's, or the owner's")
        head = await scope.link.log.head()
        scope.terminal.line(f"Rebuilt {', '.join(names)} from {head:,} events.")
        scope.terminal.value({"projections": names, "events": head})
