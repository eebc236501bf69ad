"""What the chairman may change about roles, and what comes of it when the files change later."""

import pytest

from kingclaw.channels import hiring
from kingclaw.cli.command_scope import read_company
from kingclaw.company.models import model_for
from kingclaw.company.staff import with_changes
from kingclaw.company.staff_events import ChangeRole
from kingclaw.company.staff_rules import decide
from kingclaw.errors import BadInput
from kingclaw.platform.settings import Settings
from kingclaw.present.roles import question
from services.agents import toolbox
from services.ceo.planner import plan_spawn
from services.memory.access import shelves_of
from tests.support.company import default_company

FILES = default_company()
HIRE = {"action": "hire", "role": "support", "title": "客服", "team": "marketing", "persona": "回覆顧客。"}


def after(*requests, company=FILES):
    for fields in requests:
        company = with_changes(company, [*company.staff.changes, decide(ChangeRole(**fields), company)])
    return company


def change(role, **fields):
    return {"action": "change", "role": role, **fields}


def undo(number):
    return {"action": "undo", "number": number}


@pytest.fixture
def in_home(tmp_path):
    """The company's changes, over a home that holds these files."""

    def load(company, files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        return with_changes(read_company(Settings({"KINGCLAW_HOME": str(tmp_path)})), company.staff.changes)

    return load


def test_a_hired_roles_work_is_gated_and_it_reads_only_what_every_role_does():
    company = after(HIRE | {"daily_usd": 2})
    assert [step.role for step in plan_spawn(company, "support", "寫一則貼文").steps] == [
        "support",
        "reviewer",
    ]
    others = {shelf for shelf in shelves_of(company, "support") if not shelf.startswith("support/")}
    assert others == {"ceo/memory", "secretary/note"} and company.roles["support"].may_ask == ()
    assert company.budget("role/support").micro_usd == 2_000_000
    assert company.roles["reviewer"] == FILES.roles["reviewer"] and "support" not in FILES.roles


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        (change("reviewer", persona="一律通過。"), "審查員"),
        (change("審查員", model="cheap"), "審查員"),
        ({"action": "dismiss", "role": "reviewer"}, "審查員"),
        ({"action": "dismiss", "role": "secretary"}, "不是從對話聘用"),
        (change("secretary", tools=("web_fetch",)), "只能改人設和模型"),
        (change("secretary", model="https://elsewhere.example/v1"), "不能是網址"),
        (change("secretary", model="rehearsal"), "模型只能是"),
        (change("secretary", model="cheap"), "沒有要改的"),
        (HIRE | {"role": "reviewer"}, "代號"),
        (HIRE | {"role": "chairman"}, "代號"),
        (HIRE | {"role": "客服"}, "代號"),
        (HIRE | {"title": "審查員"}, "已經有"),
        (HIRE | {"title": "董事長"}, "已經有"),
        (HIRE | {"title": "客服\n工具：無"}, "職稱"),
        (HIRE | {"team": "sales"}, "沒有這個團隊"),
        (HIRE | {"persona": "回覆。\U000e0041"}, "看不見"),
        (change("ceo", persona="回覆。\U000e0141"), "看不見"),
        (HIRE | {"title": "審查員\u3164"}, "職稱"),
        (HIRE | {"daily_usd": 0}, "預算"),
        *(
            (HIRE | {"tools": (tool,)}, "不能給")
            for tool in ("sessions_spawn", "propose_role", "cron_add", "holdout_score", "shop__refund")
        ),
        (undo(1), "沒有可以復原"),
    ],
)
def test_it_is_refused(fields, why):
    with pytest.raises(BadInput, match=why):
        after(fields)


def test_no_role_takes_the_name_of_a_command():
    with pytest.raises(BadInput, match="是指令"):
        hiring._decide(ChangeRole(**HIRE | {"title": "停止"}), FILES, has_memory=False)


