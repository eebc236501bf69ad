"""Finds what a command is about. Where that is in any doubt, he gets a choice and nothing is done."""

import re

from msgspec.structs import replace

from kingclaw.channels.chat.actions import Action, ChatReply, Choice, Heard
from kingclaw.channels.chat.commands import (
    Command,
    addressee,
    as_command,
    first_word,
    read_command,
    read_members,
)
from kingclaw.channels.chat.decisions import Pending, read_decision
from kingclaw.channels.chat.everyday import is_chinese_sentence, is_plainly_a_rule, is_wordy
from kingclaw.channels.chat.follow_up import listener_of
from kingclaw.channels.chat.recollect import find_to_forget, has_entry
from kingclaw.channels.chat.steering import with_files
from kingclaw.channels.chat.stopping import read_stop
from kingclaw.channels.chat.targets import ask, choice_of, label_of, matching
from kingclaw.channels.chat.team_code import read_team_command
from kingclaw.channels.resuming import ALL, stopped_on_failure
from kingclaw.company.authors import is_word_for_work
from kingclaw.company.company import Company
from kingclaw.company.schema import CEO
from kingclaw.errors import NotFound
from kingclaw.platform.link import Link
from kingclaw.platform.log.outages import read_outages
from kingclaw.views.budgets import holds
from kingclaw.views.company import is_paused, read_profile
from kingclaw.views.flows import list_flows, read_flow
from kingclaw.views.jobs import approval_jobs
from kingclaw.views.staff import refresh_roles
from kingclaw.views.turns import last_turn
from proto.views import OPEN, Flow

_THE_WORK = re.compile(r"工作|運作|公司|繼續(做|工作)?吧?|謝謝|(the )?work(ing)?|now|please", re.I)
_REMINDER = re.compile(r"提醒我|remind me", re.I)
_POINTS = re.compile(r"[這那](個|點|一點|些|件事)|this|that|it", re.I)


async def interpret(text: str, heard: Heard, link: Link, company: Company) -> Action | ChatReply:
    await refresh_roles(link.log, company)  # he may address one that he has only just hired
    role, text = addressee(text, company)
    command = read_command(text)
    if not _is_reserved(command) and (of_team := read_team_command(as_command(text), company)):
        return of_team
    understood = command and await Interpreter(heard, link, company).command(command, role)
    if isinstance(understood, Action):
        return understood
    may_be_talk = command and (command.everyday or (command.verb == "cancel" and is_wordy(command.rest)))
    if understood and not may_be_talk:
        return with_files(understood, heard, company)
    role = role or heard.author
    if role is None and command and command.verb == "remember":
        role = CEO  # who can propose it as a rule
    talk = Action("say", role or await listener_of(text, heard.origin, link.log, company), text)
    if not understood:
        return talk
    # 「算了」 may have been his answer to a question, which must not be lost.
    as_talk = Choice(company.words("hearing.only_talk"), replace(talk, files=(*heard.files.values(),)))
    return understood._replace(choices=(*understood.choices, as_talk))


def _is_reserved(command: Command | None) -> bool:
    """No team can take a decision from him, or a keyword that stands alone."""
    if command is None or command.everyday:
        return False
    return not command.rest or command.verb in ("approve", "reject", "revise", "accept", "decline")


