"""What a role may do at the chairman's word, and what it may only propose to him.

A file, a page or a forward can hold an instruction, and a model may obey it. So a task that has been shown
any such material changes nothing that lasts: he gets the request as a proposal, with a button.
"""

import asyncio
import re
from typing import TypeVar

import msgspec

from kingclaw.platform.log.store import EventLog
from kingclaw.sdk import AwaitsHisPress as AwaitsHisPress
from kingclaw.sdk import ToolContext
from kingclaw.sdk import propose as propose
from kingclaw.views.dossier import load_dossier
from proto import subjects
from proto.cron import AddJob
from proto.events import types
from proto.flow_events import FlowStarted
from proto.plan import ATTACHED, DATA, SPOKEN
from proto.requests import Request
from proto.task_events import ToolReturned
from services.agents.conversation import earlier_turns
from services.agents.news import asks_for_news

T = TypeVar("T", bound=msgspec.Struct)

# What these return is code's, or the model's own words again. Any other tool brings in material.
_PLAIN_TOOLS = re.compile(
    r"cron_(add|change)|propose_\w+|flow_(cancel|steer)|costs|calculate"
    r"|sessions_spawn|run_order|start_discussion|post_work|memory_(write|correct|retire)"
)
_OF_REMINDING = re.compile(r"提醒|叫我|\bremind", re.I)
_OF_JOBS = re.compile(
    r"排程|定時|定期|每.{0,3}[天日週周月晚早時次]|[\d二兩三四五六七八九十]點|[十午晨上]一點|分鐘|小時|\d:\d\d"
    r"|盯|追蹤|監[看控]|\d ?[ap]m\b|\b(schedul|every\b|each\b|daily|weekly|monthly|hourly|watch|monitor|job)",
    re.I,
)
_OF_STOPPING = re.compile(
    r"停|取消|中止|終止|刪|算了|[別不][用要]?[再做]|不[用要]了|\b(stop|cancel|drop|abort|pause|remove|delete)",
    re.I,
)
_OF_ALERTING = re.compile(r"通知我|跌破|漲破|突破|到價|\b(alert|notify|ping)\b", re.I)
_OF_RESUMING = re.compile(r"恢復|繼續|\bresume", re.I)
OF_CHANGING = re.compile(
    r"[改換加補刪]|太(?![好棒讚美厲感])|別[用放寫提再]|拿掉|去掉|不[要用]|重[做寫新來]|調整|一點|記得|順便"
    r"|附上|放上|要[有用放寫提]|為主"
    r"|\b(change|make|add|remove|drop|use|instead|redo|rewrite|too|also|don.t|should|mention|include)\b",
    re.I,
)
# Without such words of his, a request is the model's idea: even the company's status can quote anyone.
_ASKS_FOR = {
    subjects.CRON_ADD: [_OF_REMINDING, _OF_JOBS],
    subjects.CRON_EDIT: [_OF_REMINDING, _OF_JOBS, _OF_STOPPING, OF_CHANGING, _OF_RESUMING],
    subjects.CRON_REMOVE: [_OF_STOPPING],
    subjects.CEO_CANCEL: [_OF_STOPPING],
    subjects.CEO_RELAY: [OF_CHANGING],
}


async def do_or_propose(
    context: ToolContext, subject: str, request: Request, reply: type[T]
) -> T | AwaitsHisPress:
    if await is_his_own(context, subject, request):
        return await context.bus.request(subject, request, reply)
    return await propose(context, subject, request)


async def has_seen_material(log: EventLog, flow: FlowStarted) -> bool:
    """Also in an earlier turn: its reply may repeat what it read, and the model is shown that reply."""
    if await _has_own_material(log, flow):
        return True
    turns = await earlier_turns(log, (await load_dossier(log, flow.flow)).view)
    earlier = await asyncio.gather(*(load_dossier(log, turn.id) for turn in turns))
    return any(await asyncio.gather(*(_has_own_material(log, each.started) for each in earlier)))


async def _has_own_material(log: EventLog, flow: FlowStarted) -> bool:
    """Work that was handed out has: its task is in the words of a model, which may have."""
    brought = (file for key, file in flow.files.items() if key == DATA or key.startswith(ATTACHED))
    if flow.root or flow.inputs or flow.about or flow.quote or any(f.source != SPOKEN for f in brought):
        return True
    if asks_for_news(flow):  # its brief then has the results of other flows
        return True
    return await has_fetched_material(log, flow)


async def has_fetched_material(log: EventLog, flow: FlowStarted) -> bool:
    returned = (event.body for event in await log.flow(flow.flow, types(ToolReturned)))
    return any(isinstance(each, ToolReturned) and _is_material(each) for each in returned)


def _is_material(returned: ToolReturned) -> bool:
    if returned.call.name == "flow_status":  # of the whole company, it is what every turn is told
        return bool({*(returned.result or {})} - {"state"})
    if returned.call.name == "cron_list":  # why a run stopped may be in the words of a role that read a page
        jobs = (returned.result or {}).get("jobs", ())
        return any((job.get("last_run") or {}).get("reason") for job in jobs)
    return not (returned.mistake or _PLAIN_TOOLS.fullmatch(returned.call.name))


async def is_his_own(context: ToolContext, subject: str, request: Request | None = None) -> bool:
    """Once the conversation has held material, only a request that holds nothing but his words is."""
    log, flow = context.log, context.flow
    if await _has_own_material(log, flow):
        return False
    said = (await load_dossier(log, flow.flow)).view.said
    is_asked = any(words.search(said) for words in _ASKS_FOR.get(subject, ()))
    if isinstance(request, AddJob) and request.alert:  # these words ask for no job that costs tokens
        is_asked = is_asked or bool(_OF_ALERTING.search(said))
    if subject == subjects.CEO_RELAY:  # code takes its words from his messages
        return is_asked or not await has_seen_material(log, flow)
    return is_asked and (_is_his_reminder(request, said) or not await has_seen_material(log, flow))


def _is_his_reminder(request: Request | None, said: str) -> bool:
    if not (isinstance(request, AddJob) and request.remind and _OF_REMINDING.search(said)):
        return False
    text, said = (re.sub(r"\W", "", each or "").casefold() for each in (request.task, said))
    return bool(text) and text in said
