"""Carries out an action, and says what came of it."""

from typing import Literal

from msgspec.structs import replace

from kingclaw.channels import resuming
from kingclaw.channels.chat import proposals, steering, team_code
from kingclaw.channels.chat.actions import Action, ChatReply, Heard
from kingclaw.channels.chat.budgets import change_budget, why_silent, with_hold
from kingclaw.channels.chat.lasting_notes import offer_as_rule
from kingclaw.channels.chat.quiet_hours import change_quiet_hours
from kingclaw.channels.chat.recollect import beliefs, change_memory
from kingclaw.company.company import Company
from kingclaw.company.team_posts import ChatCommand
from kingclaw.errors import BadInput, Conflict, NotFound
from kingclaw.operations import Operations
from kingclaw.platform.link import Link
from kingclaw.platform.log.problems import open_problems
from kingclaw.present import failures, overview
from kingclaw.present.costs import costs_text
from kingclaw.present.documents import titled
from kingclaw.present.steering import fate_of, sent_back_to
from kingclaw.views.budgets import read_costs
from kingclaw.views.company import is_paused, read_profile
from kingclaw.views.dossier import load_dossier
from kingclaw.views.flows import list_flows
from kingclaw.views.job_health import job_faults
from proto import cron, requests, subjects
from proto.plan import ATTACHED, FileRef
from proto.views import OPEN, Approval

_MOST_LISTED = 10
_Decision = Literal["approve", "revise", "reject", "retry", "dismiss"]


async def perform(action: Action, heard: Heard, link: Link, company: Company) -> ChatReply | None:
    """None means that work has begun, and the answer comes later. Raises Unavailable; a repeat is safe."""
    performer = _Performer(action, heard, link, company)
    try:
        reply = await performer.act()
        if reply is None or action.verb in steering.TAKES_FILES:
            return reply
    except Conflict as error:
        reply = ChatReply(await performer.too_late(str(error)))
    except team_code.TeamFailed as error:
        reply = ChatReply(company.words("team_code.failed"), detail=str(error))
    except (NotFound, BadInput) as error:
        kind: Literal["not_found", "refused"] = "not_found" if isinstance(error, NotFound) else "refused"
        text, detail = failures.turned_down(kind, str(error), company.words)
        reply = ChatReply(text, detail=detail, private=action.verb == "team")
    return steering.not_passed_on(reply, performer.files, company)


