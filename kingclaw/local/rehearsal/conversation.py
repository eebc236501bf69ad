"""What the rules read out of a request, and what they answer."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from kingclaw.company.teams import Extension
from kingclaw.platform.text import clip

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
    form: Data = field(default_factory=dict)  # the JSON Schema of what is to be handed in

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
    def request(self) -> str:
        """The parameter `request` of an order, or else the task."""
        return clip(_find(r'^request: "(.*)"$', self.brief) or self.task.partition("\n\nFinish by")[0], 300)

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

    @property
    def stories(self) -> list[Data]:
        """The dated ones that the `news` tool gave."""
        return [story for story in self.results.get("news", {}).get("stories", []) if story["date"]]

    def gaps(self, tool: str, subject: str) -> list[str]:
        """A line on the sources that failed a research tool, if any did."""
        missing = self.results.get(tool, {}).get("missing", [])
        names = self.say(", ", "、").join(sorted({each["source"] for each in missing}))
        return (
            [self.say(f"{subject}: missing from {names}", f"{subject}：缺少 {names} 的資料")] if names else []
        )

    def say(self, english: str, chinese: str) -> str:
        return english if "will read in English" in self.instructions else chinese

    def label(self, text: str) -> str:
        return self.say("[Rehearsal] ", "【彩排】") + text


@dataclass(frozen=True)
class Rehearsal(Extension):
    """What the rehearsal model does for a team. Each rule gives None for what is not its business."""

    work: Callable[[Conversation], Call | Data | None] = lambda _: None  # a call, or the deliverable
    answer: Callable[[Conversation], str | None] = lambda _: None
    chat: Callable[[Conversation], Call | None] = lambda _: None  # the CEO's move on the chairman's words
    topics: Mapping[str, str] = field(default_factory=dict)  # by role, a pattern of the jobs that go to it
    reads_errors: Collection[str] = ()  # tools whose error `work` deals with; any other ends the task


def _find(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1] if match else ""
