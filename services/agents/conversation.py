"""The part of a brief that only a turn of a conversation has."""

import asyncio
import re
from datetime import datetime, timedelta

import msgspec

from kingclaw.channels.chat.reposts import asked_for_in
from kingclaw.channels.notices.work import only_in_chat
from kingclaw.company.company import Company
from kingclaw.company.extensions import ApprovalJob
from kingclaw.company.job_rules import Guard
from kingclaw.company.schema import CEO
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.text import clip, to_json
from kingclaw.sdk import ToolContext
from kingclaw.views.company import ProfileState
from kingclaw.views.dossier import Dossier, load_dossier
from kingclaw.views.flows import list_flows
from kingclaw.views.proposals import proposed_in
from proto.company_events import Profile
from proto.ids import flow_of
from proto.plan import ATTACHED, CHAT, DATA
from proto.views import Flow
from services.agents.closing import BY_CODE
from services.agents.company_status import company_status, has_news
from services.agents.edits import as_he_sees_them, before_the_edit
from services.agents.news import asks_for_news, news_for_him
from services.agents.quoting import defuse, quote, section

# The history stays bounded: the latest turns nearly whole, those before them in a line each, and no more.
RECENT_TURNS, RECENT_CHARACTERS = 10, 2000
OLDER_TURNS, OLDER_CHARACTERS = 40, 120
_PROPOSAL_CHARACTERS = 400
# Only what a model itself wrote of it. Code adds more for him, such as entries of other roles' memory.
_PROPOSAL_FIELDS = re.compile(
    "id|name|agent|task|remind|watch|cron|every|at|enabled|text|roles|note|redo|hours"
)
_LATE = timedelta(minutes=2)

_NOT_PRESSED = "No yes is on record, and only the button can give one."
_ANSWERED = {
    "done": "He pressed it, so it is done.",
    "pressed": "He pressed it; whether it was done is not known.",
    "refused": "He pressed it, but code refused it.",
    "declined": "He said no. If he changes his mind, propose it again.",
}
_NOT_THE_CEO = 'If he asks for something outside your job, tell him to begin his message with "{title}".'
_FIRST_CONTACT = (
    "The company knows nothing about him yet. Deal with what he asks, then introduce yourself in a line and "
    f"ask, in one short list, about each entry of his profile: {', '.join(Profile.__struct_fields__)}. "
    "He may skip any of them. If you hand out work, write this beside the call."
)


def roster(company: Company) -> str:
    """It changes only with the company files, so it belongs in the cached instructions."""
    roles = [
        f"- {name} ({company.title_of(name)}), team {role.team}: {clip(company.personas[name], 140)}"
        for name, role in company.roles.items()
        if name != CEO
    ]
    guarded = {guard.name for guard in company.teams.every(Guard)}  # their team's code starts them
    orders = [
        f"- {name}: {company.text(order.title)}. Params: {', '.join(order.params) or 'none'}."
        + (f" Optional: {', '.join(order.optional_params)}." if order.optional_params else "")
        + (" Needs a data file, given as `price_file`." if DATA in order.files else "")
        for name, order in company.orders.items()
        if not company.teams.find(ApprovalJob, name) and name not in guarded
    ]
    return "\n".join(
        ["# Your colleagues, as each is briefed", "", *roles, "", "# Standing orders", "", *orders]
    )


async def earlier_turns(log: EventLog, this: Flow) -> list[Flow]:
    """Those of its conversation that a turn is shown, and the work that was posted there. Newest first."""
    if this.origin is None:
        return []
    most = RECENT_TURNS + OLDER_TURNS
    flows = await list_flows(log, None, 4 * most, conversation=this.origin.conversation)
    spoken = (flow for flow in flows if flow.is_turn or _was_posted_here(flow))
    earlier = sorted((flow for flow in spoken if _at(flow) < this.created_at), key=_at, reverse=True)
    # A real model would take a rehearsal's answers for its own.
    return [flow for flow in earlier if this.rehearsal or not flow.rehearsal][:most]


def _was_posted_here(flow: Flow) -> bool:
    """No turn has told of it, yet his next words may well be about it."""
    return only_in_chat(flow) and flow.status == "completed" and flow.result is not None and has_news(flow)


def _at(flow: Flow) -> datetime:
    return flow.created_at if flow.is_turn else flow.updated_at


