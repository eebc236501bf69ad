"""Teams that are added, switched off or broken, as the loader sees them."""

import importlib
import re
import sys

import pytest

from kingclaw.cli.init import packaged_files
from kingclaw.company.teams import discover
from kingclaw.errors import BadInput, NotFound
from services.agents import toolbox
from services.ceo.planner import plan_spawn
from tests.support.packages import files_shown, lay_out

SUPPORT = files_shown("developer/tutorial.md")
INIT = "support_team/__init__.py"
OURS = ["quant", "marketing", "content", "engineering"]
TOOL = 'async def landed(context, kilos: int) -> dict:\n    """Costs."""\n    return {}\n'


@pytest.fixture
def install(tmp_path_factory, monkeypatch):
    def install(changes=None, **options):
        site = tmp_path_factory.mktemp("site")
        files = {name: text for name, text in (SUPPORT | (changes or {})).items() if text is not None}
        lay_out(site, files, **options)
        monkeypatch.syspath_prepend(site)
        discover.cache_clear()

    yield install
    discover.cache_clear()
    for name in [name for name in sys.modules if name.startswith("support_team")]:
        del sys.modules[name]


@pytest.fixture
def break_team(monkeypatch):
    """Make the import of one of our own teams fail."""

    def break_team(name):
        monkeypatch.setitem(sys.modules, f"kingclaw.teams.{name}.team", None)
        importlib.invalidate_caches()
        discover.cache_clear()

    yield break_team
    discover.cache_clear()


def off(*teams):
    return {"company.toml": "".join(f"teams.{team}.enabled = false\n" for team in teams)}


def test_a_team_adds_to_the_reviewer_and_the_home_replaces(install, load):
    install({"support_team/roles/reviewer.toml": 'tools = ["refund_due"]\nmay_ask = ["support_agent"]'})
    reviewer = load().roles["reviewer"]
    assert {"price_stats", "refund_due"} < {*reviewer.tools}
    assert {"engineer", "support_agent"} < {*reviewer.may_ask}
    assert load({"roles/reviewer.toml": 'tools = ["news"]'}).roles["reviewer"].tools == ("news",)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({INIT: "import no_such_library"}, "No module named 'no_such_library' .*__init__.py, line 1"),
        ({INIT: "def broken(:"}, "SyntaxError.*/support_team/__init__.py, line 1"),
        ({INIT: "raise SystemExit(3)"}, "SystemExit"),
        ({INIT: "team = 'support'"}, "is not a kingclaw.sdk.Team"),
        ({INIT: SUPPORT[INIT].replace("    customer: ", "    sources: ")}, "`sources`"),
        ({INIT: SUPPORT[INIT].replace("gated=True", "gated=True, sealed=True")}, "cannot be sealed"),
        (
            {INIT: "from kingclaw import sdk\nsdk.OutputType('score', sealed=True, memory_entry=str)"},
            "both sealed and kept in memory",
        ),
        (
            {INIT: "from kingclaw.sdk import *\nteam = Team(__name__, FlowData('data', 't', *[str] * 4))"},
            "the file of a flow data already belongs to quant",
        ),
        ({"support_team/company.toml": None}, "needs .*company.toml"),
        ({"support_team/roles/support_agent.toml": "title = "}, "support_agent.toml: not valid TOML"),
        ({"support_team/orders/reply.toml": 'title = "x"'}, "reply.toml.*steps"),
        ({"support_team/words/en.toml": "word = 1"}, "en.toml"),
        ({"support_team/personas/support_agent.md": ""}, "is empty"),
        # It can replace nothing, and so remove no gate.
        (
            {INIT: SUPPORT[INIT].replace('"customer_reply"', '"strategy"')},
            "strategy already belongs to quant",
        ),
        ({"support_team/roles/copywriter.toml": 'deliverable = "report"'}, "and not deliverable"),
        ({"support_team/roles/engineer.toml": 'title = "x"\nteam = "support"'}, "belongs to engineering"),
        (
            {"support_team/orders/content.toml": SUPPORT["support_team/orders/reply.toml"]},
            "belongs to content",
        ),
        ({"support_team/tools/request_payment.py": ""}, "request_payment already belongs to management"),
        ({"support_team/schedule.toml": "jobs.nightly.enabled = false"}, "nightly already belongs"),
        ({"support_team/channels.toml": 'teams.quant = "errors"'}, "teams.quant already belongs to quant"),
        ({"support_team/memory.toml": 'roles.engineer.memory.readers = ["*"]'}, "not that of engineer"),
        ({"support_team/company.toml": SUPPORT["support_team/company.toml"] + "[limits]"}, "not limits"),
        (
            {"support_team/company.toml": "teams.quant.enabled = false"},
            "teams.quant already belongs to quant",
        ),
        ({"support_team/company.toml": "teams.sales.title = 'Sales'"}, "and no other team"),
    ],
)
def test_a_broken_team_is_named_with_its_cause_and_costs_no_other(install, load, changes, cause):
    install(changes)
    company = load()
    [problem] = company.problems
    assert problem.startswith("the team support is broken: ")
    assert re.search(cause, problem)
    assert (len(company.roles), [*company.teams.installed]) == (16, ["management", *OURS])
    assert plan_spawn(company, "quant_strategist", "Go.").is_gated("task")


