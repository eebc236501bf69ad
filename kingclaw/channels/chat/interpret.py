"""Finds what a command is about. Where that is in any doubt, he gets a choice and nothing is done."""

import re
from collections.abc import Sequence
from contextlib import suppress

from kingclaw.channels.chat.actions import Action, ChatReply, Choice, Heard
from kingclaw.channels.chat.commands import Command, addressee, read_command, read_members
from kingclaw.channels.chat.recollect import find_to_forget
from kingclaw.company.company import Company
from kingclaw.company.schema import CEO
from kingclaw.errors import NotFound
from kingclaw.platform.link import Link
from kingclaw.present.documents import titled
from kingclaw.views.budgets import holds
from kingclaw.views.company import is_paused, read_profile
from kingclaw.views.flows import list_flows, read_flow
from kingclaw.views.jobs import on_paper
from proto.plan import CHAT
from proto.views import OPEN, Flow

MAX_CHOICES = 20

_ID = re.compile(r"([a-z2-7]{10})(-a\d+)?")
# A note that may be a condition, or the name of something other than what is pending.
_CONDITION = re.compile(
    r"但|如果|之前|之後|等|先|才|除非|不要|明天|稍後|\b(but|if|unless|after|when|later|not|only|once)\b", re.I
)
_NAME = re.compile(r"(?!OK\b|LGTM\b)(\d{4}|[A-Z]{2,}\b|\S*-a\d)")
_POINTS = re.compile(r"[這那](個|點|一點|些|件事)|this|that|it", re.I)


async def interpret(text: str, heard: Heard, link: Link, company: Company) -> Action | ChatReply:
    role, text = addressee(text, company)
    command = read_command(text)
    understood = command and await Interpreter(heard, link, company).command(command, role)
    return understood or Action("say", role or heard.author or CEO, text)


