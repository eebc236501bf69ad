"""Roles, and the chairman's changes to them, in words."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from kingclaw.company.company import Company
from kingclaw.company.staff import standing, with_changes
from kingclaw.company.staff_events import Change, Changed, Hired, Undone
from kingclaw.present.costs import money
from proto import budgets
from proto.events import Event


def question(change: Change, company: Company) -> str:
    """All that the change would do. A persona comes last, since a long one continues in an attachment."""
    after, name, words = with_changes(company, [*company.staff.changes, change]), change.role, company.words
    title = after.title_of(name)
    if name in after.roles and name not in company.roles:
        opening = words("staff.ask_hire" if isinstance(change, Hired) else "staff.ask_back", title=title)
        return "\n".join([opening, *facts(name, after), words("staff.reviewed"), "", *persona(name, after)])
    if name in company.roles and name not in after.roles:
        return words("staff.ask_dismiss", title=title)
    lines = [words("staff.ask_undo" if isinstance(change, Undone) else "staff.ask_change", title=title)]
    differences = _differences(name, company, after) if name in after.roles else []
    return "\n".join([*lines, *(differences or [words("staff.no_effect")])])


def facts(name: str, company: Company, limit: budgets.Amount | None = None) -> list[str]:
    """`limit` is its budget as he has since set it."""
    role, words = company.roles[name], company.words
    tools = (words.get(f"staff_tool.{tool}", tool) for tool in role.tools)
    budget = money((limit or company.budget(budgets.of_role(name))).micro_usd, company)
    return [
        words("staff.team", team=company.title_of_team(role.team), channel=company.channel_of(name)),
        words("staff.tools", tools=words("mark.list").join(tools) or words("staff.no_tools")),
        words("staff.model", model=model_of(name, company)),
        words("staff.budget", budget=budget),
        *_about_model(name, company),
    ]


def persona(name: str, company: Company) -> list[str]:
    return [company.words("staff.persona"), *_quoted(company.personas[name].splitlines())]


def model_of(name: str, company: Company) -> str:
    return company.staff.model_names.get(name) or table_label(company.roles[name].model, company)


def table_label(table: str, company: Company) -> str:
    label, named = company.words.get(f"staff_model.{table}", table), company.config.models[table].name
    return company.words("staff.named_model", label=label, name=named) if named else label


def _about_model(name: str, company: Company) -> list[str]:
    if name not in company.staff.model_names:
        return []
    return [company.words("staff.untried_model", usual=table_label(company.roles[name].model, company))]


def _differences(name: str, before: Company, after: Company) -> list[str]:
    words, lines = after.words, []
    if (old := model_of(name, before)) != (new := model_of(name, after)):
        lines += [words("staff.model", model=f"{old} → {new}"), *_about_model(name, after)]
    was, now = before.personas[name].splitlines(), after.personas[name].splitlines()
    edits = SequenceMatcher(None, was, now, autojunk=False).get_opcodes()
    for kind, start, end, new_start, new_end in edits:
        removed, added = _quoted(was[start:end]), _quoted(now[new_start:new_end])
        if kind != "equal" and (removed or added):
            lines.append("")
            lines += [words("staff.was" if added else "staff.removed"), *removed] if removed else []
            lines += [words("staff.becomes" if removed else "staff.added"), *added] if added else []
    if was != now and any(kind == "equal" and any(was[start:end]) for kind, start, end, _, _ in edits):
        lines += ["", words("staff.rest_stays")]
    return lines


def _quoted(lines: Sequence[str]) -> list[str]:
    """So that no line of a model's can pass for one of code's."""
    return [f"│ {line}" for line in lines if line.strip()]


def summary(change: Change, company: Company) -> str:
    kind = change.TYPE.rpartition(".")[2]
    values: dict[str, object] = {"title": company.title_of(change.role)}
    if isinstance(change, Changed):
        kind = "persona" if change.model is None else "model" if change.text is None else "both"
        values["model"] = change.model_name or company.words.get(
            f"staff_model.{change.model}", change.model or ""
        )
    elif isinstance(change, Undone):
        values["number"] = change.number
    return company.words(f"staff_change.{kind}", **values)


def history(events: Sequence[Event], company: Company) -> list[str]:
    """A line for each change, oldest first. `company` has them all."""
    stands, lines = standing(company.staff.changes), []
    for number, (event, change) in enumerate(zip(events, company.staff.changes, strict=False), 1):
        undone = "" if number in stands or isinstance(change, Undone) else company.words("staff.was_undone")
        lines.append(f"#{number} {company.moment(event.at)} {summary(change, company)}{undone}")
    return lines


def notes(company: Company) -> list[str]:
    return [
        company.words("staff.note", title=company.title_of(name), note=note)
        for name, own in company.staff.notes.items()
        for note in own
    ]