def test_a_team_cannot_take_the_name_of_another(install, load):
    install(entry="quant = support_team:team")
    company = load()
    assert company.problems == ["the team quant (of support-team) is broken: another team has that name"]
    assert "quant_strategist" in company.roles


def test_a_mistake_in_one_of_a_teams_roles_costs_only_what_depends_on_it(install, load):
    role = "support_team/roles/support_agent.toml"
    install({role: SUPPORT[role].replace("customer_reply", "customer_replay")})
    company = load()
    [problem] = company.problems
    assert "support_agent.toml: unknown deliverable 'customer_replay'" in problem
    assert "thank_you" not in company.jobs
    with pytest.raises(
        NotFound, match=r"reply is unavailable.*support_agent is unavailable.*customer_replay"
    ):
        company.find_order("reply")


@pytest.mark.parametrize("copied", [False, True], ids=["a bare home", "a home with every default copied"])
@pytest.mark.parametrize("team", OURS)
@pytest.mark.parametrize("state", ["off", "broken"])
@pytest.mark.slow
def test_the_rest_of_the_company_loads_without_any_one_team(load, break_team, state, team, copied):
    whole = load()
    files = packaged_files(whole) if copied else {}
    files |= off(team) if state == "off" else {"company.toml": "ad_exports = ['ADS']\n[checks]\nseconds = 5"}
    if state == "broken":
        break_team(team)
    company = load(files)

    assert company.roles.keys() == {name for name, role in whole.roles.items() if role.team != team}
    assert [problem.partition(":")[0] for problem in company.problems] == (
        [f"the team {team} is broken"] if state == "broken" else []
    )
    assert all(other in company.roles for role in company.roles.values() for other in role.may_ask)
    assert all(job.agent in company.roles for job in company.jobs.values())
    assert all(company.channel_of(role) in company.channels.names for role in whole.roles)
    assert "nightly" in company.orders


def test_what_is_switched_off_says_why(load):
    company = load(off("quant", "marketing"))
    for find, name in [(company.find_role, "量化策略研究員"), (company.find_order, "quant")]:
        with pytest.raises(NotFound, match="the team quant is switched off"):
            find(name)
    with pytest.raises(NotFound, match=r"content is unavailable.*the team marketing is switched off"):
        company.find_order("content")
    assert all(tool.startswith("repo_") for tool in company.roles["reviewer"].tools)
    assert company.gather(["content"]) == (["copywriter", "creative"], "ceo")
    assert not [name for name in company.channels.names if name.startswith(("quant", "ads"))]


def test_a_broken_team_that_is_switched_off_is_no_problem(install, load):
    install({INIT: "raise ValueError"})
    assert load(off("support")).problems == []


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (off("management"), "keeps the gates"),
        (off("quant") | {"roles/reviewer.toml": 'team = "quant"'}, "keeps the gates"),
        (off("quamt"), "did you mean 'quant'"),
        ({"company.toml": "teams.legal.title = 'Legal'"}, "needs a title and a lead"),
    ],
)
def test_a_wrong_switch_is_refused(load, files, cause):
    with pytest.raises(BadInput, match=cause):
        load(files)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("async def landed(:", "SyntaxError"),
        ("import no_such_library", "No module named"),
        ("import sys; sys.exit(1)", "SystemExit"),
        (TOOL.replace("async ", ""), "needs `async def landed"),
        (TOOL.replace(": int", ""), "`kilos` needs a type"),
        (TOOL.replace(": int", ": object | type"), "TypeError"),
        ("APPROVAL = 'paymnt'", "did you mean 'payment'"),
        ("APPROVAL = 'payment'", "class Request"),
    ],
)
def test_a_broken_tool_of_the_home_is_named_with_its_cause(load, source, cause):
    company = load({"tools/landed.py": source})
    [problem] = toolbox.problems(company, ["landed"])
    assert "the tool landed is broken" in problem and "tools/landed.py" in problem and cause in problem
    assert toolbox.load(company, "landed").description.startswith("Unavailable")


def test_a_tool_of_the_home_may_use_a_helper_and_late_annotations(load):
    source = "from __future__ import annotations\nfrom ._rates import DUTY\n" + TOOL
    company = load({"tools/landed.py": source, "tools/_rates.py": "DUTY = 1"})
    assert toolbox.load(company, "landed").arguments(kilos=2).kilos == 2
    assert "_rates" not in company.tools


def test_the_home_cannot_replace_a_tool_that_needs_approval(load):
    company = load({"tools/request_payment.py": TOOL.replace("landed", "request_payment")})
    assert "already a tool of that name" in company.problems[0]
    assert toolbox.load(company, "request_payment").run is None
