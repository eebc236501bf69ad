"""The conversation that Discord has: his words and presses in, replies and notices out.

The rules are in `channels`. They are imported on first use, since every role's process imports this.
"""

from collections.abc import AsyncGenerator, Collection
from typing import TYPE_CHECKING
from uuid import uuid4

import msgspec
from msgspec.structs import replace

from kingclaw.channels.chat.actions import Action, ChatReply, Choice, Heard
from kingclaw.client.company_files import WithCompany
from kingclaw.errors import BadInput, Unreadable
from kingclaw.operations.sending import Attachments
from kingclaw.platform.log.store import is_full
from kingclaw.platform.loop import until_woken
from kingclaw.platform.text import scrub
from proto.events import Event
from proto.plan import ATTACHED, CHAIRMAN, Origin

if TYPE_CHECKING:
    from kingclaw.channels.notices.kinds import Notice

CONVERSATION = "python"


class Chat(WithCompany):
    async def chat(
        self,
        text: str,
        *,
        conversation: str = CONVERSATION,
        role: str | None = None,
        flow: str | None = None,
        files: Attachments = (),
        seen: Collection[str] | None = None,
        by: str = CHAIRMAN,
        key: str | None = None,
    ) -> ChatReply | None:
        """Say what he would type. A command is answered at once; None means that `notices` brings the answer.

        With `role` or `flow`, it is as a reply to that role's post about that flow. With `seen`, a bare
        "approve" can mean only one of those approvals.
        """
        from kingclaw.channels.chat.interpret import interpret
        from kingclaw.channels.chat.perform import perform

        company, attached = await self._company(), await self._attached(files)
        if not isinstance(text, str) or not (text.strip() or attached):
            raise BadInput("a message needs words or a file")
        heard = Heard(
            _origin(conversation),
            key or uuid4().hex,
            by,
            files={f"{ATTACHED}{number}": file for number, file in enumerate(attached, 1)},
            flow=flow and (await self._flow(flow, "flow", flow)).id,
            author=role and company.find_role(role),
            seen=None if seen is None else frozenset(seen),
        )
        # Keys are blanked before a command's parts are taken from their label.
        meant = await interpret(self._log.secrets.blank(scrub(text).strip()), heard, self._link, company)
        return await perform(meant, heard, self._link, company) if isinstance(meant, Action) else meant

    async def press(
        self,
        choice: Choice | Action,
        *,
        note: str = "",
        conversation: str = CONVERSATION,
        by: str = CHAIRMAN,
        key: str | None = None,
    ) -> ChatReply | None:
        """Take one of the `choices` of a reply or a notice. `note` is for one that `takes_note`."""
        from kingclaw.channels.chat.perform import perform

        action = choice.action if isinstance(choice, Choice) else choice
        if not isinstance(action, Action):
            raise BadInput("press takes one of the `choices` of a reply or a notice")
        if note.strip():
            action = replace(action, text=self._log.secrets.blank(scrub(note).strip()))
        heard = Heard(_origin(conversation), key or uuid4().hex, by)
        return await perform(action, heard, self._link, await self._company())

    async def notices(
        self, *, after: int, conversation: str | None = None, follow: bool = False
    ) -> AsyncGenerator[tuple[Event, "Notice"], None]:
        """What he is told of the events past position `after`, oldest first, each with its event.

        With `conversation`, only what belongs to that. With `follow`, it goes on as things happen.
        """
        from kingclaw.channels.notices.events import all_told

        told = all_told(await self._company())
        async with self._bus.wakes(told if follow else []) as woken:
            while True:
                events, after = await self._log.page(after, types=told)
                for event in events:
                    for notice in await self.notices_of(event):
                        if conversation in (None, (notice.origin and notice.origin.conversation) or ""):
                            yield event, notice
                if not is_full(events):
                    if not follow:
                        return
                    await until_woken(woken)

    async def notices_of(self, event: Event) -> list["Notice"]:
        """The teams' and the core's. One of a damaged flow only names the damage."""
        from kingclaw.channels.notices.events import TOLD, notices_of
        from kingclaw.channels.notices.kinds import Notice
        from kingclaw.channels.notices.teams import team_news, told_by_teams

        company, found = await self._company(), []
        for team in told_by_teams(company):
            found += await team_news(team, event, self._log, company)
        try:
            if event.type in TOLD:
                async for notice in notices_of(event, self._log, company):
                    found.append(notice)
        except Unreadable as error:
            found.append(Notice(key=f"unreadable:{event.flow or event.id}", text=str(error), tone="bad"))
        return found


def _origin(conversation: str) -> Origin:
    try:
        return msgspec.convert({"conversation": conversation}, Origin)
    except msgspec.ValidationError:
        raise BadInput("a conversation's name is text of 1 to 200 characters") from None
