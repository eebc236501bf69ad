"""What code attaches to a change."""

from typing import Annotated, Literal

import msgspec

from proto.base import Record

CODE_CHANGE = "code_change"
CommitId = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{40}\Z")]
# `failing_before`: all that fails failed on the base too. `unclear`: both runs fail, and cannot be compared.
Verdict = Literal["passed", "failed", "failing_before", "unclear", "not_run"]


class Run(Record, frozen=True):
    """One run of the repository's test command."""

    code: int | None  # None if it was stopped
    ending: str
    passed: int | None = None  # if its output says
    failures: tuple[str, ...] = ()  # those that its output names
    unnamed: bool = False  # its output counts more failures than it names, or it stopped at the first


class Tests(Record, frozen=True):
    verdict: Verdict
    command: str = ""
    why_not: str = ""
    ending_before: str = ""
    ending_after: str = ""
    passed_before: int | None = None
    passed_after: int | None = None
    new_failures: tuple[str, ...] = ()
    old_failures: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    output: str = ""  # the end of the run with the edits


class ChangedFile(Record, frozen=True):
    path: str
    status: Literal["added", "changed", "deleted"]
    added: int = 0  # lines
    removed: int = 0


class NamedCommit(Record, frozen=True):
    """With the patch and the message, all that it takes to make the commit again."""

    id: CommitId
    parent: CommitId
    seconds: int
    repository: str
    base_branch: str = ""
    zip: str = ""


class Findings(Record, frozen=True, kw_only=True):
    tests: Tests
    unparsed: tuple[str, ...] = ()
    weakened_tests: tuple[str, ...] = ()
    test_settings: tuple[str, ...] = ()
    ci_files: tuple[str, ...] = ()
    schema_signs: tuple[str, ...] = ()
    binary_files: tuple[str, ...] = ()
    blanked_files: tuple[str, ...] = ()
    changed: tuple[ChangedFile, ...]
    commit: NamedCommit
    destination: str = ""
    patch_is_cut: bool = False
    patch: str  # for reading. The attached file is the whole and exact one


class BaseNow(Record, frozen=True):
    """The branch that the change began from, as the CEO service last saw it. Empty for a zip."""

    branch: str = ""
    moved_to: str = ""
    also_changed: tuple[str, ...] = ()  # files of the change that have changed there too
    unknown: str = ""  # why it could not be seen
