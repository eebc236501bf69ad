"""The next move in any task: call a tool, hand in work, or answer."""

from kingclaw.local.rehearsal import ceo, company
from kingclaw.local.rehearsal.conversation import Call, Conversation, Data
from kingclaw.platform.text import clip
from kingclaw.teams.quant.rehearsal import briefing as research
from kingclaw.teams.quant.rehearsal import research as quant


def reply(talk: Conversation) -> Call | str:
    for name, result in talk.results.items():
        if "error" in result and name not in ("sessions_send", "ad_metrics"):
            return Call("give_up", {"reason": talk.label(str(result["error"]))})
    if "sessions_spawn" in talk.tools:
        move = ceo.chat(talk)
        return move if isinstance(move, Call) else talk.label(move)
    if not talk.deliverable:
        return talk.label(quant.answer(talk) or _nothing_to_say(talk))
    rule = (
        research.rule_for(talk) or company.rule_for(talk) or quant.RULES.get(talk.deliverable, _placeholder)
    )
    work = rule(talk)
    if isinstance(work, Call):
        return work
    if talk.revising:
        work["summary"] += talk.say(" Rules cannot act on feedback.", "規則無法依意見修改內容。")
    return Call("submit", work | {"summary": talk.label(work["summary"])})


def _nothing_to_say(talk: Conversation) -> str:
    return talk.say(
        "I received this, but only a real model can answer it. Set KINGCLAW_MODEL and OPENAI_API_KEY.",
        "收到了，但要有真的模型才能回答。請設定 KINGCLAW_MODEL 和 OPENAI_API_KEY。",
    )


def _placeholder(talk: Conversation) -> Data:
    if talk.deliverable == "review":
        summary = talk.say("Passed as a formality: rules cannot review.", "形式上通過：規則無法真的審查。")
        return {"summary": summary, "verdict": "pass", "role": None, "findings": []}
    if talk.deliverable == "digest":
        return {"summary": talk.say("Code computed the changes below.", "以下的變化由程式算出。")}
    text = talk.label(talk.say("The task was: ", "收到的任務：") + clip(talk.task, 300))
    fields: dict[str, Data] = {
        "compaction": {"add": [], "retire": []},
        "dream": {"add": [], "retire": []},
    }
    return {"summary": _nothing_to_say(talk), **fields.get(talk.deliverable, {"body": text})}