class Interpreter:
    """Each method gives None for words that turn out to be ordinary talk."""

    def __init__(self, heard: Heard, link: Link, company: Company) -> None:
        self._heard = heard
        self._link = link
        self._log = link.log
        self._company = company
        self._words = company.words

    async def command(self, command: Command, addressed: str | None = None) -> Action | ChatReply | None:
        # In reply to a packet, 「退回圖的顏色太暗了」 is a send-back with no space.
        if not (command.distinct or self._heard.approval) and is_chinese_sentence(command.rest):
            return self._remember(command, addressed) if command.verb == "remember" else None
        return await self._carry_out(command, addressed)

    async def _carry_out(self, command: Command, addressed: str | None) -> Action | ChatReply | None:
        match command.verb:
            case "remember":
                return self._remember(command, addressed)
            case "forget":
                return await self._forget(command, addressed)
            case "beliefs":
                return self._beliefs(command, addressed)
            case "approve" | "reject" | "revise":
                return await self._decision(command)
            case "cancel":
                return await self._stop(command)
            case "resume":
                return await self._resume(command)
            case "raise_budget" | "set_budget":
                return await self._budget(command)
            case "discuss":
                return self._discussion(command)
            case "confirm" | "discard":
                return await self._confirmation(command)
        is_text = command.verb == "quiet_hours"
        return Action(command.verb, text=command.rest) if is_text else Action(command.verb, command.rest)

    def _remember(self, command: Command, addressed: str | None) -> Action | None:
        # It takes a model to tell what 「這個」 is, or what in a file matters.
        if not command.rest or _POINTS.fullmatch(command.rest) or self._heard.files:
            return None
        if _REMINDER.search(command.rest) or not (command.distinct or is_plainly_a_rule(command.rest)):
            return None
        return Action("remember", addressed or self._heard.author or CEO, command.rest)

    async def _forget(self, command: Command, addressed: str | None) -> Action | ChatReply | None:
        if addressed and command.distinct and await has_entry(addressed, command.rest, self._log):
            return Action("forget", addressed, command.rest)  # as the terminal offers it
        if len(command.rest) < (5 if command.rest.isascii() else 2):  # "forget it"
            return None
        # A reply to the CEO may be about anyone's memory.
        owner = addressed or (None if self._heard.author == CEO else self._heard.author)
        return await find_to_forget(command.rest, owner, command.distinct, self._link, self._company)

    def _beliefs(self, command: Command, addressed: str | None) -> Action | None:
        listener = addressed or self._heard.author or CEO
        named = read_members(command.members, self._company) if command.members else [listener]
        return Action("beliefs", named[0]) if len(named) == 1 and named[0] in self._company.roles else None

    async def _budget(self, command: Command) -> Action | None:
        if command.verb == "raise_budget":  # with nothing held, he is probably speaking of ads
            return Action("raise_budget", command.members) if await holds(self._log) else None
        try:
            return Action("set_budget", self._company.find_budget(command.members), command.rest)
        except NotFound:
            return None

    async def _decision(self, command: Command) -> Action | ChatReply | None:
        verb, words = command.verb, self._words
        names_work = is_word_for_work(first_word(command.rest)[0], self._company)
        reading = read_decision(command, self._heard, await self._pending(command), names_work=names_work)
        if reading is None:
            return None
        if not reading.targets:
            is_talk = not command.distinct or is_wordy(command.rest)
            return None if is_talk else ChatReply(words("chat.nothing_pending"))
        if verb == "revise" and not reading.note:
            return ChatReply(words("chat.revise_needs_note"))
        choices = [
            choice_of(Action(verb, approval, reading.note), label, words)
            for approval, label in reading.targets.items()
        ]
        return choices[0].action if reading.sure else ask(f"chat.which_{verb}", choices, words)

    async def _pending(self, command: Command) -> list[Pending]:
        flows = [flow for flow in await self._open() if flow.pending]
        named = {flow.id for flow in matching(first_word(command.rest)[0], flows, self._company)}
        turn = await self._last_turn()
        return [
            Pending(
                approval.id,
                flow.id,
                label_of(flow, self._company),
                named=flow.id in named,
                talked_since=turn is not None and approval.requested_at < turn.updated_at,
            )
            for flow in flows
            for approval in flow.pending
        ]

    async def _stop(self, command: Command) -> Action | ChatReply | None:
        flows = await self._open()
        jobs = {job.id: job.spec.title for job in await approval_jobs(self._log, self._company)}
        run = await read_flow(self._log, self._heard.flow, even_if_damaged=True) if self._heard.flow else None
        replied_job = run.unattended.job if run and run.unattended else None
        return read_stop(command, self._heard, flows, jobs, replied_job, self._company)

    async def _resume(self, command: Command) -> Action | ChatReply | None:
        if ALL.fullmatch(command.rest):
            return Action("resume_all")
        if not command.distinct and not _THE_WORK.fullmatch(command.rest):
            return None
        stuck = [flow for flow in await self._open() if flow.escalation]
        first, rest = first_word(command.rest)
        named = matching(first, stuck, self._company)
        found = named or [flow for flow in stuck if flow.id == self._heard.flow]
        of_something = command.rest and not _THE_WORK.fullmatch(command.rest)
        if of_something and not stuck:  # "resume the ads next week"
            return None
        if not (found or of_something) and await is_paused(self._log):
            return Action("unpause")
        note = rest if named else command.rest
        if len(found) == 1:
            return Action("resume", found[0].id, note)
        if not stuck:
            is_out = await read_outages(self._log.database)
            return Action("resume_all") if is_out else ChatReply(self._words("chat.not_paused"))
        choices = [
            choice_of(Action("resume", flow.id, note), label_of(flow, self._company), self._words)
            for flow in found or stuck
        ]
        if not found and not note and sum(stopped_on_failure(flow) for flow in stuck) > 1:
            choices.insert(0, Choice(self._words("resuming.button"), Action("resume_all")))
        return ask("chat.which_resume", choices, self._words)

    def _discussion(self, command: Command) -> Action | ChatReply:
        if not command.rest:
            return ChatReply(self._words("chat.needs_topic"))
        if members := read_members(command.members, self._company):
            return Action("discuss", ",".join(members), command.rest)
        teams = self._company.config.teams
        choices = [
            Choice(self._company.title_of_team(name), Action("discuss", name, command.rest)) for name in teams
        ]
        return ask("chat.which_team", choices, self._words)

    async def _confirmation(self, command: Command) -> Action | None:
        """A plain yes confirms the profile only if that was the last thing put to him here."""
        profile = await read_profile(self._log, self._company)
        turn = await self._last_turn()
        if profile.pending is None or turn is None or self._heard.flow:
            return None
        just_proposed = turn.id == profile.proposed_in and not turn.is_open
        return Action(command.verb, profile.pending.proposal) if just_proposed else None

    async def _last_turn(self) -> Flow | None:
        return await last_turn(self._log, self._heard.origin)

    async def _open(self) -> list[Flow]:
        return await list_flows(self._log, OPEN, None)
