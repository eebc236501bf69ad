"""What the engineer hands in. The model that fills a field reads its description."""

import re
from typing import Annotated, Literal

import msgspec

from proto.base import Strict, Text, doc
from proto.deliverables import Deliverable
from proto.plan import Raise

# The engineer's word raises it, and so does one sign that code found in the files.
RAISES = (
    Raise("deployment", "schema_change", "database", "changed"),
    Raise("deployment", "schema_change", "schema_signs"),
)
# The message stands in the .patch, where git would read such a line as a header or as more of the diff.
_PART_OF_A_PATCH = re.compile(
    r"(?m)^\s*(?:---|\+\+\+|@@|diff -|Index: |From [0-9a-f]{40}|(?:From|Date|Subject):)"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
# Here and not in the persona, so that an engineer who works in a repository is not told it.
_OF_FILES = (
    "Complete files at their real paths. Code checks these very files, and attaches the results for the "
    "reviewer and the chairman. Python, JSON, TOML, YAML and SQL are parsed. Each top-level `test_*` "
    "function in a `test_*.py` file runs in a sandbox: write them with plain `assert` and no arguments. They "
    "can import your other files and common pure modules such as json, re, math, datetime, decimal and "
    "dataclasses. There is no pytest, unittest or other package, no `yield`, and no file or network, so keep "
    "the logic in pure functions apart from the I/O. The chairman's own check command runs too, if any."
)


class SourceFile(Strict, frozen=True):
    path: Annotated[Text, doc("Relative, with / between folders.")]
    content: str

    def __post_init__(self) -> None:
        parts = self.path.lower().split("/")
        if {"", ".", "..", ".git"} & {*parts} or not re.fullmatch(r"[^\\:\x00-\x1f]{1,200}", self.path):
            raise ValueError("a path must be relative, of 200 characters at most, and without .. or .git")


class EngineeringDelivery(Deliverable, frozen=True):
    """As stored, it also has `checks` and `schema_signs`, which code attaches."""

    database: Annotated[Literal["changed", "unchanged"], doc("Whether it changes any database's schema.")]
    how_to_check: Annotated[Text, doc("How to verify what the automatic checks cannot.")]
    risks: list[Text]
    files: Annotated[list[SourceFile], msgspec.Meta(min_length=1, max_length=100), doc(_OF_FILES)]

    def __post_init__(self) -> None:
        if len({file.path.lower() for file in self.files}) < len(self.files):
            raise ValueError("two files have the same path")
        if sum(len(file.content) for file in self.files) > 1_000_000:
            raise ValueError("the files may have 1,000,000 characters in all")


class CodeChange(Deliverable, frozen=True):
    """The edits are not in it. As stored, it also has the commit, the diff and the tests, from code."""

    commit_message: Annotated[
        Text, doc("In the project's language: a subject of at most 72 characters, a blank line, and why.")
    ]
    database: Annotated[Literal["changed", "unchanged"], doc("Whether it changes any database's schema.")]
    how_to_check: Annotated[Text, doc("How he can see that it works, besides the tests.")]
    risks: list[Text]

    def __post_init__(self) -> None:
        message = self.commit_message.strip()
        if len(message) > 4000 or len(message.partition("\n")[0]) > 100 or _CONTROL.search(message):
            raise ValueError(
                "commit_message is plain text: 4,000 characters at most, and 100 in its first line"
            )
        if found := _PART_OF_A_PATCH.search(message):
            raise ValueError(f"no line of commit_message may begin with {found[0].strip()!r}")
