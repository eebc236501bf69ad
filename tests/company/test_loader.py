import pytest

from kingclaw.errors import BadInput, NotFound

LAWYER = {"roles/lawyer.toml": 'title = "律師"\nteam = "management"', "personas/lawyer.md": "Read contracts."}
ROLES = """
    ceo secretary reviewer finance_researcher market_structure_researcher bullish_researcher
    bearish_researcher quant_strategist quant_engineer data_analyst market_researcher ads_analyst
    strategy_director copywriter creative engineer"""


def test_the_defaults_load_with_sixteen_roles_and_need_no_home(load, tmp_path):
    company = load(KINGCLAW_HOME=str(tmp_path / "absent"))
    assert company.roles.keys() == company.personas.keys() == set(ROLES.split())
    assert len(company.roles) == 16
    assert (company.config.language, company.zone.key) == ("zh-TW", "Asia/Taipei")
    assert "quant" in company.orders


def test_settings_and_roles_overlay_key_by_key_and_prose_and_orders_replace(load):
    company = load(
        {
            "company.toml": '[limits]\nrevisions = 1\n[teams.quant]\nlead = "data_analyst"',
            "roles/quant_engineer.toml": "tools = []",
            "personas/ceo.md": "Be brief.",
            "charter.md": "Our charter.",
            "orders/quant.toml": 'title = "Mine"\nsteps = [{id = "a", send = "ceo", task = "Hi"}]',
            **LAWYER,
        }
    )
    assert (company.limits.revisions, company.limits.task_turns) == (1, load().limits.task_turns)
    assert company.gather(["量化"])[1] == "data_analyst"
    engineer = company.roles["quant_engineer"]
    assert (engineer.tools, engineer.deliverable) == ((), "backtest")
    assert (company.personas["ceo"], company.charter) == ("Be brief.", "Our charter.")
    assert (company.orders["quant"].params, len(company.orders["quant"].steps)) == ((), 1)
    assert company.title_of("lawyer") == "律師"


def test_files_load_as_editors_save_them(load):
    company = load(
        {
            "company.toml": '\ufefflanguage = "en"\r\ntimezone = "UTC"\r\n',
            "personas/ceo.md": "\ufeff第一行\r\n第二行\r\n",
            "roles/ceo.toml": "",
            "roles/._ceo.toml": b"\x00\x05\x16\x07",
            "roles/ceo.toml~": "not [toml",
            "roles/.DS_Store": b"\x00",
        }
    )
    assert (company.config.language, company.personas["ceo"]) == ("en", "第一行\n第二行")
    assert company.title_of("ceo") == "CEO"


MISTAKES = [
    ("company.toml", "language = ", "not valid TOML"),
    ("company.toml", "a = " + "[" * 5000, "not valid TOML"),
    ("company.toml", "a = " + "9" * 5000, "not valid TOML"),
    ("company.toml", 'langauge = "en"', "unknown key 'langauge'; did you mean 'language'?"),
    ("company.toml", 'language = "fr"', "language must be one of"),
    ("company.toml", 'timezone = "Taipei"', "unknown timezone 'Taipei'"),
    ("company.toml", 'timezone = "Asia"', "unknown timezone"),
    ("company.toml", 'timezone = ""', "unknown timezone"),
    ("company.toml", "[limits]\nrevisions = 4", "$.limits.revisions"),
    ("company.toml", "[limits]\nquestions_per_role = 6", "$.limits.questions_per_role"),
    ("company.toml", "[limits]\nmodel_seconds = nan", "$.limits.model_seconds"),
    ("company.toml", '[teams.quant]\nlead = "boss"', "unknown role 'boss'"),
    ("company.toml", 'language = "en"'.encode("utf-16"), "not UTF-8"),
    ("company.toml", 'language = "en"'.encode("utf-16-le"), "not UTF-8"),
    ("charter.md", " \r\n", "is empty"),
    ("personas/ceo.md", "\ufeff", "is empty"),
    ("personas/ceo.md", "執行長".encode("cp950"), "not UTF-8"),
    ("personas/ceo.md", "x" * 300_000, "limit of 256 KiB"),
    ("personas/reveiwer.md", "Be strict.", "did you mean 'reviewer'?"),
    ("roles/My Role.toml", "", "lower-case letters"),
    ("roles/lawyer.toml", "", "missing required field `title`"),
    ("roles/lawyer.toml", LAWYER["roles/lawyer.toml"], "needs a persona in personas/lawyer.md"),
    ("roles/lawyer.toml", 'title = {}\nteam = "quant"', "$.title"),
    ("roles/chairman.toml", LAWYER["roles/lawyer.toml"], "the chairman is a person"),
    ("roles/ceo.toml", 'team = "legal"', "unknown team 'legal'"),
    ("roles/ceo.toml", 'tools = "backtest"', "$.tools"),
    ("roles/ceo.toml", 'may_ask = ["nobody"]', "unknown role 'nobody'"),
    ("roles/ceo.toml", 'model = "big"', "unknown model 'big'"),
    ("roles/ceo.toml", 'deliverable = "poem"', "unknown deliverable 'poem'"),
    ("roles/reviewer.toml", 'deliverable = "report"', "must be review"),
    ("orders/mine.toml", "", "missing required field"),
    ("orders/spawn.toml", 'title = "T"\nsteps = [{id = "a"}]', "name of a command"),
]


