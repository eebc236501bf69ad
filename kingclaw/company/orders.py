"""The rules that a standing order must meet before any flow runs it."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.extensions import Parameter
from kingclaw.company.outputs import DeliverableType
from kingclaw.company.schema import EndWhen, Order, OrderStep, Title
from kingclaw.errors import BadInput, KingClawError, unknown
from proto.deliverables import CONSOLIDATES
from proto.plan import CHAT

# For each kind of step: the keys that it needs, and those that it may have.
_KEYS = {
    "spawn": ({"task"}, {"reviews", "end_when", "back_when", "deliverable", "for_each"}),
    "send": ({"task"}, set()),
    "call": ({"role"}, {"arguments", "end_when", "back_when"}),
    "discuss": (set(), {"members", "turns"}),
    "approve": ({"packet"}, {"revise"}),
}
# The `order` of a flow that no standing order started.
AD_HOC = ("spawn", "send", "discuss", CHAT)

_PLACEHOLDER = re.compile(r"\{([a-z][a-z0-9_]*)\}")


def _require(what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise BadInput(unknown(what, name, known))


def fill(template: str, params: Mapping[str, str]) -> str:
    """Fill `{name}` in one pass, so that braces inside a value stay text."""
    return _PLACEHOLDER.sub(lambda match: params.get(match[1], match[0]), template)


def waits_for(step: OrderStep) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*step.after, *step.reviews]))


def in_sequence(order: Order) -> list[OrderStep]:
    """The steps in the file's order, except that each comes after all that it waits for."""
    left, done = list(order.steps), {}
    while left:
        step = next(step for step in left if all(name in done for name in waits_for(step)))
        done[step.id] = step
        left.remove(step)
    return list(done.values())


def check_order(name: str, company: Company) -> None:
    order = company.orders[name]
    if name in AD_HOC:
        raise BadInput(f"{name!r} is the name of a command; give the order another")
    _check_placeholders(order, order.title)
    steps = _check_graph(order)
    upstream: dict[str, dict[str, OrderStep]] = {}
    for step in in_sequence(order):
        upstream[step.id] = {n: steps[n] for other in waits_for(step) for n in [other, *upstream[other]]}
        try:
            _check_keys(step)
            _check_texts(step, order)
            _check_work(step, company)
            _check_references(step, upstream[step.id])
        except KingClawError as error:
            error.args = (f"step {step.id!r}: {error}",)
            raise
    _check_no_approval_races_a_review(order, upstream)
    _check_trigger(order, company)
    if order.dated_by:
        _require("step", order.dated_by.partition(".")[0], steps)


def _check_graph(order: Order) -> dict[str, OrderStep]:
    for step_id, count in Counter(step.id for step in order.steps).items():
        if count > 1:
            raise BadInput(f"two steps have the id {step_id!r}")
    steps = {step.id: step for step in order.steps}
    for step in order.steps:
        for other in waits_for(step):
            if other not in steps:
                raise BadInput(f"step {step.id!r}: {unknown('step', other, steps)}")
    try:
        TopologicalSorter({step.id: waits_for(step) for step in order.steps}).prepare()
    except CycleError as error:
        raise BadInput(f"the steps wait for each other in a cycle: {' -> '.join(error.args[1])}") from None
    return steps


def _check_texts(step: OrderStep, order: Order) -> None:
    known = msgspec.structs.replace(order, params=(*order.params, "role")) if step.for_each else order
    _check_placeholders(known, step.title, step.task, step.discuss)
    if step.end_when:
        _check_placeholders(order, step.end_when.reason)
    for turn in step.turns:
        _check_placeholders(order, turn.title, turn.task)


def step_filled_by_trigger(order: Order, company: Company) -> OrderStep | None:
    spawns = (step for step in in_sequence(order) if step.spawn)
    return next((step for step in spawns if company.roles[step.spawn or ""].deliverable == order.on), None)


def _check_trigger(order: Order, company: Company) -> None:
    needed = {n for step in order.steps for n in [*step.reviews, *(step.packet or {}).values(), step.revise]}
    for step in order.steps:
        if step.when and (not order.on or step.id in needed):
            raise BadInput(
                f"step {step.id!r}: `when` needs a trigger, and no review or packet may name the step"
            )
    if order.on is not None:
        types = {each.name for each in company.teams.every(DeliverableType)}
        company.require("deliverable", order.on, types - {*CONSOLIDATES, "review"})
        listed = [each.name for each in company.teams.every(Parameter, even_off=True) if each.listed_in]
        if order.files or len(order.params) > 1 or set(order.params) - {*listed}:
            but = f" but {' or '.join(listed)}" if listed else ""
            raise BadInput(f"an order with a trigger can need no file, and no parameter{but}")


