from kingclaw.company.skills.record import read_skills
from tests.support.model import call, say
from tests.support.skills import ADDER, skill_md, zipped


async def test_he_sees_all_of_a_skill_and_his_press_adds_those_bytes(desk, fake, model):
    chairman, log = fake.chairman, desk.office.log
    notes = "".join(f"第 {n} 條：先講產地。\n" for n in range(600)) + "最後一條\U000e0041"
    files = {"v/SKILL.md": skill_md(), "v/notes.md": notes, "v/add.py": ADDER, "v/logo.png": b"\x89PNG\0"}
    model.script("ceo", call("propose_skill", file="v.zip", roles=["copywriter"]))
    await chairman.say("dashboard", "教文案這個", files={"v.zip": zipped(files)})
    asked = await desk.post("dashboard", "要把以下技能教給")
    whole = asked.files["reply.txt"].decode()
    assert "logo.png" in asked.text and "最後一條<U+E0041>" in whole and ADDER.strip() in whole
    assert await read_skills(log) == {}

    model.script("ceo", call("propose_skill", file="SKILL.md", roles=["copywriter"]))
    await chairman.say("dashboard", "還是這個", files={"SKILL.md": skill_md(description="另一版").encode()})
    await desk.post("dashboard", "另一版")
    await chairman.click(asked, "好，照這樣")
    await desk.post("dashboard", "已加入技能 voice")
    [skill] = (await read_skills(log)).values()
    stored = await log.blobs([file.hash for file in skill.files])
    assert stored == [each.encode() for each in (skill_md(), ADDER, notes)]

    await chairman.say("dashboard", "技能")
    await desk.post("dashboard", "要移除，請說")
    await chairman.say("dashboard", "移除技能 voice")
    await chairman.click(await desk.post("dashboard", "要移除技能 voice"), "移除")
    await desk.post("dashboard", "已移除技能")
    assert await read_skills(log) == {}


async def test_the_tool_comes_only_with_such_a_file_and_cannot_reach_the_reviewer(desk, fake, model):
    model.script("ceo", say("早安。"), call("propose_skill", file="SKILL.md", roles=["reviewer"]))
    await fake.chairman.say("dashboard", "早")
    await desk.post("dashboard", "早安")
    await fake.chairman.say("dashboard", "教審查員", files={"SKILL.md": skill_md().encode()})
    assert (await desk.post("dashboard", "沒有加入 SKILL.md")).buttons == []
    assert ["propose_skill" in each.tools for each in model.requests] == [False, True]
