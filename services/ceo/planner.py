"""Turns an order or a one-off request into a plan, adding the review gates."""

from collections.abc import Collection, Mapping
from typing import Any

from msgspec.structs import replace

from kingclaw.company.action_checks import ActionCheck
from kingclaw.company.company import Company
from kingclaw.company.orders import fill, in_sequence, step_filled_by_trigger, waits_for
from kingclaw.company.outputs import DeliverableType
from kingclaw.company.schema import CEO, REVIEWER, SECRETARY, OrderStep, Title
from kingclaw.company.team_connectors import TeamConnector
from kingclaw.errors import BadInput, Conflict
from kingclaw.platform.text import clip
from proto.plan import (
    ALWAYS_CHECKED,
    AS_OF,
    ATTACHED,
    CHAIRMAN,
    CHAT,
    Approve,
    BackWhen,
    Discussion,
    EndWhen,
    Plan,
    Raise,
    Step,
    gate_of,
)

_GATE = "Review the {deliverable} that {role} handed in. Nothing builds on it until you pass it."
_REPORT = (
    "Work that you handed out has finished, and its result is above. If what the chairman asked for needs a "
    "further step that nobody has begun, hand that out now, with this flow among its `inputs`, and say so in "
    "one line. Otherwise give him the result: the conclusion first, then the figures and caveats that matter."
    " If it is a text that he means to use, call `post_work`."
)
_VIEW = (
    "The company is discussing this:\n\n{topic}\n\n"
    "Give your own view, from your job: your position, the evidence for it, and what would change your mind."
)
_REBUTTAL = (
    "The company is discussing this:\n\n{topic}\n\n"
    "You have read everyone's view. Name the point that you most disagree with and say why, "
    "and concede what others have shown you. Do not repeat your view."
)
_CONCLUSION = (
    "The company is discussing this:\n\n{topic}\n\n"
    "Conclude the discussion for the chairman: your recommendation, the reasons that decided it, "
    "the dissent that remains, and who should do what next."
)
_MINUTES = (
    "Write the minutes of this discussion:\n\n{topic}\n\n"
    "Record who held which position, the conclusion, the dissent, and the next steps. Add no opinion."
)


def plan_order(
    company: Company,
    name: str,
    params: Mapping[str, str],
    files: Collection[str],
    subjects: Mapping[str, list[str]] | None = None,
    trigger: dict[str, Any] | None = None,
) -> Plan:
    """`subjects` has the roles that each `for_each` step is repeated for. `trigger` is a deliverable."""
    order = company.orders[name]
    attached = [key for key in files if key.startswith(ATTACHED)]
    for what, needed, optional, supplied in [
        ("parameter", order.params, [AS_OF, *order.optional_params], params),
        ("file", order.files, [*order.optional_files, *attached], files),
    ]:
        if missing := set(needed) - set(supplied):
            raise BadInput(f"the {name} order needs the {what} {min(missing)!r}")
        if extra := set(supplied) - {*needed, *optional}:
            raise BadInput(f"the {name} order takes no {what} {min(extra)!r}")
    planner = _Planner(company, params)
    for step in in_sequence(order):
        if step.for_each:
            planner.repeat(step, (subjects or {}).get(step.id, []))
        elif step.when and trigger is None:
            planner.repeat(step, [])
        else:
            planner.add(step)
    plan = planner.plan(name, clip(planner.text(order.title), 120))
    plan = replace(plan, dated_by=order.dated_by, direct=order.direct)
    if trigger and (first := step_filled_by_trigger(order, company)):
        steps = (replace(step, filled=trigger) if step.id == first.id else step for step in plan.steps)
        plan = replace(plan, steps=tuple(steps))
    return plan


def plan_spawn(company: Company, role: str, task: str, *, direct: bool = False) -> Plan:
    step = OrderStep("task", company.words("step.task"), spawn=role, task=task)
    return replace(_one_step(company, "spawn", step, task), direct=direct)


def plan_send(company: Company, role: str, message: str) -> Plan:
    step = OrderStep("answer", company.words("step.answer"), send=role, task=message)
    return _one_step(company, "send", step, message)


def plan_chat(company: Company, role: str, message: str) -> Plan:
    return replace(plan_send(company, role, message), order=CHAT)


def plan_report(company: Company, title: str) -> Plan:
    return replace(plan_chat(company, CEO, _REPORT), title=company.words("step.report", title=title))


def plan_discussion(company: Company, members: list[str], topic: str) -> Plan:
    return _one_step(
        company, "discuss", OrderStep("discussion", discuss=topic, members=tuple(members)), topic
    )


def _one_step(company: Company, order: str, step: OrderStep, text: str) -> Plan:
    planner = _Planner(company, {})  # no params: braces in what a person typed are not placeholders
    planner.add(step)
    return planner.plan(order, clip(text, 80))


