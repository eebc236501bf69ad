"""What the rehearsal model says for this team. The words are stand-ins; the tools are real."""

import re

from kingclaw.sdk import Call, Content, Conversation, Rehearsal

_CODE = "def with_tax(price):\n    return round(price * 1.05)\n"
_TEST = "from pricing import with_tax\n\n\ndef test_adds_five_percent():\n    assert with_tax(200) == 210\n"
_MIGRATION = "ALTER TABLE orders ADD COLUMN tax integer;\n"


def _change(talk: Conversation) -> Call | Content:
    if "repo_write" not in talk.results:
        return Call("repo_write", {"path": "REHEARSAL.md", "content": "A rehearsal added this file.\n"})
    return {
        "summary": talk.say("It only adds a file, to show the flow.", "只新增一個檔案，用來示範流程。"),
        "commit_message": "Add a file in a rehearsal",
        "database": "unchanged",
        "how_to_check": talk.say("Open REHEARSAL.md.", "打開 REHEARSAL.md。"),
        "risks": [talk.say("It is not what you asked for.", "這不是你要求的內容。")],
    }


def _delivery(talk: Conversation) -> Call | Content | None:
    if talk.deliverable == "code_change":
        return _change(talk)
    if talk.deliverable != "engineering_delivery":
        return None
    schema = re.search(r"(?i)schema|column|資料表|欄位", talk.request)
    files = {"pricing.py": _CODE, "test_pricing.py": _TEST} | ({"tax.sql": _MIGRATION} if schema else {})
    return {
        "summary": talk.say("A fixed example, to show the checks.", "這是固定的範例，用來示範檢查。"),
        "database": "changed" if schema else "unchanged",
        "how_to_check": "pytest",
        "risks": [talk.say("It is not what you asked for.", "這不是你要求的內容。")],
        "files": [{"path": path, "content": content} for path, content in files.items()],
    }


def _chat(talk: Conversation) -> Call | None:
    if asked := re.match(r"(?is)(?:engineering|工程)\s*[:：]\s*(.+)", talk.said):
        return Call("run_order", {"order": "engineering", "params": [{"name": "request", "value": asked[1]}]})
    if asked := re.match(r"(?is)(?:code change|修改程式)(?: +([\w.-]+))?\s*[:：]\s*(.+)", talk.said):
        params = [{"name": "request", "value": asked[2]}, {"name": "repository", "value": asked[1] or ""}]
        return Call("run_order", {"order": "code_change", "params": params, "attachments": talk.files})
    return None


RULES = Rehearsal("engineering", work=_delivery, chat=_chat)
