"""Marketing, content, engineering and payments. The words are stand-ins; the tools are real."""

import re

from kingclaw.local.rehearsal.conversation import Call, Conversation, Data
from kingclaw.platform.text import clip
from kingclaw.teams.quant.rehearsal.research import Rule

_CODE = "def with_tax(price):\n    return round(price * 1.05)\n"
_TEST = "from pricing import with_tax\n\n\ndef test_adds_five_percent():\n    assert with_tax(200) == 210\n"
_MIGRATION = "ALTER TABLE orders ADD COLUMN tax integer;\n"
_FLOWS = "SELECT status, count(*) AS flows FROM flows GROUP BY status ORDER BY flows DESC"


def rule_for(talk: Conversation) -> Rule | None:
    if talk.deliverable == "report" and "ad_metrics" in talk.tools:
        return _ads
    if talk.deliverable == "analysis" and "sql_query" in talk.tools and not talk.has_prices:
        return _records
    if talk.deliverable == "report" and "request_payment" in talk.tools and _amount(talk):
        return _payment
    return {"outward_copy": _copy, "engineering_delivery": _delivery}.get(talk.deliverable)


def _asked(talk: Conversation) -> str:
    """The request of an order, or else the task."""
    found = re.search(r'^request: "(.*)"$', talk.brief, re.M)
    return clip(found[1] if found else talk.task.partition("\n\nFinish by")[0], 300)


def _copy(talk: Conversation) -> Data:
    paid = re.search(r"(?i)廣告|投放|\bads?\b", _asked(talk))
    return {
        "summary": talk.say(
            "A stand-in: only a real model can write.", "這是佔位的文字：要有真的模型才能創作。"
        ),
        "audience": talk.say("Nobody.", "無"),
        "placement": "paid" if paid else "unpaid",
        "text": talk.label(_asked(talk)),
        "claims_to_check": [],
    }


def _delivery(talk: Conversation) -> Data:
    schema = re.search(r"(?i)schema|column|資料表|欄位", _asked(talk))
    files = {"pricing.py": _CODE, "test_pricing.py": _TEST} | ({"tax.sql": _MIGRATION} if schema else {})
    return {
        "summary": talk.say("A fixed example, to show the checks.", "這是固定的範例，用來示範檢查。"),
        "database": "changed" if schema else "unchanged",
        "how_to_check": "pytest",
        "risks": [talk.say("It is not what you asked for.", "這不是你要求的內容。")],
        "files": [{"path": path, "content": content} for path, content in files.items()],
    }


def _ads(talk: Conversation) -> Call | Data:
    if (found := talk.known("ad_metrics")) is None:
        return Call("ad_metrics", {"start": None, "end": None, "only_attached": False})
    if "error" in found:
        return {
            "summary": talk.say("There is no ad data to read.", "沒有可以讀的廣告資料。"),
            "body": found["error"],
        }
    spend = talk.say(", ", "、").join(f"{amount:,.2f} {unit}" for unit, amount in found["spend"].items())
    summary = talk.say(f"Ad spend: {spend}.", f"廣告花費：{spend}。")
    return {"summary": summary, "body": "\n".join([summary, *(f"- {note}" for note in found["notes"])])}


def _records(talk: Conversation) -> Call | Data:
    if (found := talk.results.get("sql_query")) is None:
        return Call("sql_query", {"query": _FLOWS})
    findings = [f"{status}: {count}" for status, count in found.get("rows", [])]
    return {
        "summary": talk.say("The company's flows, counted by status.", "依狀態統計公司的流程。"),
        "assessment": "mixed",
        "findings": findings or [talk.say("There are none.", "還沒有任何流程。")],
        "caveats": [],
    }


def _amount(talk: Conversation) -> str:
    found = re.search(r"(?i)(?:\bpay\b|付)\D*([1-9][0-9,]*)", _asked(talk))
    return found[1].replace(",", "") if found else ""


def _payment(talk: Conversation) -> Call | Data:
    answer = talk.results.get("request_payment")
    if answer is None:
        summary, payee = talk.label(_asked(talk)), talk.say("Nobody.", "無")
        return Call(
            "request_payment",
            {"summary": summary, "payee": payee, "amount": _amount(talk), "currency": "TWD"},
        )
    summary = talk.say("You have decided, and nothing was paid.", "你已做出決定，沒有付出任何款項。")
    return {"summary": summary, "body": answer.get("note") or _asked(talk)}
