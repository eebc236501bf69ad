"""The next move in any task: call a tool, hand in work, or answer. The teams' own rules come first."""

import re
from collections.abc import Sequence
from typing import Any

from kingclaw.local.rehearsal import ceo
from kingclaw.local.rehearsal.conversation import Call, Conversation, Data, Rehearsal
from kingclaw.platform.text import clip


def reply(talk: Conversation, teams: Sequence[Rehearsal]) -> Call | str:
    tolerated = {"sessions_send", *(tool for team in teams for tool in team.reads_errors)}
    for name, result in talk.results.items():
        if "error" in result and name not in tolerated:
            return Call("give_up", {"reason": talk.label(str(result["error"]))})
    if "sessions_spawn" in talk.tools:
        move = ceo.chat(talk, teams)
        return move if isinstance(move, Call) else talk.label(move)
    if not talk.deliverable:
        own = [work.content.get("summary", "") for work in talk.works if work.by == talk.role]
        answers = (team.answer(talk) for team in teams)
        said = own[-1].removeprefix(talk.label("")) if own else next(filter(None, answers), None)
        return talk.label(said or _nothing_to_say(talk))
    work = next(filter(None, (team.work(talk) for team in teams)), None) or _management(talk)
    if isinstance(work, Call):
        return work
    if talk.revising:
        work["summary"] += talk.say(" Rules cannot act on feedback.", "規則無法依意見修改內容。")
    return Call("submit", work | {"summary": talk.label(work["summary"])})


def _nothing_to_say(talk: Conversation) -> str:
    return talk.say(
        "I received this, but only a real model can answer it. Run `kingclaw setup`.",
        "收到了，但要有真的模型才能回答。請執行 `kingclaw setup`。",
    )


def _management(talk: Conversation) -> Call | Data:
    if talk.deliverable == "review":
        summary = talk.say("Passed as a formality: rules cannot review.", "形式上通過：規則無法真的審查。")
        return {"summary": summary, "verdict": "pass", "role": None, "findings": []}
    if talk.deliverable == "digest":
        return {"summary": talk.say("Code computed the changes below.", "以下的變化由程式算出。")}
    if talk.deliverable == "report" and "request_payment" in talk.tools and _amount(talk):
        return _payment(talk)
    text = talk.label(talk.say("The task was: ", "收到的任務：") + clip(talk.task, 300))
    return {**_placeholder(talk.form, text), "summary": _nothing_to_say(talk)}


def _placeholder(schema: Data, text: str) -> Any:
    """The least that fits a schema, for a deliverable that no team has a rule for."""
    if choices := schema.get("enum"):
        return choices[0]
    if options := schema.get("anyOf"):
        return None if {"type": "null"} in options else _placeholder(options[0], text)
    match schema.get("type", "object"):
        case "object":
            return {name: _placeholder(field, text) for name, field in schema.get("properties", {}).items()}
        case "array":
            return [_placeholder(schema["items"], text) for _ in range(schema.get("minItems", 0))]
        case "integer" | "number":
            return schema.get("minimum", schema.get("exclusiveMinimum", 0) + 1)
        case "boolean":
            return False
    return text


def _amount(talk: Conversation) -> str:
    found = re.search(r"(?i)(?:\bpay\b|付)\D*([1-9][0-9,]*)", talk.request)
    return found[1].replace(",", "") if found else ""


def _payment(talk: Conversation) -> Call | Data:
    answer = talk.results.get("request_payment")
    if answer is None:
        summary, payee = talk.label(talk.request), talk.say("Nobody.", "無")
        return Call(
            "request_payment",
            {"summary": summary, "payee": payee, "amount": _amount(talk), "currency": "TWD"},
        )
    summary = talk.say("You have decided, and nothing was paid.", "你已做出決定，沒有付出任何款項。")
    return {"summary": summary, "body": answer.get("note") or talk.request}
