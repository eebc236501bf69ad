"""Reads what a test runner printed, and tells new failures from old ones. No I/O."""

import re

from kingclaw.sdk import clip
from kingclaw.teams.engineering.change.records import Run, Tests, Verdict

MOST_NAMED = 50
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_FAILURE = re.compile(
    r"^(?:FAILED|ERROR) ([^\s(:\[]+[./:][^\s\[]*(?:\[.*?\])?)(?: - .*)?$"  # pytest
    r"|^(?:FAIL|ERROR): (\S+ \(.+)$"  # unittest
    r"|^ *--- FAIL: (\S+)|^FAIL\t(\S+) \[\w+ failed\]"  # Go
    r"|^test (.+) \.\.\. FAILED$"  # Cargo
    r"|^ *● (?!Console$)(.+)$|^ ?FAIL +(\S+)(?: \([\d.]+ m?s\))?$"  # Jest
    r"|^ FAIL  (.+ > .+)$"  # Vitest
    r"|^ *not ok \d+ (?:- )?(?!.*# TODO)(.+)$",  # TAP
    re.M,
)
_TOTALS = re.compile(r"^(?!\s*Test (?:Suites|Files)).{0,200}?\b\d+ (?:passed|failed|errors?)\b.{0,200}", re.M)
_STOPPED_EARLY = re.compile(r"^!+ (?:stopping after|Interrupted)", re.M)


def read_run(code: int | None, ending: str, output: str) -> Run:
    text = _COLOUR.sub("", output).replace("\r", "")
    names = {clip(next(filter(None, found.groups())), 300) for found in _FAILURE.finditer(text)}
    lines = _TOTALS.findall(text)
    totals = " ".join([line for line in lines if line.startswith("test result:")] or lines[-1:])
    unnamed = _sum("failed", totals) > len(names) or bool(_STOPPED_EARLY.search(text))
    passed = _sum("passed", totals) if re.search(r"\d (?:passed|failed)", totals) else None
    return Run(code, ending, passed, tuple(sorted(names)) if code != 0 else (), unnamed)


def compare(command: str, before: Run, after: Run, output: str) -> Tests:
    new = [name for name in after.failures if name not in before.failures]
    verdict = _verdict(before, after, bool(new))
    is_whole = after.code == 0 or (after.failures and _is_whole(after))
    return Tests(
        verdict,
        command,
        ending_before=before.ending,
        ending_after=after.ending,
        passed_before=before.passed,
        passed_after=after.passed,
        new_failures=tuple(new[:MOST_NAMED]) if verdict == "failed" else (),
        old_failures=tuple(name for name in after.failures if name in before.failures)[:MOST_NAMED],
        fixed=tuple(name for name in before.failures if is_whole and name not in after.failures)[:MOST_NAMED],
        output=_COLOUR.sub("", output)[-(400 if verdict == "passed" else 4000) :].strip(),
    )


def _verdict(before: Run, after: Run, has_new: bool) -> Verdict:
    if after.code == 0:
        return "passed"
    if before.code == 0 or (after.code is None and before.code is not None):
        return "failed"
    if not (_is_whole(before) and before.failures):
        return "unclear"
    if has_new:
        return "failed"
    # The same names prove nothing if it then died in another way.
    return (
        "failing_before" if after.failures and _is_whole(after) and after.code == before.code else "unclear"
    )


def _is_whole(run: Run) -> bool:
    return run.code is not None and not run.unnamed


def _sum(word: str, totals: str) -> int:
    return sum(map(int, re.findall(rf"\b(\d{{1,9}}) {word}\b", totals)))
