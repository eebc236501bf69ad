"""With no model, the plainest way to ask for an alert is understood."""

import re

from kingclaw.sdk import Call, Conversation

_ASKED = re.compile(r"([\w.^-]+?)\s*(跌破|漲破|突破|below|above)\s*(\d+(?:\.\d+)?)", re.ASCII | re.I)


def set_alert(talk: Conversation) -> Call | None:
    if "cron_add" not in talk.tools or not re.search(r"(?i)通知我|alert me", talk.said):
        return None
    if not (asked := _ASKED.search(talk.said)):
        return None
    side = "below" if asked[2].lower() in ("跌破", "below") else "above"
    return Call("cron_add", {"alert": asked[1], side: float(asked[3])})