class _Planner:
    def __init__(self, company: Company, params: Mapping[str, str]) -> None:
        self._company = company
        self._params = params
        self._steps: list[Step] = []
        self._discussions: list[Discussion] = []
        self._last: dict[str, tuple[str, ...]] = {}  # order step -> the plan steps that clear it
        self._output: dict[str, str] = {}  # order step -> the plan step that holds its output
        self._result = ""

    def text(self, title: Title) -> str:
        return fill(self._company.text(title), self._params)

    def plan(self, order: str, title: str) -> Plan:
        if not self._steps:
            raise Conflict(f"the {order} order has nothing to do: no role has new notes")
        revisions = self._company.limits.revisions
        plan = Plan(order, title, tuple(self._steps), self._result, revisions, tuple(self._discussions))
        kinds = {
            check.name for check in self._company.teams.every(ActionCheck, even_off=True) if check.required
        }
        return replace(plan, checked=tuple(sorted(kinds.difference(ALWAYS_CHECKED))))

    def add(self, source: OrderStep) -> None:
        step = Step(
            id=source.id,
            kind="send",
            title=self.text(source.title or source.id),
            role=source.spawn or source.send or source.role or CHAIRMAN,
            task=self.text(source.task or ""),
            after=self._after(source),
            back_when=BackWhen(back.field, back.step) if (back := source.back_when) else None,
        )
        self._output[source.id] = source.id
        if source.spawn:
            self._spawn(step, source)
        elif source.call:
            sealed = self._company.output_type(source.call).sealed
            self._steps.append(
                replace(step, kind="call", tool=source.call, arguments=source.arguments, sealed=sealed)
            )
        elif source.discuss:
            self._discuss(step, source, self.text(source.discuss))
        elif source.approve and source.packet:
            packet = {section: self._output[name] for section, name in source.packet.items()}
            approve = Approve(source.approve, packet, source.revise or "", self._raises(packet.values()))
            if section := self._sent_by_team(packet):
                approve, self._result = replace(approve, sent_by_team=section), packet[section]
            self._steps.append(replace(step, kind="approve", approve=approve))
        else:
            self._steps.append(step)

        if ends := source.end_when:
            # On the gate, if there is one: even "do nothing" is reviewed before it ends the flow.
            condition = EndWhen(source.id, ends.field, ends.equals, self.text(ends.reason))
            self._steps[-1] = replace(self._steps[-1], end_when=condition)
        self._last[source.id] = (self._steps[-1].id,)
        sealed = any(each.sealed for each in self._steps if each.id == source.id)
        if not (source.approve or source.reviews or sealed):
            self._result = self._output[source.id]

    def repeat(self, source: OrderStep, roles: list[str]) -> None:
        copies = [
            Step(
                id=f"{source.id}.{role}",
                kind="spawn",
                title=fill(self.text(source.title or source.id), {"role": self._company.title_of(role)}),
                role=source.spawn or "",
                task=fill(self.text(source.task or ""), {"role": role}),
                after=self._after(source),
                deliverable=source.deliverable,
                subject=role,
                sealed=self._company.output_type(source.deliverable or "").sealed,
            )
            for role in roles
        ]
        self._steps += copies
        self._last[source.id] = tuple(step.id for step in copies) or self._after(source)

    def _raises(self, packed: Collection[str]) -> tuple[Raise, ...]:
        """A tool's result has no declared fields, so it is held to the rules of every deliverable."""
        steps = [step for step in self._steps if step.id in packed]
        if any(step.kind == "call" for step in steps):
            types = self._company.teams.every(DeliverableType, even_off=True)
        else:
            types = [self._company.deliverable(step.deliverable) for step in steps if step.deliverable]
        return (*dict.fromkeys(rule for each in types for rule in each.raises),)

    def _sent_by_team(self, packet: Mapping[str, str]) -> str:
        """The first section that a team can carry out. That work is also the flow's result."""
        types = {each.name for each in self._company.teams.every(TeamConnector)}
        steps = {step.id for step in self._steps if step.deliverable in types}
        return next((section for section, step in packet.items() if step in steps), "")

    def _after(self, source: OrderStep) -> tuple[str, ...]:
        return tuple(dict.fromkeys(step for name in waits_for(source) for step in self._last[name]))

    def _spawn(self, step: Step, source: OrderStep) -> None:
        deliverable = self._company.deliverable(
            source.deliverable or self._company.roles[step.role].deliverable
        )
        kind = "review" if source.reviews else "spawn"
        self._steps.append(
            replace(
                step,
                kind=kind,
                deliverable=deliverable.name,
                reviews=source.reviews,
                sealed=deliverable.sealed,
            )
        )
        if deliverable.gated:
            self._steps.append(
                Step(
                    id=gate_of(step.id),
                    kind="review",
                    title=self._company.words("step.gate", title=step.title),
                    role=REVIEWER,
                    task=_GATE.format(deliverable=deliverable.name.replace("_", " "), role=step.role),
                    after=(step.id,),
                    deliverable="review",
                    reviews=(step.id,),
                )
            )

    def _discuss(self, step: Step, source: OrderStep, topic: str) -> None:
        first = len(self._steps)
        after = step.after

        def round_of(roles: list[str], title: str, task: str) -> None:
            """The roles of one round speak at the same time, so none anchors another."""
            nonlocal after
            number = len(self._steps) - first + 1
            turns = [
                Step(f"{step.id}.{number + n}", "send", title, r, task, after) for n, r in enumerate(roles)
            ]
            self._steps += turns
            after = tuple(turn.id for turn in turns)

        words = self._company.words
        for turn in source.turns:
            round_of([turn.role], self.text(turn.title), self.text(turn.task))
        if source.members:
            members, lead = self._company.gather(source.members)
            round_of(members, words("step.view"), _VIEW.format(topic=topic))
            if len(members) > 1:
                round_of(members, words("step.rebuttal"), _REBUTTAL.format(topic=topic))
            round_of([lead], words("step.conclusion"), _CONCLUSION.format(topic=topic))
        conclusion = self._output[source.id] = self._steps[-1].id
        if source.members:
            round_of([SECRETARY], words("step.minutes"), _MINUTES.format(topic=topic))
        self._discussions.append(
            Discussion(step.id, topic, tuple(s.id for s in self._steps[first:]), conclusion)
        )