class _Performer:
    def __init__(self, action: Action, heard: Heard, link: Link, company: Company) -> None:
        self._action = action
        self._heard = heard
        self._link = link
        self._log, self._bus = link
        self._client = Operations(link)
        self._company = company
        self._words = company.words
        self.files = action.files or tuple(heard.files.values())

    async def act(self) -> ChatReply | None:  # noqa: C901
        action, heard, company = self._action, self._heard, self._company
        match action.verb:
            case "say":
                return await self._say()
            case "discuss":
                return await self._discuss()
            case "approve" | "revise" | "reject" | "retry" | "dismiss":
                return await self._decision(action.verb)
            case "cancel" | "stop_job" | "resume" | "resume_all" | "pause" | "unpause":
                return ChatReply(await self._steer(action.verb))
            case "confirm" | "discard":
                return await self._confirm()
            case "accept" | "decline":
                return await proposals.settle(action, heard, self._link, company)
            case "press" | "press_ask" | "press_no":
                return await team_code.press(action, heard, self._link, company)
            case "team":
                return await team_code.answer(action, heard, self._link, company)
            case "remember" | "forget":
                return await change_memory(action, heard, self._link, company)
            case "raise_budget" | "set_budget":
                return await change_budget(action, heard, self._client, company)
            case "quiet_hours":
                return await change_quiet_hours(action, heard, self._link, company)
            case "status" | "approvals" | "profile" | "beliefs" | "costs" | "help":
                return await self._tell(action.verb)

    def _attached(self) -> dict[str, FileRef]:
        return self._heard.files or {f"{ATTACHED}{n}": file for n, file in enumerate(self.files, 1)}

    async def _say(self) -> ChatReply | None:
        heard = self._heard
        chat = requests.Chat(
            role=self._action.target,
            message=self._action.text.strip() or self._words("chat.no_words"),
            flow=heard.flow,
            quote=heard.quote,
            replaces=heard.replaces,
            files=self._attached(),
            origin=heard.origin,
            key=heard.key,
        )
        await self._bus.request(subjects.CEO_CHAT, chat, requests.Accepted, resend=True)
        return await why_silent(self._log, heard.origin.conversation, self._company)

    async def _discuss(self) -> ChatReply | None:
        heard, members = self._heard, self._action.target.split(",")
        discuss = requests.Discuss(
            members=members,
            topic=self._action.text,
            files=self._attached(),
            origin=heard.origin,
            key=heard.key,
        )
        await self._bus.request(subjects.CEO_DISCUSS, discuss, requests.Accepted)
        return ChatReply(self._words("chat.held")) if await is_paused(self._log) else None

    async def _decision(self, verb: _Decision) -> ChatReply:
        company = self._company
        if verb == "revise" and (question := await self._before_sending_back()):
            return question
        approval = await self._decide(verb)
        await offer_as_rule(approval, self._heard, self._link)
        lines = [overview.decided(approval, company)]
        if verb == "revise":
            lines += sent_back_to(approval.id, await load_dossier(self._log, approval.flow), company)
        if verb in steering.TAKES_FILES:
            lines += await self._fate_of_files(approval.flow)
        return ChatReply("\n".join(lines))

    async def _before_sending_back(self) -> ChatReply | None:
        action, company = replace(self._action, files=self.files), self._company
        roles, note = steering.addressed(action.text, company)
        if not note.strip():
            return steering.not_passed_on(
                ChatReply(self._words("chat.revise_needs_note")), self.files, company
            )
        if roles:
            return None
        concern = await steering.concern_of(
            await self._client.approval(action.target), note, self._log, company
        )
        return None if concern.sure else steering.which_author(action, concern, company)

    async def _fate_of_files(self, flow: str) -> list[str]:
        return fate_of(self.files, await load_dossier(self._log, flow), self._company) if self.files else []

    async def _decide(self, verb: _Decision) -> Approval:
        client, target, text = self._client, self._action.target, self._action.text
        by, key, files, shown = self._heard.by, self._heard.key, self.files, self._action.hash
        match verb:
            case "approve":
                return await client.approve(target, note=text, hash=shown, files=files, by=by, key=key)
            case "revise":
                roles, note = steering.addressed(text, self._company)
                return await client.revise(target, note, also=roles, hash=shown, files=files, by=by, key=key)
            case "reject":
                return await client.reject(target, reason=text, hash=shown, files=files, by=by, key=key)
            case "retry" | "dismiss":
                name, _, attempt = target.partition("#")
                settle = client.retry if verb == "retry" else client.dismiss
                return await settle(name, attempt=int(attempt) if attempt else None, by=by, key=key)

    async def _steer(
        self, verb: Literal["cancel", "stop_job", "resume", "resume_all", "pause", "unpause"]
    ) -> str:
        client, target, words = self._client, self._action.target, self._words
        by, key = self._heard.by, self._heard.key
        match verb:
            case "cancel":
                flow = await client.cancel(target, by=by, key=key)
                return words("chat.cancelled", title=titled(flow, words))
            case "stop_job":
                remove = cron.RemoveJob(id=target, by=by, key=key)
                job = await self._bus.request(subjects.CRON_REMOVE, remove, cron.Job)
                return words("chat.cancelled", title=job.name or job.task)
            case "resume":
                flow = await client.resume(target, note=self._action.text, files=self.files, by=by, key=key)
                resumed = words("chat.resumed", title=titled(flow, words))
                return "\n".join([resumed, *await self._fate_of_files(flow.id)])
            case "resume_all":
                done = await resuming.resume_all(self._link, by=by, key=key)
                how = [words("resuming.how")] if done.needs_guidance else []
                return "\n".join([*resuming.in_words(done, words, _MOST_LISTED), *how])
            case "pause":
                await client.pause(by=by, key=key)
                return words("chat.paused")
            case "unpause":
                await client.unpause(by=by, key=key)
                return words("chat.unpaused")

    async def _confirm(self) -> ChatReply:
        action, heard = self._action, self._heard
        confirm = requests.ConfirmProfile(
            id=action.target, discard=action.verb == "discard", by=heard.by, key=heard.key
        )
        await self._bus.request(subjects.CONFIRM_PROFILE, confirm, requests.Done)
        return ChatReply(self._words(f"chat.profile_{action.verb}"))

    async def _tell(
        self, verb: Literal["status", "approvals", "profile", "beliefs", "costs", "help"]
    ) -> ChatReply:
        client, log, company, words = self._client, self._log, self._company, self._words
        match verb:
            case "status":
                flows = [flow for flow in await list_flows(log, OPEN, None) if not flow.is_turn]
                problems, faults = await open_problems(log), await job_faults(log, company)
                text = overview.status(flows, await is_paused(log), problems, faults, company)
                return await with_hold(text, log, company)
            case "approvals":
                waiting = overview.pending(await client.approvals(), company)
                return ChatReply("\n".join([*overview.unsettled(await client.unsettled(), words), waiting]))
            case "profile":
                lines = overview.profile_lines((await read_profile(log, company)).saved, words)
                return ChatReply("\n".join([*lines, words("chat.profile_how")]))
            case "beliefs":
                return await beliefs(self._action.target, log, company)
            case "costs":
                return ChatReply(costs_text(await read_costs(log, company), company))
            case "help":
                of_teams = (words.get(f"help.{each.name}", "") for each in company.teams.every(ChatCommand))
                return ChatReply("\n".join([words("chat.help"), *filter(None, of_teams)]))

    async def too_late(self, cause: str) -> str:
        """Why nothing was changed."""
        verb, target, words = self._action.verb, self._action.target, self._words
        if verb in ("approve", "revise", "reject"):
            approval = await self._client.approval(target)
            if verb == "revise" and approval.status == "pending" and not approval.can_revise:
                return cause
            if self._action.hash not in (None, approval.hash):
                return words("chat.outdated")
            return words("chat.too_late", title=approval.title, status=words(f"status.{approval.status}"))
        if verb in ("cancel", "resume"):
            flow = await self._client.flow(target)
            return words("chat.too_late", title=flow.title, status=words(f"status.{flow.status}"))
        if verb == "accept" and (why := await steering.why_not_steered(target, self._log, self._company)):
            return why
        return words("budget.nothing_held" if verb == "raise_budget" else "chat.outdated")
