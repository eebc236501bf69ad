"""The roles, and his changes to them."""

from collections import defaultdict

from kingclaw.company.company import Company
from kingclaw.company.schema import CEO
from kingclaw.company.skills.wording import cautions
from kingclaw.company.staff import with_changes
from kingclaw.company.staff_events import ROLES
from kingclaw.lib.hidden import visible
from kingclaw.lib.parts import Fact, Paragraph, Part
from kingclaw.present import roles
from kingclaw.sdk.console import PageContext, View
from kingclaw.views.budgets import limit_of
from kingclaw.views.staff import changes_in
from proto.budgets import of_role


async def _company_and_history(context: PageContext) -> tuple[Company, list[tuple[str, str]]]:
    """Both of the same moment. Each line is with its role, newest first."""
    events, company = await ROLES.read(context.log), context.company
    if (changes := changes_in(events)) != [*company.staff.changes]:
        company = with_changes(company, changes)
    lines = zip((change.role for change in changes), roles.history(events, company), strict=True)
    return company, [*lines][::-1]


async def by_team(context: PageContext) -> View:
    company, history = await _company_and_history(context)
    teams = defaultdict(list)
    for name, role in sorted(company.roles.items(), key=lambda each: each[0] != CEO):
        entry = name, company.title_of(name), roles.model_of(name, company), name in company.staff.hired
        teams[company.title_of_team(role.team)].append(entry)
    return View("roles.html", teams=teams, history=[line for _, line in history], notes=roles.notes(company))


def _fact(line: str, company: Company) -> Part:
    label, _, value = line.partition(company.words("mark.colon"))
    return Fact(label, value) if value else Paragraph(line)


async def show(context: PageContext) -> View:
    company, history = await _company_and_history(context)
    name = company.find_role(context.path["role"])
    skills = await context.client.skills(name)
    limit = await limit_of(context.log, company, of_role(name), company.today.isoformat())
    return View(
        "role.html",
        heading=company.title_of(name),
        hired=name in company.staff.hired,
        facts=[_fact(line, company) for line in roles.facts(name, company, limit)],
        notes=company.staff.notes.get(name, ()),
        persona=company.personas[name],
        skills=[(s.name, visible(s.description), cautions(s, [name], s.found, company)) for s in skills],
        parts=await context.parts("role", name),
        history=[line for role, line in history if role == name],
    )
