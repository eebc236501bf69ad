"""Finding the flows that his words name, and asking him which one he means."""

import re
from collections.abc import Sequence

from kingclaw.channels.chat.actions import Action, ChatReply, Choice
from kingclaw.company.company import Company
from kingclaw.lib.words import Words
from kingclaw.present.documents import titled
from proto.views import Flow

MAX_CHOICES = 20
FLOW_ID = r"[a-z2-7]{10}"


def matching(text: str, flows: Sequence[Flow], company: Company) -> list[Flow]:
    """The flows with this id, or whose title or working roles have all of these words."""
    wanted = text.casefold().split()
    if len("".join(wanted)) < 2:
        return []

    def fits(flow: Flow) -> bool:
        roles = [step.role for step in flow.steps if step.status in ("queued", "running")]
        names = [flow.title, flow.order, *roles, *map(company.title_of, roles)]
        if flow.order == "discuss":
            names.append("討論 discussion")
        described = " ".join(names).casefold()
        return all(_has_word(described, word) for word in wanted)

    return [flow for flow in flows if [flow.id] == wanted] or [*filter(fits, flows)]


def _has_word(text: str, word: str) -> bool:
    if not word.isascii():  # Chinese has no word boundaries
        return word in text
    # Latin words and numbers must match whole: "it" is not in "title", nor 330 in 2330.
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])", text))


def label_of(flow: Flow, company: Company) -> str:
    return f"{titled(flow, company.words)} · {company.moment(flow.created_at)}"


def choice_of(action: Action, label: str, words: Words) -> Choice:
    return Choice(words(f"button.{action.verb}") + words("mark.colon") + label, action)


def ask(key: str, choices: Sequence[Choice], words: Words) -> ChatReply:
    more = words("chat.more", count=len(choices) - MAX_CHOICES) if len(choices) > MAX_CHOICES else ""
    return ChatReply(f"{words(key)} {more}".strip(), tuple(choices[:MAX_CHOICES]))
