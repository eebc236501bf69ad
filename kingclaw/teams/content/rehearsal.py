"""What the rehearsal model says for this team. The words are stand-ins; the tools are real."""

import re

from kingclaw.sdk import Call, Content, Conversation, Rehearsal


def _copy(talk: Conversation) -> Content | None:
    if talk.deliverable != "outward_copy":
        return None
    paid = re.search(r"(?i)廣告|投放|\bads?\b", talk.request)
    return {
        "summary": talk.say(
            "A stand-in: only a real model can write.", "這是佔位的文字：要有真的模型才能創作。"
        ),
        "audience": talk.say("Nobody.", "無"),
        "placement": "paid" if paid else "unpaid",
        "text": talk.label(talk.request),
        "claims_to_check": [],
    }


def _chat(talk: Conversation) -> Call | None:
    if asked := re.match(r"(?is)(?:content|內容)\s*[:：]\s*(.+)", talk.said):
        return Call("run_order", {"order": "content", "params": [{"name": "request", "value": asked[1]}]})
    return None


RULES = Rehearsal("content", work=_copy, chat=_chat)
