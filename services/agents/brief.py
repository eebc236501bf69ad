"""Writes what a model is told. What changes least comes first, so that provider caches hit."""

import asyncio
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import NamedTuple

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.extensions import Situation
from kingclaw.company.orders import AD_HOC
from kingclaw.company.teams import attempt
from kingclaw.platform.text import to_json
from kingclaw.sdk import ToolContext
from kingclaw.views.company import ProfileState, read_profile
from kingclaw.views.dossier import Dossier, load_dossier
from proto import task_events as te
from proto.company_events import Profile
from proto.deliverables import ANSWER
from proto.flow_events import FlowStarted
from proto.ids import task_stream
from proto.plan import AS_OF, ATTACHED, EARLIER
from proto.task_events import TaskCorrected
from proto.work import Assignment
from services.agents.actions import earlier_actions
from services.agents.background import on_record
from services.agents.conversation import conversation, roster
from services.agents.outages import OutageGate
from services.agents.quoting import bullet, defuse, for_models, quote, section
from services.agents.recall import has_memory, recall
from services.agents.state import UPDATE, TaskState, is_update
from services.agents.visibility import visible_output

_LANGUAGES = {
    "zh-TW": "Traditional Chinese as it is written in Taiwan (繁體中文，台灣用語)",
    "en": "English",
}

_FIGURES = """\
Code checks each figure that you write against the measure that you call it, and marks what it cannot place.

- Quote a tool's figure by reference, and code writes the value: `{=TOOL.field.field}` for your own call \
(`TOOL#1`, `TOOL#2` if you made several; `[0]` for a list's first item), \
`{=work.STEP.field}` for earlier work.
- Put the name of its measure right before every figure, also when you repeat it: "support 551" and \
"勝率 29%", never a bare "551". Say whose it is and of when, unless it is this flow's own and the newest. \
Keep a story's own words for its figures, and round no further than you must.
- Do no arithmetic in your head: use `calculate`, and call the result by the name that you gave it there.
- Say when a number is your own choice or estimate."""


def instructions(company: Company, role: str, skills: str = "") -> str:
    own = (
        f"{company.charter}\n\n"
        f"# Language\n\nWrite everything that a person will read in {_LANGUAGES[company.config.language]}, "
        "whatever the language of your task. Field names, fixed choices, role names and code "
        "stay as they are.\n\n"
        f"# Figures\n\n{_FIGURES}\n\n"
        f"# Your role: {role} ({company.title_of(role)})\n\n{company.personas[role]}"
    ) + (f"\n\n{roster(company)}" if "sessions_spawn" in company.roles[role].tools else "")
    return f"{own}\n\n{skills}" if skills else own


async def brief(context: ToolContext, dossier: Dossier, now: datetime, gate: OutageGate) -> list[str]:
    log, company, assignment = context.log, context.company, context.assignment
    works = partial(_works, context, dossier)
    parts, profile, _ = await _opening(context, dossier, now, gate)
    if dossier.view.is_turn and not assignment.asked_by:
        parts += await conversation(context, dossier, profile, now)
    parts += section(
        "# Results of earlier flows", [await _result(context, name) for name in dossier.started.inputs]
    )
    if dossier.started.about:
        about = await load_dossier(log, dossier.started.about)
        parts += [_progress(about), *await _snapshot(context, about)]
    elif assignment.asked_by and assignment.kind == "send":
        parts += await _snapshot(context, dossier)
    else:
        parts += section("# Work so far in this flow", works(assignment.inputs))
    parts += await on_record(context)
    parts += earlier_actions(dossier)
    if assignment.asked_by and assignment.kind == "send":
        parts += _earlier_questions(dossier, assignment)
    parts += section("# Your previous attempt at this step", works([assignment.previous or ""]))
    parts += section("# What was built on that attempt, and is now void", works(assignment.overtaken))
    parts += section("# Why this step is being done again", _feedback(assignment))
    parts += section("# Guidance from the chairman", [*map(bullet, assignment.guidance)])
    return [*parts, _task(company, dossier, assignment)]


