"""The company that the chairman's changes make of the one in the files. No I/O."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from kingclaw.company.company import Company, Staff
from kingclaw.company.schema import REVIEWER, Budget, Role
from kingclaw.company.staff_events import REVIEWED_REPORT, Change, Changed, Dismissed, Hired, Undone
from kingclaw.platform.log.store import text_hash


def standing(changes: Sequence[Change]) -> dict[int, Change]:
    """Those that have not been undone, by number."""
    undone = {change.number for change in changes if isinstance(change, Undone)}
    return {n: each for n, each in enumerate(changes, 1) if n not in undone and not isinstance(each, Undone)}


def names_in_files(files: Company) -> set[str]:
    """With those that a file only grants something to, as it may while their team is broken."""
    shelves = [shelf for each in files.memory.roles.values() for shelf in (each.memory, each.notes)]
    return {
        *files.roles,
        *files.absent_roles,
        *files.memory.roles,
        *(name for shelf in shelves for name in (*(shelf.readers or ()), *(shelf.writers or ()))),
        *(name for server in files.config.mcp.values() for name in server.roles),
    }


def with_changes(company: Company, changes: Sequence[Change], position: int = 0) -> Company:
    """The files may have changed since, so what they no longer allow is left out, and noted."""
    files = company.from_files
    staffed = replace(
        files,
        roles={**files.roles},
        personas={**files.personas},
        absent_roles={**files.absent_roles},
        unavailable={**files.unavailable},
        staff=Staff(files, position, tuple(changes)),
    )
    by_role: dict[str, list[Change]] = {}
    for change in standing(changes).values():
        by_role.setdefault(change.role, []).append(change)
    in_files = names_in_files(files)
    for name, own in by_role.items():
        is_hired = name not in in_files
        if hired := next((each for each in own if isinstance(each, Hired)), None):
            if is_hired:
                _hire(staffed, hired, any(isinstance(each, Dismissed) for each in own))
            else:
                _note(staffed, name, "name_taken")
        # One that was made to a hired role never passes to a file's role of the same name, nor the reverse.
        edits = [each for each in own if isinstance(each, Changed) and is_hired != bool(each.over_file)]
        if name in staffed.roles and name != REVIEWER:
            _edit(staffed, name, [hired, *edits] if hired and is_hired else edits)
    return staffed


def _hire(company: Company, hired: Hired, dismissed: bool) -> None:
    name = hired.role
    tools = tuple(tool for tool in hired.tools if tool in company.grantable_tools)
    role = Role(hired.title, hired.team, REVIEWED_REPORT, budget=Budget(usd=hired.daily_usd), tools=tools)
    company.staff.hired.append(name)
    company.personas[name] = hired.text
    if dismissed or hired.team not in company.config.teams:
        why = _note(company, name, "dismissed" if dismissed else "team_gone", team=hired.team)
        company.absent_roles[name], company.unavailable["role", name] = role, why
        return
    company.roles[name] = role
    if lost := [tool for tool in hired.tools if tool not in tools]:
        _note(company, name, "tools_gone", tools=", ".join(lost))


def _edit(company: Company, name: str, edits: Sequence[Hired | Changed]) -> None:
    if last := next((each for each in reversed(edits) if each.text is not None), None):
        if isinstance(last, Changed) and last.over_file not in ("", text_hash(company.personas[name])):
            _note(company, name, "file_changed")
        company.personas[name] = last.text or ""
    if last := next((each for each in reversed(edits) if each.model is not None), None):
        if last.model is None or last.model not in company.config.models:
            _note(company, name, "model_gone", model=last.model)
            return
        company.roles[name] = structs.replace(company.roles[name], model=last.model)
        if last.model_name:
            company.staff.model_names[name] = last.model_name


def _note(company: Company, name: str, key: str, **values: object) -> str:
    text = company.words(f"staff_note.{key}", **values)
    company.staff.notes.setdefault(name, []).append(text)
    return text
