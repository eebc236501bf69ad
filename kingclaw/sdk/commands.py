"""What a team's command has of the company."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from kingclaw.channels.terminal import Terminal
from kingclaw.client import Client
from kingclaw.company.company import Company
from kingclaw.company.streams import ChairmanRequest, Q, R
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.settings import Settings


@dataclass(frozen=True)
class Connection:
    log: EventLog  # which it can only read
    settings: Settings
    # It is answered by the company that is up, or else by services that last as long as the connection.
    client: Callable[[], Awaitable[Client]]

    async def send(self, kind: ChairmanRequest[Q, R], request: Q) -> R:
        return await (await self.client()).request(kind.name, request, kind.reply)


class CommandTerminal(Terminal):
    """The first argument of a team's command."""

    def __init__(
        self,
        company: Company,
        command: str,
        json: bool,
        connect: Callable[[], AbstractAsyncContextManager[Connection]],
    ) -> None:
        super().__init__(company, command, json)
        self.connect = connect