async def update(
    context: ToolContext,
    dossier: Dossier,
    now: datetime,
    gate: OutageGate,
    first: list[str],
    state: TaskState,
) -> TaskCorrected | None:
    """The brief's opening, if a wait has changed it. The brief itself stays: thinking is signed with it."""
    if not has_memory(dossier.started):
        return None
    parts, _, has_memories = await _opening(context, dossier, now, gate)
    empty = [] if has_memories else ["Your memory is empty."]
    news = TaskCorrected("\n\n".join([UPDATE, *parts, *empty]), mistake="")
    earlier = [*filter(is_update, state.history)]
    is_known = earlier[-1] == news if earlier else first[: len(parts)] == parts
    return None if is_known else news


class _Opening(NamedTuple):
    parts: list[str]
    profile: ProfileState
    has_memories: bool


async def _opening(context: ToolContext, dossier: Dossier, now: datetime, gate: OutageGate) -> _Opening:
    """`update` compares this with how the brief began, so both must write it alike."""
    profile, remembered = await asyncio.gather(
        read_profile(context.log, context.company), recall(context, dossier.started, gate)
    )
    parts = [*_business(profile.saved), *remembered, _situation(context.company, dossier, now)]
    return _Opening(parts, profile, bool(remembered))


def _business(profile: Profile) -> list[str]:
    told = [bullet(f"{name}: {to_json(v)}") for name, v in msgspec.structs.asdict(profile).items() if v]
    return section("# What the chairman has told us about his business", ["\n".join(told)] if told else [])


def _situation(company: Company, dossier: Dossier, now: datetime) -> str:
    flow = dossier.started
    lines = [f"Today is {now.astimezone(company.zone):%A %Y-%m-%d} in {company.config.timezone}."]
    if as_of := flow.as_of:
        lines.append(
            f"This flow runs as of {as_of}. Work as if that were today: tools return nothing later, "
            "and you must not use anything that you know of later events."
        )
    if flow.plan.order not in AD_HOC:
        lines.append(f"Flow: {flow.plan.title} (standing order `{flow.plan.order}`).")
    lines += [f"{name}: {to_json(value)}" for name, value in flow.params.items() if name != AS_OF]
    lines += [line for each in company.teams.every(Situation) for line in _lines_of(each, flow)]
    for label, prefix in [("Attached files", ATTACHED), ("Attached earlier in the conversation", EARLIER)]:
        if names := [file.name for key, file in flow.files.items() if key.startswith(prefix)]:
            lines.append(f"{label}: {defuse(to_json(names))}")
    return "# Situation\n\n" + "\n".join(lines)


def _lines_of(situation: Situation, flow: FlowStarted) -> list[str]:
    return attempt(situation.name, lambda: [*map(str, situation.lines(flow))]) or []


def _works(context: ToolContext, dossier: Dossier, tasks: Iterable[str]) -> list[str]:
    quoted = []
    for task in tasks:
        if done := visible_output(context, dossier, task):
            assignment = dossier.assignments[task]
            step = dossier.started.plan.step(assignment.step)
            author = "code" if step.kind == "call" else assignment.role
            content = for_models(done.content)
            body = content["text"] if [*content] == ["text"] and done.type == ANSWER else to_json(content)
            attributes = f'step="{step.id}" title={to_json(step.title)} by="{author}" type="{done.type}"'
            quoted.append(quote("work", attributes, body))
    return quoted


async def _result(context: ToolContext, flow: str) -> str:
    source = await load_dossier(context.log, flow)
    view = source.view
    state = defuse(f"Flow {flow} {to_json(view.title)} is {view.status}. {view.reason}".strip())
    return "\n".join([state, *_works(context, source, [view.result.task] if view.result else [])])