class Interpreter:
    """Each method gives None for words that turn out to be ordinary talk."""

    def __init__(self, heard: Heard, link: Link, company: Company) -> None:
        self._heard = heard
        self._link = link
        self._log = link.log
        self._company = company
        self._words = company.words

    async def command(self, command: Command, addressed: str | None = None) -> Action | ChatReply | None:
        role = addressed or self._heard.author
        match command.verb:
            case "remember":
                # It takes a model to tell what 「這個」 is, or what in a file matters.
                spelt_out = command.rest and not (_POINTS.fullmatch(command.rest) or self._heard.files)
                return Action("remember", role or CEO, command.rest) if spelt_out else None
            case "forget" if len(command.rest) >= (5 if command.rest.isascii() else 2):  # not "forget it"
                owner = None if role == CEO and not addressed else role
                return await find_to_forget(command.rest, owner, command.distinct, self._link, self._company)
            case "forget":
                return None
            case "beliefs":
                named = read_members(command.members, self._company) if command.members else [role or CEO]
                return (
                    Action("beliefs", named[0])
                    if len(named) == 1 and named[0] in self._company.roles
                    else None
                )
            case "approve" | "reject" | "revise":
                return await self._decision(command)
            case "cancel":
                return await self._stop(command)
            case "resume":
                return await self._resume(command)
            case "raise_budget":  # with nothing held, he is probably speaking of ads
                return Action("raise_budget", command.members) if await holds(self._log) else None
            case "set_budget":
                with suppress(NotFound):
                    return Action("set_budget", self._company.find_budget(command.members), command.rest)
                return None
            case "discuss":
                return self._discussion(command)
            case "confirm" | "discard":
                return await self._confirmation(command)
        return Action(command.verb)

    async def _decision(self, command: Command) -> Action | ChatReply | None:
        heard, verb = self._heard, command.verb
        if not (command.distinct or heard.in_approvals or heard.approval):
            return None
        flows = [flow for flow in await self._open() if flow.pending]
        first, rest = _split(command.rest)
        named = _ID.fullmatch(first.lower())
        matching = self._matching(first, flows)
        if named and named[2]:
            note, targets, sure = rest, {named[0]: named[0]}, True
        elif heard.approval:
            note, targets = command.rest, {heard.approval: heard.approval}
            sure = not matching or any(a.id == heard.approval for flow in matching for a in flow.pending)
        else:
            note = rest if matching else command.rest
            about = matching or [flow for flow in flows if heard.flow in (None, flow.id)]
            targets = {a.id: self._label(flow) for flow in about for a in flow.pending}
            shown = heard.seen is None or heard.seen >= targets.keys()
            meant = bool(matching) or not note or (heard.in_approvals and not _NAME.match(note) and not named)
            aimed = matching or heard.flow or heard.in_approvals
            sure = shown and meant and (bool(aimed) or not await self._talked_since(about))
        if not targets:
            return ChatReply(self._words("chat.nothing_pending"))
        if verb == "revise" and not note:
            return ChatReply(self._words("chat.revise_needs_note"))
        choices = [self._choice(Action(verb, target, note), label) for target, label in targets.items()]
        conditional = verb == "approve" and not (named and named[2]) and _CONDITION.search(note)
        if len(choices) == 1 and sure and command.distinct and not conditional:
            return choices[0].action
        return self._ask(f"chat.which_{verb}", choices)

    async def _talked_since(self, flows: Sequence[Flow]) -> bool:
        """If a role has spoken here since the packet came, 「批准」 may be his answer to that."""
        turn = await self._last_turn()
        return turn is not None and any(a.requested_at < turn.updated_at for f in flows for a in f.pending)

    async def _last_turn(self) -> Flow | None:
        here = self._heard.origin.conversation
        return next(iter(await list_flows(self._log, None, 1, conversation=here, order=CHAT)), None)

    async def _stop(self, command: Command) -> Action | ChatReply | None:
        flows = await self._open()
        # A turn of a conversation is meant only if there is no work that it could be.
        work = [flow for flow in flows if not flow.is_turn]
        if paper := await self._on_paper(command.rest):
            others = self._matching(command.rest, work)
            choices = [*paper, *(self._choice(Action("cancel", f.id), self._label(f)) for f in others)]
            return choices[0].action if len(choices) == 1 else self._ask("chat.which_cancel", choices)
        if command.rest:
            found = self._matching(command.rest, work) or self._matching(command.rest, flows)
            if not found and _ID.fullmatch(command.rest) and re.search(r"\d", command.rest):
                return Action("cancel", command.rest)
            if not found and (not command.distinct or re.match(r"loss|order", command.rest, re.I)):
                return None
        elif self._heard.flow:
            return Action("cancel", self._heard.flow)
        else:
            here = [f for f in flows if f.origin and f.origin.conversation == self._heard.origin.conversation]
            found = work + [
                turn for turn in here if turn.is_turn and not any(f.root == turn.id for f in work)
            ]
        if len(found) == 1 and (command.rest or command.distinct):
            return Action("cancel", found[0].id)
        if not (found or command.rest or command.distinct):
            return None
        if not flows:
            return ChatReply(self._words("chat.nothing_open"))
        choices = [self._choice(Action("cancel", flow.id), self._label(flow)) for flow in found or flows]
        return self._ask("chat.which_cancel" if found else "chat.no_match", choices)

    async def _on_paper(self, text: str) -> list[Choice]:
        """The live strategies that have all of these words, or else the one whose post he replies to."""
        wanted, flow = text.casefold().split(), self._heard.flow
        run = await read_flow(self._log, flow) if flow and not wanted else None
        return [
            self._choice(Action("stop_job", job.id), job.spec.title)
            for job in await on_paper(self._log)
            if (run and run.unattended and run.unattended.job == job.id)
            or (len("".join(wanted)) > 1 and all(word in job.spec.title.casefold() for word in wanted))
        ]

    async def _resume(self, command: Command) -> Action | ChatReply | None:
        if not command.distinct and command.rest not in ("工作", "運作", "全部"):
            return None
        stuck = [flow for flow in await self._open() if flow.escalation]
        first, rest = _split(command.rest)
        replied = [flow for flow in stuck if flow.id == self._heard.flow]
        matching = self._matching(first, stuck)
        if not (matching or replied) and await is_paused(self._log):
            return Action("unpause")
        note = rest if matching else command.rest
        if len(found := matching or replied) == 1:
            return Action("resume", found[0].id, note)
        if not stuck:
            return ChatReply(self._words("chat.not_paused"))
        choices = [
            self._choice(Action("resume", flow.id, note), self._label(flow)) for flow in found or stuck
        ]
        return self._ask("chat.which_resume", choices)

    def _discussion(self, command: Command) -> Action | ChatReply:
        if not command.rest:
            return ChatReply(self._words("chat.needs_topic"))
        if members := read_members(command.members, self._company):
            return Action("discuss", ",".join(members), command.rest)
        teams = self._company.config.teams.items()
        choices = [
            Choice(self._company.text(t.title), Action("discuss", name, command.rest)) for name, t in teams
        ]
        return self._ask("chat.which_team", choices)

    async def _confirmation(self, command: Command) -> Action | None:
        """A plain yes confirms the profile only if that was the last thing put to him here."""
        profile = await read_profile(self._log, self._company)
        turn = await self._last_turn()
        if (
            profile.pending
            and turn
            and turn.id == profile.proposed_in
            and not (turn.is_open or self._heard.flow)
        ):
            return Action(command.verb, profile.pending.proposal)
        return None

    async def _open(self) -> list[Flow]:
        return await list_flows(self._log, OPEN, None)

    def _matching(self, text: str, flows: Sequence[Flow]) -> list[Flow]:
        """The flows with this id, or whose title or working roles have all of these words."""
        wanted = text.casefold().split()
        if len("".join(wanted)) < 2:
            return []

        def fits(flow: Flow) -> bool:
            roles = [step.role for step in flow.steps if step.status in ("queued", "running")]
            names = [flow.title, flow.order, *roles, *map(self._company.title_of, roles)]
            if flow.order == "discuss":
                names.append("討論 discussion")
            described = " ".join(names).casefold()
            # Latin words and numbers must match whole: "it" is not in "title", nor 330 in 2330.
            return all(
                re.search(rf"(?<![a-z0-9]){re.escape(w)}(?![a-z0-9])|{_cjk(w)}", described) for w in wanted
            )

        return [flow for flow in flows if [flow.id] == wanted] or [*filter(fits, flows)]

    def _label(self, flow: Flow) -> str:
        return f"{titled(flow, self._words)} · {self._company.moment(flow.created_at)}"

    def _choice(self, action: Action, label: str) -> Choice:
        return Choice(self._words(f"button.{action.verb}") + self._words("mark.colon") + label, action)

    def _ask(self, key: str, choices: list[Choice]) -> ChatReply:
        more = (
            self._words("chat.more", count=len(choices) - MAX_CHOICES) if len(choices) > MAX_CHOICES else ""
        )
        return ChatReply(f"{self._words(key)} {more}".strip(), tuple(choices[:MAX_CHOICES]))


def _split(text: str) -> tuple[str, str]:
    first, *rest = re.split(r"[\s,，:：]+", text, maxsplit=1)
    return first, "".join(rest)


def _cjk(word: str) -> str:
    """A pattern for Chinese, which has no word boundaries. For other words, one that never matches."""
    return "(?!)" if word.isascii() else re.escape(word)
