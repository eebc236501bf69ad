"""The team's keys in company.toml."""

import re
from typing import Annotated

import msgspec

from kingclaw.sdk import Seconds, Strict, Variable

_URL = re.compile(r"https://[^\s@]+|http://(?:localhost|127\.0\.0\.1)(?::\d+)?/[^\s@]*")
_BRANCH = re.compile(r"(?!.*(?:\.\.|//|/\.|\.lock$))\w[\w./+@#-]{0,199}(?<![./])")
RepositoryName = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]{0,47}\Z")]


class CheckCommand(Strict, frozen=True):
    command: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    seconds: Seconds = 80


class Repository(Strict, frozen=True):
    source: str = ""  # a folder or a URL. With none, it only holds the commands for a zip
    branch: str = ""  # by default, the repository's own
    token_env: Variable | None = None  # only the CEO service reads it
    push: bool = True  # if not, an approved change is handed to him
    setup: str = ""  # a line of shell, as `test` is
    test: str = ""
    setup_seconds: Seconds = 900
    test_seconds: Seconds = 300  # also for each command of a role's

    def __post_init__(self) -> None:
        if self.source and not (_URL.fullmatch(self.source) or self.source.startswith(("/", "~/"))):
            raise ValueError(
                "`source` must be an https:// address with no password in it, or a folder's full path. "
                "SSH is not supported: use the https:// address, and name the token's variable in `token_env`"
            )
        if self.branch and not _BRANCH.fullmatch(self.branch):
            raise ValueError("`branch` is not the name of a branch")


class EngineeringSettings(Strict, frozen=True):
    checks: CheckCommand = CheckCommand()
    repositories: dict[RepositoryName, Repository] = msgspec.field(default_factory=dict)