def _progress(about: Dossier) -> str:
    view = about.view
    steps = ", ".join(f"{step.id} {step.status}" for step in view.steps)
    reason = view.escalation.reason if view.escalation else view.reason
    state = defuse(f"{view.title}: {view.status}. {reason}")
    return f"# The flow that you are asked about\n\n{state}\nSteps: {steps}."


async def _snapshot(context: ToolContext, dossier: Dossier) -> list[str]:
    """The flow's current work, and what lay behind this role's own part, finished or not."""
    log, role = context.log, context.assignment.role
    current = [step.task for step in dossier.view.steps if step.status == "completed" and step.task]
    parts = section("# Work so far in this flow", _works(context, dossier, current))
    own = [a for a in dossier.assignments.values() if a.role == role and a.kind in ("spawn", "review")]
    if not own:
        return parts
    latest = own[-1]
    seen = [
        quote("tool_result", f'tool="{body.call.name}"', f"{body.call.arguments}\n=> {body.content}")
        for body in (event.body for event in await log.stream(task_stream(latest.task)))
        if isinstance(body, te.ToolReturned) and body.error is None
    ]
    progress = "You have finished it." if latest.task in dossier.outcomes else "You have not finished it yet."
    return [
        *parts,
        f"# Your own part in this flow\n\nYour task at step {latest.step} was: {latest.text}\n\n{progress}",
        *seen,
        *_works(context, dossier, {latest.task} - set(current)),
    ]


def _earlier_questions(dossier: Dossier, assignment: Assignment) -> list[str]:
    exchanges = [
        quote("question", f'round="{number}"', f"{asked.text}\n\nYou answered: {done.output['text']}")
        for number, asked in enumerate(
            (q for q in dossier.questions_by(assignment.asked_by or "") if q.role == assignment.role), 1
        )
        if isinstance(done := dossier.outcomes.get(asked.task), te.TaskCompleted)
    ]
    return section("# Earlier in this exchange", exchanges)


def _feedback(assignment: Assignment) -> list[str]:
    parts = []
    for number, feedback in enumerate(assignment.feedback, 1):
        whose = "your work" if feedback.role == assignment.role else f"the work of {feedback.role}"
        notes = "\n".join(map(bullet, feedback.notes))
        parts.append(f"Revision {number}: the {feedback.author} sent back {whose}:\n{notes}")
    if not parts:
        return []
    if assignment.kind == "review":
        return [
            *parts,
            "The work above is the revised version. Check first whether these points are settled.",
        ]
    if assignment.feedback[-1].role == assignment.role:
        return [
            *parts,
            "Settle each point of the last revision, or say why it is mistaken. Keep what was sound.",
        ]
    return [*parts, "The work above is the revised version. Bring yours into line with it."]


def _task(company: Company, dossier: Dossier, assignment: Assignment) -> str:
    if assignment.asked_by and assignment.kind == "send":
        asker = dossier.assignments[assignment.asked_by].role
        return (
            f"# Your task\n\nAnswer this question from {asker}, who is waiting for you.\n\n"
            + quote("question", f'from="{asker}"', assignment.text)
            + "\n\nReply in plain text, briefly, with the exact figures. If you were wrong, say so."
        )
    if dossier.view.said:
        said = quote("message", 'from="chairman"', assignment.text)
        return (
            f"# Your task\n\nThe chairman says:\n\n{said}\n\nYour reply goes to him as it is. Keep it short."
        )
    lines = ["# Your task", assignment.text]
    step = dossier.started.plan.step(assignment.step)
    if step.reviews:
        reviewed = ", ".join(f"{name} (by {dossier.started.plan.step(name).role})" for name in step.reviews)
        lines.append(f"Under review: {reviewed}. The rest is context. A revise must name one of these roles.")
    if step.deliverable:
        lines.append(f"Finish by calling `submit`. You have at most {company.limits.task_turns} turns.")
    else:
        lines.append(
            "Reply in plain text, in a few short paragraphs at most. Your reply is passed on as it is."
        )
    return "\n\n".join(lines)
