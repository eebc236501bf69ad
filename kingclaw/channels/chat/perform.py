"""Carries out an action, and says what came of it."""

import msgspec

from kingclaw.channels.chat.actions import Action, ChatReply, Heard
from kingclaw.channels.chat.budgets import change_budget, why_silent, with_hold
from kingclaw.channels.chat.recollect import beliefs, change_memory
from kingclaw.client import Client
from kingclaw.company.company import Company
from kingclaw.errors import BadInput, Conflict, NotFound
from kingclaw.platform.link import Link
from kingclaw.present import overview
from kingclaw.present.costs import costs_text
from kingclaw.present.documents import titled
from kingclaw.views.budgets import read_costs
from kingclaw.views.company import is_paused, read_profile
from kingclaw.views.flows import list_flows
from proto import cron, requests, subjects
from proto.views import OPEN


async def perform(action: Action, heard: Heard, link: Link, company: Company) -> ChatReply | None:
    """None means that work has begun, and the answer comes later. Raises Unavailable; a repeat is safe."""
    performer = _Performer(action, heard, link, company)
    try:
        return await performer.act()
    except Conflict:
        return ChatReply(await performer.too_late())
    except NotFound as error:
        return ChatReply(company.words("chat.not_found", reason=error))
    except BadInput as error:
        return ChatReply(company.words("chat.refused", reason=error))


class _Performer:
    def __init__(self, action: Action, heard: Heard, link: Link, company: Company) -> None:
        self._action = action
        self._heard = heard
        self._log, self._bus = link
        self._client = Client(link)
        self._company = company
        self._words = company.words

    async def act(self) -> ChatReply | None:
        verb, target, text = msgspec.structs.astuple(self._action)
        client, heard, words = self._client, self._heard, self._words
        by, key = heard.by, heard.key
        match self._action.verb:
            case "say":
                chat = requests.Chat(
                    role=target,
                    message=text.strip() or words("chat.no_words"),
                    flow=heard.flow,
                    quote=heard.quote,
                    files=heard.files,
                    origin=heard.origin,
                    key=key,
                )
                await self._bus.request(subjects.CEO_CHAT, chat, requests.Accepted, resend=True)
                return await why_silent(self._log, heard.origin.conversation, self._company)
            case "discuss":
                discuss = requests.Discuss(
                    members=target.split(","), topic=text, files=heard.files, origin=heard.origin, key=key
                )
                await self._bus.request(subjects.CEO_DISCUSS, discuss, requests.Accepted)
                return ChatReply(words("chat.held")) if await is_paused(self._log) else None
            case "approve":
                approval = await client.approve(target, note=text, by=by, key=key)
                return ChatReply(overview.decided(approval, words))
            case "revise":
                return ChatReply(overview.decided(await client.revise(target, text, by=by, key=key), words))
            case "reject":
                return ChatReply(
                    overview.decided(await client.reject(target, reason=text, by=by, key=key), words)
                )
            case "retry" | "dismiss":
                name, _, attempt = target.partition("#")
                settle = client.retry if verb == "retry" else client.dismiss
                settled = await settle(name, attempt=int(attempt) if attempt else None, by=by, key=key)
                return ChatReply(overview.decided(settled, words))
            case "cancel":
                return ChatReply(
                    words("chat.cancelled", title=titled(await client.cancel(target, by=by, key=key), words))
                )
            case "stop_job":
                remove = cron.RemoveJob(id=target, by=by, key=key)
                job = await self._bus.request(subjects.CRON_REMOVE, remove, cron.Job)
                return ChatReply(words("chat.cancelled", title=job.name or job.task))
            case "resume":
                flow = await client.resume(target, note=text, by=by, key=key)
                return ChatReply(words("chat.resumed", title=titled(flow, words)))
            case "pause":
                await client.pause(by=by, key=key)
                return ChatReply(words("chat.paused"))
            case "unpause":
                await client.unpause(by=by, key=key)
                return ChatReply(words("chat.unpaused"))
            case "confirm" | "discard":
                confirm = requests.ConfirmProfile(id=target, discard=verb == "discard", by=by, key=key)
                await self._bus.request(subjects.CONFIRM_PROFILE, confirm, requests.Done)
                return ChatReply(words(f"chat.profile_{verb}"))
            case "profile":
                saved = (await read_profile(self._log, self._company)).saved
                return ChatReply(
                    "\n".join([*overview.profile_lines(saved, words), words("chat.profile_how")])
                )
            case "status":
                flows = [flow for flow in await list_flows(self._log, OPEN, None) if not flow.is_turn]
                text = overview.status(flows, await is_paused(self._log), self._company)
                return await with_hold(text, self._log, self._company)
            case "approvals":
                waiting = overview.pending(await client.approvals(), self._company)
                return ChatReply("\n".join([*overview.unsettled(await client.unsettled(), words), waiting]))
            case "remember" | "forget":
                return await change_memory(self._action, heard, Link(self._log, self._bus), self._company)
            case "beliefs":
                return await beliefs(target, self._log, self._company)
            case "costs":
                return ChatReply(costs_text(await read_costs(self._log, self._company), self._company))
            case "raise_budget" | "set_budget":
                return await change_budget(self._action, heard, client, self._company)
            case "help":
                return ChatReply(words("chat.help"))

    async def too_late(self) -> str:
        """Why nothing was changed."""
        verb, target, words = self._action.verb, self._action.target, self._words
        if verb in ("approve", "revise", "reject"):
            approval = await self._client.approval(target)
            return words("chat.too_late", title=approval.title, status=words(f"status.{approval.status}"))
        if verb in ("cancel", "resume"):
            flow = await self._client.flow(target)
            return words("chat.too_late", title=flow.title, status=words(f"status.{flow.status}"))
        return words("budget.nothing_held" if verb == "raise_budget" else "chat.outdated")
