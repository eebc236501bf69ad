"""Reads a SKILL.md as people write it, which is often not quite YAML. Each key is read on its own."""

import re
import textwrap
from contextlib import suppress
from typing import Any, NamedTuple

import json5
import yaml

from kingclaw.company.skills.skill import LIMITS, Refusal, spelling
from kingclaw.platform.text import clip, scrub

# A chat assistant puts it in a code fence, or a comment comes first.
_OPENING = re.compile(r"\s*(?:```+\w*\s*|<!--[^>]*-->\s*)?-{3,}[ \t]*\n")
_CLOSING = re.compile(r"^(?:-{3,}|\.{3})[ \t]*$", re.M)
_KEY = re.compile(r"""^["']?([A-Za-z][\w-]*)["']?[ \t]*[:：]""", re.M)
_PRODUCTS = ("openclaw", "moltbot", "clawdbot", "clawdis")  # as it was renamed, newest first


class FrontMatter(NamedTuple):
    name: str
    description: str
    gating: dict[str, Any]  # OpenClaw's statement of what it needs
    only_if_asked: bool
    body: str


def read_front_matter(text: str, folder: str) -> FrontMatter:
    """With no name it has its folder's or its heading's, and with no description its first paragraph."""
    fields, body = _split(text)
    if not body.strip():
        raise Refusal("empty")
    heading = re.search(r"^#+ +(.+)", body, re.M)
    title = heading[1] if heading else ""
    written = _text(re.sub(r"[ \t]#.*", "", fields.get("name", "")))
    name = spelling(written or folder or title)
    if not 0 < len(name) <= LIMITS["name"]:
        raise Refusal("name")
    paragraphs = (each for each in re.sub(r"(?m)^#+ .*", "", body).split("\n\n") if each.strip())
    description = _text(fields.get("description", "")) or next(paragraphs, title)
    only_if_asked = _text(fields.get("disable-model-invocation", "")).lower().startswith(("true", "yes"))
    gating = _gating(fields.get("metadata", ""))
    return FrontMatter(name, clip(description.strip(), LIMITS["description"]), gating, only_if_asked, body)


def _split(text: str) -> tuple[dict[str, str], str]:
    if not (opening := _OPENING.match(text)):
        return {}, text
    if not (closing := _CLOSING.search(text, opening.end())):
        raise Refusal("unclosed")
    front = text[opening.end() : closing.start()]
    if len(front.encode()) > LIMITS["front_kib"] << 10:
        raise Refusal("front")
    _, *pieces = _KEY.split(re.sub(r"(?m)^#.*\n", "", textwrap.dedent(front)))
    fields: dict[str, str] = {}
    for key, value in zip(map(str.lower, pieces[::2]), pieces[1::2], strict=True):
        if key in fields and key in ("name", "description", "metadata"):
            raise Refusal("twice", key)
        fields[key] = value
    return fields, text[closing.end() :]


def _text(written: str) -> str:
    """Without quotes it is taken as it stands, so that a colon or a # in it is no mistake."""
    if re.fullmatch(r"\*[\w-]+", written.strip()):
        raise Refusal("alias")
    if written.strip().startswith(("'", '"', "|", ">")):
        with suppress(yaml.YAMLError, ValueError):
            if isinstance(value := _yaml(written), str):
                written = value
    return " ".join(written.split())


def _yaml(written: str) -> Any:
    """Every scalar stays text, and no tag builds an object."""
    document = f"key: {written}".expandtabs(2)
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(document, yaml.BaseLoader)):
            raise Refusal("alias")  # a few lines of them can stand for gigabytes
        return scrub(yaml.load(document, yaml.BaseLoader)["key"])
    except RecursionError:
        raise Refusal("metadata") from None


def _gating(written: str) -> dict[str, Any]:
    """Metadata that cannot be read may hide a need, so it is never passed over."""
    try:
        metadata = _json5_or_yaml(written)
        if isinstance(metadata, str) and metadata.lstrip().startswith("{"):
            metadata = _json5_or_yaml(metadata)
        if not isinstance(metadata, dict):
            return {}
        gating = next((metadata[name] for name in _PRODUCTS if name in metadata), metadata)
        gating = _json5_or_yaml(gating) if isinstance(gating, str) else gating
    except (yaml.YAMLError, ValueError, RecursionError):
        raise Refusal("metadata") from None
    return gating if isinstance(gating, dict) else {}


def _json5_or_yaml(written: str) -> Any:
    # YAML is much faster, but would take a comment of JSON5, or `{a:1}`, for part of a key.
    if written.lstrip().startswith("{") and re.search(r"(?<!:)//|/\*|[{,]\s*\w+:\S", written):
        with suppress(ValueError):
            return scrub(json5.loads(written))
    return _yaml(written)
