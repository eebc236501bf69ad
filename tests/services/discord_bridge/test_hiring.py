"""He hires and changes roles in chat, and they work at once."""

from aiohttp import web

from tests.support.model import call, say

HIRE = {"action": "hire", "role": "support", "title": "客服", "team": "marketing"}
PERSONA = "你是客服，用親切的語氣回覆顧客。\n不承諾退款。"


async def test_a_role_that_he_confirms_works_at_once(desk, fake, model):
    await desk.office.start("memory")
    tools = ["web_fetch", "request_message"]
    model.script("ceo", call("propose_role", **HIRE, persona=PERSONA, tools=tools, daily_usd=2))
    await fake.chairman.say("dashboard", "幫我加一個客服")
    asked = await desk.post("dashboard", "要聘用")
    assert all(part in asked.text for part in ("不承諾退款", "申請對外發訊息", "每日模型預算", "審查員"))
    assert not await desk.office.events("team.roles.hired")

    await fake.chairman.click(asked, "好，照這樣")
    await desk.post("dashboard", "聘用了客服")
    model.script(
        "support", call("memory_write", text="退貨期限是七天。", kind="memory"), say("記下了，七天。")
    )
    await fake.chairman.say("dashboard", "客服，退貨期限是七天")
    await desk.post("dashboard", "記下了，七天")

    model.script("ceo", call("sessions_spawn", role="support", task="回覆客訴。", come_back=False))
    await fake.chairman.say("dashboard", "執行長，請客服回覆客訴")
    assert "審查通過" in (await desk.post("dashboard", "by support")).text
    assert "support (客服)" in model.by("ceo")[-1].instructions
    assert PERSONA in model.by("support")[-1].instructions and "七天" in model.by("support")[-1].brief
    await desk.office.spawn("support")
    await desk.post("marketing-intel", "by support")


async def test_a_misspelt_model_silences_nobody_and_undo_needs_no_model(desk, fake, model):
    missing = {"error": {"message": "The model `gtp-5` does not exist", "code": "model_not_found"}}
    model.refuse = lambda r: web.json_response(missing, status=404) if r.body["model"] == "gtp-5" else None
    proposal = call("propose_role", action="change", role="ceo", model="gtp-5", persona="每句話都要有結論。")
    model.script("ceo", proposal, say("我還在。"))
    await fake.chairman.say("dashboard", "你改用 gtp-5，每句話都要有結論")
    await fake.chairman.click(await desk.post("dashboard", "→ gtp-5"), "好，照這樣")
    await desk.post("dashboard", "想反悔")
    await fake.chairman.say("dashboard", "在嗎")
    await desk.post("dashboard", "我還在")
    await desk.post("dashboard", "gtp-5 呼叫失敗")
    assert (
        model.requests[1].body["model"] == "gtp-5" and "每句話都要有結論" in model.requests[-1].instructions
    )

    calls = len(model.requests)
    await fake.chairman.say("dashboard", "復原角色")
    await fake.chairman.click(await desk.post("dashboard", "gtp-5 →"), "復原 #1")
    await desk.post("dashboard", "復原了")
    await fake.chairman.say("dashboard", "角色")
    await desk.post("dashboard", "（已復原）")
    assert len(model.requests) == calls
    await fake.chairman.say("dashboard", "現在呢")
    await model.until(lambda: len(model.requests) > calls)
    assert model.requests[calls].body["model"] != "gtp-5"