def _check_keys(step: OrderStep) -> None:
    given = {key for key, value in msgspec.structs.asdict(step).items() if value} - {
        "id",
        "title",
        "after",
        "when",
    }
    kinds = given & _KEYS.keys()
    if len(kinds) != 1:
        raise BadInput(f"it needs exactly one of {', '.join(_KEYS)}")
    [kind] = kinds
    needed, allowed = _KEYS[kind]
    if missing := needed - given:
        raise BadInput(f"{kind} needs the key {min(missing)!r}")
    if extra := given - kinds - needed - allowed:
        raise BadInput(f"{kind} does not take the key {min(extra)!r}")
    if step.discuss and bool(step.members) == bool(step.turns):
        raise BadInput("discuss needs either members or turns")


def _check_placeholders(order: Order, *texts: Title | None) -> None:
    for text in texts:
        for template in text.values() if isinstance(text, dict) else [text or ""]:
            for name in _PLACEHOLDER.findall(template):
                if name not in order.params:
                    raise BadInput(f"{{{name}}} is not among the order's params")


def _check_work(step: OrderStep, company: Company) -> None:
    for role in filter(None, [step.spawn, step.send, step.role, *(turn.role for turn in step.turns)]):
        company.require("role", role, company.roles)
    if step.members:
        company.gather(step.members)
    if step.call:
        company.require("tool", step.call, company.tools)
    if step.spawn:
        deliverable = company.roles[step.spawn].deliverable
        if (deliverable == "review") != bool(step.reviews):
            raise BadInput("a role that delivers a review needs `reviews`, and no other role can have it")
        if step.deliverable:
            _check_other_deliverable(step.deliverable, deliverable, company)
        if bool(step.for_each) != (step.deliverable in CONSOLIDATES) or (step.for_each and step.end_when):
            raise BadInput("for_each goes with the deliverable compaction or dream, and without end_when")
        if step.end_when:
            _check_ending(step.end_when, company.deliverable(step.deliverable or deliverable))


def _check_other_deliverable(given: str, own: str, company: Company) -> None:
    types = {each.name for each in company.teams.every(DeliverableType)}
    company.require("deliverable", given, types - {"review"})
    if own == "review" or (given in (*CONSOLIDATES, "digest") and own != "report"):
        raise BadInput(f"only a role that delivers reports can be given another deliverable like {given}")


def _check_ending(ends: EndWhen, deliverable: DeliverableType) -> None:
    fields = {field.name: field.type for field in msgspec.structs.fields(deliverable.schema)}
    _require("field", ends.field, fields)
    try:
        msgspec.convert(ends.equals, fields[ends.field])
    except msgspec.ValidationError:
        raise BadInput(f"the {deliverable.name}'s {ends.field} can never equal {ends.equals!r}") from None


def _check_no_approval_races_a_review(order: Order, upstream: dict[str, dict[str, OrderStep]]) -> None:
    """Otherwise the chairman could approve work while its review is running, or after it was blocked."""
    for step in filter(lambda step: step.approve, order.steps):
        for review in order.steps:
            ordered = review.id in upstream[step.id] or step.id in upstream[review.id]
            if not ordered and upstream[step.id].keys() & review.reviews:
                raise BadInput(f"step {step.id!r}: it must come after {review.id!r}, which reviews its work")


def _check_references(step: OrderStep, upstream: dict[str, OrderStep]) -> None:
    for name in (step.packet or {}).values():
        if name not in upstream or upstream[name].approve or upstream[name].for_each:
            raise BadInput(f"the packet names {name!r}, which is not work that comes before this step")
    is_written = any(work.spawn or work.send or work.discuss for work in upstream.values())
    if step.approve and is_written and not step.revise:
        raise BadInput("approve needs the key 'revise'")
    if step.back_when and (step.reviews or step.for_each):
        raise BadInput("back_when goes with neither `reviews` nor `for_each`")
    for name in filter(None, [*step.reviews, step.revise, step.back_when.step if step.back_when else None]):
        work = upstream.get(name)
        if (
            work is None
            or work.reviews
            or work.for_each
            or not (work.spawn or (work.send and name != step.revise))
        ):
            raise BadInput(
                f"{name!r} cannot be sent back: it must be an earlier spawn step, and not a review"
            )