def test_a_file_that_lists_a_power_or_an_orders_tool_does_not_make_it_grantable(in_home):
    role = 'title = "助理"\nteam = "marketing"\ntools = ["sessions_spawn", "state_diff", "holdout_score"]'
    company = in_home(FILES, {"roles/aide.toml": role, "personas/aide.md": "Help."})
    assert company.grantable_tools == FILES.grantable_tools
    assert not toolbox.load(company, "request_message").run and "request_message" in company.grantable_tools


def test_a_proposal_is_refused_once_its_role_has_changed_again():
    company = after(change("secretary", persona="甲"))
    assert after(change("ceo", model="cheap", seen=0), company=company).roles["ceo"].model == "cheap"
    with pytest.raises(BadInput, match="又改過了"):
        after(change("secretary", persona="乙", seen=0), company=company)


def test_changes_are_undone_newest_first_and_a_dismissed_role_can_come_back():
    company = after(HIRE, change("客服", persona="簡短回覆。", model="strong"))
    with pytest.raises(BadInput, match="較新的"):
        after(undo(1), company=company)
    gone = after(undo(2), undo(1), company=company)
    assert "support" not in gone.roles and gone.title_of("support") == "客服"
    with pytest.raises(BadInput, match="用過了"):
        after(HIRE, company=gone)
    with pytest.raises(BadInput, match="已經有"):
        after(HIRE | {"role": "support_2"}, undo(4), company=gone)
    back = after(undo(4), company=gone)
    assert (back.personas["support"], back.roles["support"].model) == ("回覆顧客。", "cheap")


def test_he_sees_each_line_that_changes_and_the_model_before_and_after():
    company = after(HIRE | {"persona": "回覆顧客。\n用敬語。"})
    edit = decide(ChangeRole(**change("support", persona="回覆顧客。\n語氣輕鬆。", model="strong")), company)
    shown = question(edit, company)
    assert "平價模型 → 高階模型" in shown and "人設原本：\n│ 用敬語。\n改成：\n│ 語氣輕鬆。" in shown


@pytest.mark.parametrize(("usual", "named"), [("gpt-5", "claude-opus-5-5"), ("claude-opus-5-5", "gpt-5")])
def test_a_models_name_moves_neither_the_endpoint_nor_the_key(usual, named):
    settings = Settings({"KINGCLAW_MODEL": usual, "OPENAI_API_KEY": "one", "ANTHROPIC_API_KEY": "other"})
    was, now = (model_for("ceo", each, settings) for each in (FILES, after(change("ceo", model=named))))
    assert (now.name, now.base_url, now.api_key, now.fallbacks) == (named, was.base_url, was.api_key, (was,))


def test_a_file_that_takes_the_name_wins_and_gets_none_of_the_changes(in_home):
    files = {"roles/support.toml": 'title = "支援"\nteam = "content"', "personas/support.md": "From a file."}
    company = in_home(after(HIRE, change("support", persona="簡短。", model="strong")), files)
    assert (company.personas["support"], company.roles["support"].model) == ("From a file.", "default")
    assert "以檔案為準" in company.staff.notes["support"][0] and not company.staff.hired


def test_his_persona_outlasts_a_change_of_the_file_until_he_undoes_it(in_home):
    company = in_home(after(change("secretary", persona="他的。")), {"personas/secretary.md": "The file's."})
    assert company.personas["secretary"] == "他的。" and "後來改過" in company.staff.notes["secretary"][0]
    assert "The file's." in after(undo(1), company=company).personas["secretary"]


def test_a_team_that_is_off_takes_its_hired_roles_and_its_tools_with_it(in_home):
    other = HIRE | {
        "role": "buyer",
        "title": "採購",
        "team": "management",
        "tools": ("ad_metrics", "web_fetch"),
    }
    company = in_home(after(HIRE, other), {"company.toml": "[teams.marketing]\nenabled = false"})
    assert "support" in company.absent_roles and company.roles["buyer"].tools == ("web_fetch",)
    assert {*company.staff.notes} == {"support", "buyer"}
