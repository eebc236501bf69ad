"""Which changes of roles are allowed. No I/O. A request has no field for a gate, a reader or an endpoint."""

import re
from collections.abc import Callable
from contextlib import suppress

from kingclaw.company.company import Company
from kingclaw.company.models import REHEARSAL
from kingclaw.company.schema import NAME_PATTERN, REVIEWER
from kingclaw.company.staff import names_in_files, standing
from kingclaw.company.staff_events import Change, Changed, ChangeRole, Dismissed, Hired, Undone
from kingclaw.errors import BadInput, NotFound
from kingclaw.lib.hidden import visible
from kingclaw.platform.log.store import text_hash
from proto import budgets
from proto.plan import CHAIRMAN

MOST_HIRED = 30  # each is a line in every turn of the CEO's
_USUAL_MODEL = "cheap"
_RESERVED = {CHAIRMAN, "code", "scheduler", "health", "memory", "all", "everyone", *budgets.COMPANY_WIDE}
_TITLE = re.compile(r"\w[\w ·-]{0,22}\w")
_MODEL_NAME = re.compile(r"(?!.*//)\w[\w.:/@+-]{0,99}", re.A)


def decide(request: ChangeRole, company: Company) -> Change:
    """`company` has every change so far. Raises BadInput, in his language."""
    rules: dict[str, Callable[[ChangeRole, Company], Change]] = {
        "hire": _hire,
        "change": _change,
        "dismiss": _dismiss,
        "undo": _undo,
    }
    only_hired = request.title or request.team or request.tools or request.daily_usd is not None
    if request.action != "hire" and only_hired:
        raise _refusal(company, "fixed")
    change = rules[request.action](request, company)
    since = () if request.seen is None else company.staff.changes[request.seen :]
    if any(each.role == change.role for each in since):
        raise _refusal(company, "outdated")
    return change


def undoable(company: Company) -> list[int]:
    """The numbers of each role's last change that stands, newest first."""
    last = {change.role: number for number, change in standing(company.staff.changes).items()}
    return sorted(last.values(), reverse=True)


def _hire(request: ChangeRole, company: Company) -> Hired:
    name, title = request.role, request.title.strip()
    if not re.match(NAME_PATTERN, name):
        raise _refusal(company, "bad_name")
    # A name is never used again, or a newcomer would get another's memory, jobs and budget.
    earlier = {change.role for change in company.staff.changes}
    if name in {*earlier, *names_in_files(company.from_files), *_RESERVED} or _is_taken(name, company):
        raise _refusal(company, "name_taken", name=name)
    if not _TITLE.fullmatch(title) or visible(title) != title:
        raise _refusal(company, "bad_title")
    _require_room(title, company)
    if (team := company.find_team(request.team)) is None:
        raise _refusal(company, "bad_team", known=", ".join(company.config.teams))
    tools = [tool for tool in dict.fromkeys(request.tools) if tool not in company.config.common_tools]
    if refused := [tool for tool in tools if tool not in company.grantable_tools]:
        raise _refusal(
            company, "bad_tools", tools=", ".join(refused), known=", ".join(company.grantable_tools)
        )
    if request.daily_usd is not None and not 0 < request.daily_usd <= budgets.MAX_USD:
        raise _refusal(company, "bad_budget")
    model = _model(request.model or _USUAL_MODEL, _USUAL_MODEL, company)
    return Hired(name, title, team, _persona(request, company), tuple(tools), *model, request.daily_usd)


def _change(request: ChangeRole, company: Company) -> Changed:
    name = _find(request.role, company)
    was = company.roles[name].model, company.staff.model_names.get(name, "")
    model = _model(request.model, was[0], company) if request.model else was
    text = _persona(request, company) if request.persona else None
    if text == company.personas[name].strip():
        text = None
    if text is None and model == was:
        raise _refusal(company, "no_change")
    over = "" if name in company.staff.hired else text_hash(company.from_files.personas[name])
    return Changed(name, text, over_file=over) if model == was else Changed(name, text, *model, over)


def _dismiss(request: ChangeRole, company: Company) -> Dismissed:
    name = _find(request.role, company)
    if name not in company.staff.hired:
        raise _refusal(company, "not_hired", title=company.title_of(name))
    return Dismissed(name)


def _undo(request: ChangeRole, company: Company) -> Undone | Dismissed:
    if (change := standing(company.staff.changes).get(request.number)) is None:
        raise _refusal(company, "no_such_change", number=request.number)
    if request.number not in undoable(company):
        raise _refusal(company, "later_first", title=company.title_of(change.role))
    if isinstance(change, Hired):
        return Dismissed(change.role)  # which he can undo in turn, to have it back with its memory
    if isinstance(change, Dismissed) and change.role in company.staff.hired:
        _require_room(company.title_of(change.role), company)
    return Undone(change.role, request.number)


def _find(typed: str, company: Company) -> str:
    try:
        name = company.find_role(typed)
    except NotFound:
        raise _refusal(company, "no_such_role", name=typed[:50], known=", ".join(company.roles)) from None
    if name == REVIEWER:
        raise _refusal(company, "reviewer")
    return name


def _require_room(title: str, company: Company) -> None:
    if _is_taken(title, company) or title.lower() in _RESERVED or title == company.title_of(CHAIRMAN):
        raise _refusal(company, "title_taken", title=title)
    if sum(name in company.roles for name in company.staff.hired) >= MOST_HIRED:
        raise _refusal(company, "too_many", most=MOST_HIRED)


def _is_taken(word: str, company: Company) -> bool:
    with suppress(NotFound):
        return bool(company.find_team(word) or company.find_role(word))
    return False


def _persona(request: ChangeRole, company: Company) -> str:
    """He must be able to see all that he confirms."""
    text = request.persona.replace("\r\n", "\n").strip()
    if not text or visible(text) != text:
        raise _refusal(company, "bad_persona")
    return text


def _model(typed: str, present: str, company: Company) -> tuple[str, str]:
    """A table of his, and the name of another model at its endpoint."""
    tables = company.config.models
    if typed in tables:
        return typed, ""
    if table := next((name for name, model in tables.items() if model.name == typed), None):
        return table, ""
    if not _MODEL_NAME.fullmatch(typed) or REHEARSAL in typed.lower():
        raise _refusal(company, "bad_model", known=", ".join(tables))
    return present, typed


def _refusal(company: Company, key: str, **values: object) -> BadInput:
    return BadInput(company.words(f"staff_refused.{key}", **values))
