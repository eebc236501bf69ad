"""`kingclaw console`."""

import os
import sys
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

import typer

from kingclaw.channels.sign_in import new_link
from kingclaw.cli import serve, wiring
from kingclaw.cli.command_scope import CommandScope, command_scope
from kingclaw.cli.runtime import Json, group
from kingclaw.errors import BadInput, Unavailable, no_such
from kingclaw.platform.console_address import running_console
from kingclaw.platform.sign_ins import LINK_MINUTES, list_sign_ins
from kingclaw.platform.text import scrub
from proto import subjects
from proto.sign_ins import Revoked, RevokeSignIns

Local = Annotated[bool, typer.Option("--local", help="For this machine, even with KINGCLAW_CONSOLE_URL.")]


async def link(local: Local = False, json: Json = False) -> None:
    """Print an address that signs one browser in. It works once, and expires."""
    async with command_scope(json) as scope:
        if not (address := await running_console(scope.link.log.database)):
            raise Unavailable(scope.terminal.words("sign_in.not_running", command=scope.terminal.command))
        await _show_link(scope, address.local_url if local else address.url)


async def open_() -> None:
    """Sign in on this machine. If the company is not running, run it as `up` does."""
    async with command_scope(json=False) as scope:

        async def enter(console_url: str) -> None:
            url = await _show_link(scope, console_url)
            if _has_desktop():
                webbrowser.open(url)

        if address := await running_console(scope.link.log.database):
            await enter(address.local_url)
            return
        others = [] if await scope.company_is_up() else serve.whole_company(scope.settings)
        await serve.run_services([*dict.fromkeys([*others, "web"])], on_console=enter)


async def sign_ins(json: Json = False) -> None:
    """List the browsers that are signed in, and the links that are still unused."""
    async with command_scope(json) as scope:
        terminal, found = scope.terminal, await list_sign_ins(scope.link.log.database)
        rows = [
            [
                each.id,
                each.device or terminal.words(f"sign_in.{'unknown' if each.seen_at else 'unused'}"),
                terminal.time(each.seen_at) if each.seen_at else "",
                terminal.time(each.expires_at),
            ]
            for each in found
        ]
        terminal.table(["id", "device", "last_used", "signed_in_until"], rows)
        terminal.value(found)


async def revoke(
    sign_in: Annotated[str, typer.Argument(metavar="ID", help="From `console sign-ins`, or all.")],
    json: Json = False,
) -> None:
    """End a sign-in or an unused link, at once."""
    if not sign_in.strip():
        raise BadInput("give the id of a sign-in, or all")
    request = RevokeSignIns(id=None if sign_in == "all" else scrub(sign_in))
    async with command_scope(json) as scope, _answered(scope):
        revoked = await scope.link.bus.request(subjects.REVOKE_SIGN_INS, request, Revoked)
        if request.id and not revoked.ids:
            raise no_such("sign-in", sign_in)
        scope.terminal.line(scope.terminal.words("sign_in.revoked", count=len(revoked.ids)))
        scope.terminal.value(revoked)


async def _show_link(scope: CommandScope, console_url: str) -> str:
    async with _answered(scope):
        url = await new_link(scope.link.bus, console_url)
    scope.terminal.line(url)
    scope.terminal.value({"url": url, "minutes": LINK_MINUTES})
    if not scope.terminal.json:  # on stderr, so that stdout is the address alone
        scope.terminal.warn(scope.terminal.words("sign_in.once", minutes=LINK_MINUTES), "dim")
    return url


@asynccontextmanager
async def _answered(scope: CommandScope) -> AsyncIterator[None]:
    if await scope.company_is_up():
        yield
    else:
        async with wiring.sign_ins_alone(scope.servers):
            yield


def _has_desktop() -> bool:
    """Without one, `webbrowser` would take over the terminal with a text browser."""
    screen = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(screen) and sys.stdout.isatty() and "SSH_CONNECTION" not in os.environ


app = group("Sign in to the web console, and end sign-ins.", link, open_, sign_ins, revoke)