@pytest.mark.parametrize(("name", "content", "cause"), MISTAKES, ids=[f"{m[0]}: {m[2]}" for m in MISTAKES])
def test_a_mistake_in_a_file_names_the_file_and_the_cause(load, tmp_path, name, content, cause):
    with pytest.raises(BadInput) as raised:
        load({name: content})
    assert str(tmp_path / name) in str(raised.value)
    assert cause in str(raised.value)


@pytest.mark.parametrize("name", ["company.toml", "roles", "roles/ceo.toml"])
def test_a_broken_link_is_an_error_rather_than_a_silent_default(load, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).symlink_to(tmp_path / "moved")
    with pytest.raises(BadInput, match=f"cannot read .*{name}"):
        load()


def test_a_home_that_is_a_file_is_refused(load, tmp_path):
    with pytest.raises(BadInput, match=r"KINGCLAW_HOME .* not a folder"):
        load({"file": ""}, KINGCLAW_HOME=str(tmp_path / "file"))


def test_the_language_of_the_environment_wins(load):
    assert load({"company.toml": 'language = "en"'}, KINGCLAW_LANGUAGE="zh_tw").config.language == "zh-TW"
    with pytest.raises(BadInput, match="KINGCLAW_LANGUAGE 'fr'"):
        load(KINGCLAW_LANGUAGE="fr")


def test_a_role_is_found_by_name_or_title_and_its_name_beats_anothers_title(load):
    company = load({**LAWYER, "roles/ceo.toml": 'title = "Lawyer"'})
    for typed in ["quant_engineer", " Quant-Engineer ", "回測工程師"]:
        assert company.find_role(typed) == "quant_engineer"
    assert company.find_role("lawyer") == "lawyer"
    with pytest.raises(NotFound, match="did you mean 'engineer'"):
        company.find_role("enginer")


def test_a_discussion_gathers_each_member_once_under_their_lead_or_else_the_ceo(load):
    company = load({"company.toml": '[teams.red_team]\ntitle = "紅隊團隊"\nlead = "reviewer"'})
    assert company.gather(["內容團隊", "creative"]) == (["copywriter", "creative"], "strategy_director")
    assert company.gather(["engineering team", "creative"]) == (["engineer", "creative"], "ceo")
    assert company.gather(["red_team"]) == company.gather(["紅隊團隊"]) == (["reviewer"], "reviewer")
    with pytest.raises(NotFound, match="team or role 'legal'"):
        company.gather(["legal"])


def test_a_packaged_role_cannot_be_configured_out_of_its_gate(load):
    with pytest.raises(BadInput, match="must stay backtest"):
        load({"roles/quant_engineer.toml": 'deliverable = "report"'})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('routes.errors = "erors"', "did you mean 'errors'"),
        ('roles.nobody = "errors"', "unknown role"),
        ('categories.quant.channels."My Desk" = "x"', "would rename"),
        ('categories.quant.channels.errors = "x"', "two categories"),
    ],
)
def test_a_mistake_in_the_routing_is_named(load, text, cause):
    with pytest.raises(BadInput, match=f"channels.toml: .*{cause}"):
        load({"channels.toml": text})


def test_an_unknown_tool_is_a_problem_that_names_the_file_and_stops_nothing(load, tmp_path):
    problems = load({"roles/ceo.toml": 'tools = ["backtset"]'}).problems
    assert problems == [f"{tmp_path}/roles/ceo.toml: unknown tool 'backtset'; did you mean 'backtest'?"]
