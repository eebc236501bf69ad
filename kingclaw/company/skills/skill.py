"""A skill as it is stored, its limits, and why one is refused."""

import re
import unicodedata
from typing import Annotated

import msgspec

from kingclaw.lib.files import decode
from kingclaw.lib.words import Words
from proto.base import Record

MAIN = "SKILL.md"
LIMITS = {
    "skills": 100,  # of one role
    "name": 64,
    "description": 1024,
    "front_kib": 16,
    "main_kib": 128,
    "files": 256,
    "file_mib": 1,
    "total_mib": 8,
    "entries": 20_000,  # that are looked at in a folder
    "in_zip": 1000,
    "in_chat": 10,
    "chat_mib": 1,
}

_UNSAFE_PATH = re.compile(r"(?:^|/)\.{0,2}(?:/|\Z)|^[A-Za-z]:|[\\\x00-\x1f\x7f\ud800-\udfff]")


class Refusal(Exception):
    """`reason` is a key of the words `skill_refused`."""

    def __init__(self, reason: str, what: str = "") -> None:
        super().__init__(reason, what)
        self.reason, self.what = reason, what

    def why(self, words: Words) -> str:
        return words(f"skill_refused.{self.reason}", what=self.what, **LIMITS)


class SkillFile(Record, frozen=True):
    path: str
    hash: str
    runner: str = ""  # the program that runs it, if it is a script


class Needs(Record, frozen=True):
    # What the sandbox may have.
    programs: tuple[str, ...] = ()
    any_program: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()  # of Python
    # What a role may have.
    tools: tuple[str, ...] = ()
    shell: bool = False  # it has the role type commands
    # What no skill gets.
    systems: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    foreign_tools: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    network: bool = False


class Toolchain(Record, frozen=True):
    """What a sandbox has, of what it was asked for."""

    has_sandbox: bool = False
    programs: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()


class Skill(Record, frozen=True):
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=LIMITS["name"])]
    description: Annotated[str, msgspec.Meta(max_length=LIMITS["description"])]
    files: tuple[SkillFile, ...]
    needs: Needs = Needs()
    only_if_asked: bool = False
    anyway: bool = False  # only the needs that it declares were counted
    left_out: tuple[str, ...] = ()
    blanked: tuple[str, ...] = ()  # the files that held a secret
    found: Toolchain = Toolchain()  # when it was added, for readers that have no sandbox to ask

    @property
    def scripts(self) -> dict[str, str]:
        return {file.path: file.runner for file in self.files if file.runner}


def spelling(name: str) -> str:
    """The one way that a name is written."""
    return "-".join(re.findall(r"\w+(?:\.\w+)*", unicodedata.normalize("NFKC", name).lower()))


def is_safe_path(path: str) -> bool:
    return not _UNSAFE_PATH.search(path) and len(path.encode()) <= 255


def text_of(content: bytes) -> str | None:
    """None for a file that is not text."""
    text = decode(content)
    return None if text is None or "\0" in text else text.removeprefix("\ufeff")
