"""The sources under a report, copied from what the research tools returned. No I/O."""

import re
from collections.abc import Iterator
from typing import Any

from kingclaw.lib.web.publishers import names_publisher
from kingclaw.platform.text import clip, to_json
from services.agents.state import TaskState

MAX_SOURCES = 15

_RESEARCH = ("news", "web_search", "web_fetch")
_ADDRESS = re.compile(r"https?://[\w.~:/?#@!$&+,;=%-]*[\w=]", re.ASCII)


def citations(work: dict[str, Any], task: str, state: TaskState) -> dict[str, list[str]]:
    """The pages that were read, the stories that the report names, and its addresses that no tool gave."""
    if not any(state.calls_made[tool] for tool in _RESEARCH):
        return {}
    report = "\n".join(_texts(work))
    exact, by_publisher = [], []
    for tool, item in _items(state):
        url = item["source"] if tool == "web_fetch" else item.get("url")
        publisher = "" if tool == "web_fetch" else item["source"]
        line = " · ".join(filter(None, [clip(item["title"], 80), publisher, (item["date"] or "")[:10], url]))
        if tool == "web_fetch" or any(name and name in report for name in (url, item["title"])):
            exact.append(line)
        elif publisher and names_publisher(report, publisher):
            by_publisher.append(line)
    seen = task + to_json([returned.result for _, returned in state.results])
    found = {
        "consulted": [*dict.fromkeys(exact + by_publisher)],
        "unseen": [url for url in dict.fromkeys(_ADDRESS.findall(report)) if url not in seen],
    }
    return {name: lines[:MAX_SOURCES] for name, lines in found.items() if lines}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def _items(state: TaskState) -> Iterator[tuple[str, dict[str, Any]]]:
    for _, returned in state.results:
        if returned.call.name in _RESEARCH and returned.result:
            yield from (
                (returned.call.name, item) for item in returned.result.get("stories", [returned.result])
            )
