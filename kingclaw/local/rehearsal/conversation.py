"""What the rules read out of a request, and what they answer."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

Data = dict[str, Any]


class Call(NamedTuple):
    name: str
    arguments: Data


class Work(NamedTuple):
    by: str
    type: str
    content: Data


@dataclass(frozen=True)
class Conversation:
    instructions: str
    brief: str
    tools: dict[str, str]  # name -> description
    results: dict[str, Data]  # the latest of each tool

    @property
    def role(self) -> str:
        return _find(r"^# Your role: (\w+)", self.instructions)

    @property
    def deliverable(self) -> str:
        return _find(r"^Hand in your ([\w ]+)\.", self.tools.get("submit", "")).replace(" ", "_")

    @property
    def task(self) -> str:
        return _find(r"(?s)^# Your task\n\n(.*)\n\n", self.brief) or self.brief

    @property
    def has_prices(self) -> bool:
        """A briefing does without prices that would have to be fetched."""
        by_symbol = "\nPrice tools work on " in self.brief and self.deliverable != "briefing"
        return by_symbol or "\nPrice file: " in self.brief

    @property
    def said(self) -> str:
        """The chairman's words, in a turn of a conversation."""
        return _find(r'(?s)^<message from="chairman">\n(.*)\n</message>', self.task)

    @property
    def files(self) -> list[str]:
        names: list[str] = json.loads(_find(r"^Attached[ \w]*: (\[.*\])$", self.brief) or "[]")
        return names

    @property
    def revising(self) -> bool:
        return "\n# Why this step is being done again" in self.brief

    @cached_property
    def works(self) -> list[Work]:
        works = []
        for by, kind, body in re.findall(
            r'<work [^\n]* by="(\w+)" type="(\w+)">\n(\{.*)\n</work>', self.brief
        ):
            with suppress(ValueError):
                works.append(Work(by, kind, json.loads(body)))
        return works

    def known(self, kind: str) -> Data | None:
        """A tool's result, or else earlier work of that type."""
        return self.results.get(kind) or next((w.content for w in self.works if w.type == kind), None)

    def say(self, english: str, chinese: str) -> str:
        return english if "will read in English" in self.instructions else chinese

    def label(self, text: str) -> str:
        return self.say("[Rehearsal] ", "【彩排】") + text


def _find(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1] if match else ""
