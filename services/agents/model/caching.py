"""Where a prompt is cut, for providers that reuse a cached prefix only if it ends at a boundary.

They store a prefix at each of up to four marks, and look for one at the 20 boundaries before a mark. So the
brief goes as many blocks, and the marks follow the instructions, what the role always knows, what the flow
has so far, and the newest message.
"""

from typing import Any, NamedTuple

from kingclaw.company.models import ModelEndpoint
from kingclaw.company.providers import is_recent_gpt
from kingclaw.views.transcript import Prompt

ANTHROPIC_MARK = {"cache_control": {"type": "ephemeral"}}
_OPENAI_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}

# Headings of the brief. A mark goes before the first of each group.
_OF_THIS_FLOW = ("# Situation",)
_OF_THIS_TASK = ("# The state of the company now", "# Your previous attempt", "# Guidance", "# Your task")


class Block(NamedTuple):
    text: str
    is_marked: bool


def blocks(prompt: Prompt) -> list[Block]:
    """Together they are the brief. A heading stays with what follows it."""
    texts: list[str] = []
    for part in prompt.parts:
        if texts and texts[-1].startswith("# ") and "\n" not in texts[-1]:
            texts[-1] += f"\n\n{part}"
        else:
            texts.append(part)
    firsts = {
        next((place for place, text in enumerate(texts) if text.startswith(headings)), 0)
        for headings in (_OF_THIS_FLOW, _OF_THIS_TASK)
    }
    return [
        Block(text if after == len(texts) else f"{text}\n\n", after in firsts)
        for after, text in enumerate(texts, 1)
    ]


def anthropic_brief(prompt: Prompt) -> list[dict[str, Any]]:
    return [
        {"type": "text", "text": text, **(ANTHROPIC_MARK if is_marked else {})}
        for text, is_marked in blocks(prompt)
    ]


def takes_openai_marks(model: ModelEndpoint) -> bool:
    """Only where they are known to be accepted, since an unknown field may be refused."""
    return is_recent_gpt(model.name) and model.provider in ("openai", "openrouter")


def openai_marked(text: str, part_type: str) -> list[dict[str, Any]]:
    return [{"type": part_type, "text": text, **_OPENAI_MARK}]


def openai_brief(model: ModelEndpoint, prompt: Prompt, part_type: str) -> list[dict[str, Any]]:
    """A boundary is the end of a message, and OpenAI marks the newest by itself.

    Other models get one message: they match a prefix anywhere, and some refuse two in a row from the user.
    """
    if not is_recent_gpt(model.name):
        return [{"role": "user", "content": prompt.brief}]
    if not takes_openai_marks(model):
        return [{"role": "user", "content": text} for text, _ in blocks(prompt)]
    return [
        {
            "role": "user",
            "content": [{"type": part_type, "text": text, **(_OPENAI_MARK if is_marked else {})}],
        }
        for text, is_marked in blocks(prompt)
    ]