async def conversation(
    context: ToolContext, dossier: Dossier, profile: ProfileState, now: datetime
) -> list[str]:
    log, company, this = context.log, context.company, dossier.view
    turns = await earlier_turns(log, this)
    for turn in turns:
        if turn.is_open and turn.tasks:  # it has answered, and the CEO service has yet to end its flow
            turn.result = (await load_dossier(log, turn.id)).output(turn.tasks[0].id)
    turns = as_he_sees_them(turns, this)
    recent, older = turns[:RECENT_TURNS], turns[RECENT_TURNS:]
    shown = await asyncio.gather(*(_shown_by_code(log, turn) for turn in recent))
    history = [
        *(
            _exchange(turn, company, RECENT_CHARACTERS) + more
            for turn, more in zip(recent, shown, strict=True)
        ),
        *(_exchange(turn, company, OLDER_CHARACTERS) for turn in older),
    ]
    parts = section("# The conversation so far, oldest first", history[::-1])
    # The time goes here: this section follows the last cache mark, and `brief.update` does not compare it.
    status = defuse(await company_status(log, company, this.id, ended=5))
    parts += ["# The state of the company now", f"{_time(this, now, company)}\n{status}"]
    if asks_for_news(dossier.started):
        parts += ["# What he has missed", await news_for_him(context)]
    if profile.pending:
        parts.append(f"A profile waits for his confirmation: {defuse(to_json(profile.pending.profile))}")
    elif not any(msgspec.structs.astuple(profile.saved)) and await _is_first_contact(log, this, turns):
        parts += ["# First contact", _FIRST_CONTACT]
    if dossier.started.quote:
        parts += ["# The post that he is replying to", quote("work", 'by="company"', dossier.started.quote)]
    if this.steps[0].role != CEO:
        parts.append(_NOT_THE_CEO.format(title=company.title_of(CEO)))
    return [*parts, *await before_the_edit(log, this)]


def _time(this: Flow, now: datetime, company: Company) -> str:
    line = f"The time is {now.astimezone(company.zone):%H:%M}."
    if this.said and now - this.created_at >= _LATE:
        line += f" He wrote his message at {this.created_at.astimezone(company.zone):%m-%d %H:%M}."
    return line


async def _is_first_contact(log: EventLog, this: Flow, turns: list[Flow]) -> bool:
    """Until the CEO has said something, in any conversation. A turn that failed has asked him nothing."""

    def has_spoken(turn: Flow) -> bool:
        is_ceo = turn.steps[0].role == CEO and (this.rehearsal or not turn.rehearsal)
        return is_ceo and turn.result is not None and BY_CODE not in turn.result.content

    if this.steps[0].role != CEO or any(map(has_spoken, turns)):
        return False
    return not any(map(has_spoken, await list_flows(log, None, RECENT_TURNS + OLDER_TURNS, order=CHAT)))


async def _shown_by_code(log: EventLog, turn: Flow) -> str:
    """What followed a reply, and is not in its text."""
    posted, proposed = await asyncio.gather(asked_for_in(turn.id, log), proposed_in(log, turn.id))
    lines = [f"[Code posted him work of flow {flow_of(task)}, word for word.]" for task in posted]
    for made, answer in proposed:
        told = {name: value for name, value in made.request.items() if _PROPOSAL_FIELDS.fullmatch(name)}
        what = clip(to_json(told), _PROPOSAL_CHARACTERS)
        outcome = _ANSWERED.get(answer or "", _NOT_PRESSED)
        lines.append(
            f"[Put to him with a button: {made.subject.removeprefix('kingclaw.')} {what}. {outcome}]"
        )
    return "".join(f"\n{defuse(line)}" for line in lines)


def _exchange(turn: Flow, company: Company, limit: int) -> str:
    def cut(text: str) -> str:
        return text if len(text) <= limit else f"{text[:limit]}… [cut short]"

    if not turn.is_turn and turn.result:
        author = next(task.role for task in turn.tasks if task.id == turn.result.task)
        posted = (
            f'flow="{turn.id}" title={to_json(turn.title)} by="{author}" posted="{company.moment(_at(turn))}"'
        )
        return quote("work", posted, cut(turn.result.gist))
    at = f'at="{turn.created_at.astimezone(company.zone):%m-%d %H:%M}"'
    files = [file.name for key, file in turn.files.items() if key.startswith(ATTACHED)]
    said = cut(turn.said) + (f"\n[attached: {', '.join(files)}]" if files else "")
    heard = quote("message", f'from="chairman" {at}', said) if turn.said else f"[{defuse(turn.title)}]"
    if turn.result is None:
        return f"{heard}\n[not answered]"
    if not turn.result.gist:
        return heard
    return f"{heard}\n" + quote("message", f'from="{turn.steps[0].role}"', cut(turn.result.gist))
