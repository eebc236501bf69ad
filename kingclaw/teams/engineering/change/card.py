"""A change to a repository, as the chairman is shown it."""

from collections.abc import Sequence
from datetime import date

import msgspec

from kingclaw.lib.parts import Section
from kingclaw.sdk import Bullets, Code, Conclusion, Content, Fact, Highlights, Part, Words, clip, show_fields
from kingclaw.teams.engineering.change.records import CODE_CHANGE, BaseNow, ChangedFile, Findings, Tests
from proto.work import Packet

_MOST_NAMED = 3
_LISTS = ("unparsed", "ci_files", "weakened_tests", "test_settings", "binary_files", "blanked_files")


def show(content: Content, words: Words, whole: bool) -> list[Part]:
    found = msgspec.convert(content, Findings)
    files = Bullets(words("field.files"), [_file(each, words) for each in found.changed])
    summary, rest = _fields(content, words, "summary"), _fields(content, words, "risks", "how_to_check")
    if not whole:
        return [*summary, files, *rest]
    commit = found.commit
    source = commit.zip or f"{commit.repository} {commit.base_branch} {commit.parent[:7]}"
    return [
        *summary,
        files,
        *_tests(found.tests, words),
        *rest,
        *_fields(content, words, "database", "schema_signs", *_LISTS),
        Fact(words("change.made_on"), source),
        *([] if commit.zip else [Fact("Commit", commit.id[:7])]),
        Code(words("field.commit_message"), content["commit_message"]),
    ]


def appendix(content: Content, words: Words) -> list[Section]:
    found = msgspec.convert(content, Findings)
    output = [Section(words("change.output"), [Code("", found.tests.output)])] if found.tests.output else []
    return [Section(words("change.diff"), [Code("", found.patch)]), *output]


def highlights(content: Content, words: Words) -> Highlights:
    found = msgspec.convert(content, Findings)
    tests, changed = found.tests, found.changed
    verdict = words(f"change.tests_{tests.verdict}")
    if tests.passed_before is not None and tests.passed_after is not None:
        counts = words("change.counts", before=tests.passed_before, after=tests.passed_after)
        verdict = words("mark.aside", text=verdict, aside=counts)
    added, removed = sum(file.added for file in changed), sum(file.removed for file in changed)
    size = words("change.size", files=len(changed), added=added, removed=removed)
    return Highlights(
        [Conclusion(verdict, against=tests.verdict == "failed", doubtful=tests.verdict != "passed")],
        [Fact(clip(found.commit.zip or found.commit.repository, 48), size)],
    )


def warnings(content: Content, words: Words, today: date) -> list[str]:
    found = msgspec.convert(content, Findings)
    tests = found.tests
    lists = {"new_failures": tests.new_failures} | {name: getattr(found, name) for name in _LISTS}
    if tests.verdict == "not_run":
        del lists["blanked_files"]
    fewer = tests.verdict in ("passed", "failing_before") and (
        (tests.passed_after or 0) < (tests.passed_before or 0)
    )
    applies = {
        "change.fewer_tests": fewer,
        "action.understated": found.schema_signs and content["database"] != "changed",
        "change.cut": found.patch_is_cut,
    }
    return [
        *([words("change.not_run", why=tests.why_not)] if tests.why_not else []),
        *(words(f"change.{name}", names=_some(names, words)) for name, names in lists.items() if names),
        *(words(key) for key, holds in applies.items() if holds),
    ]


def consequence(packet: Packet, words: Words) -> list[str]:
    content = packet.section(CODE_CHANGE)
    if content is None or packet.mode != "live":
        return []
    found = msgspec.convert(content, Findings)
    if packet.connector == found.destination:
        return [words("change.will_push", commit=found.commit.id[:7], branch=found.commit.base_branch)]
    return [] if packet.connector else [words("change.will_hand_over")]


def show_base(content: Content, words: Words, whole: bool) -> list[Part]:
    base = msgspec.convert(content, BaseNow)
    if not (whole and base.branch):
        return []
    state = base.unknown or base.moved_to[:7] or words("change.unmoved")
    return [Fact(base.branch, state), *_fields(content, words, "also_changed")]


def base_warnings(content: Content, words: Words, today: date) -> list[str]:
    base = msgspec.convert(content, BaseNow)
    if base.unknown:
        return [words("change.base_unknown", branch=base.branch)]
    if base.also_changed:
        return [words("change.moved_over", branch=base.branch, names=_some(base.also_changed, words))]
    return [words("change.moved", branch=base.branch, commit=base.moved_to[:7])] if base.moved_to else []


def _fields(content: Content, words: Words, *names: str) -> list[Part]:
    return show_fields({name: content.get(name) for name in names}, words, choices=["database"])


def _file(file: ChangedFile, words: Words) -> str:
    return words(f"change.file_{file.status}", path=file.path, added=file.added, removed=file.removed)


def _tests(tests: Tests, words: Words) -> list[Part]:
    if tests.verdict == "not_run":
        return []
    before, after = how_it_ended(tests.ending_before, words), how_it_ended(tests.ending_after, words)
    ran = words("change.ran", command=tests.command, before=before, after=after)
    named = _fields(msgspec.to_builtins(tests), words, "new_failures", "old_failures", "fixed")
    return [Fact(words("change.tests"), ran), *named]


def how_it_ended(stored: str, words: Words) -> str:
    """It is stored as the sandbox words it for a model, with the code or the limit last."""
    last = stored.rpartition(" ")[2]
    if stored.startswith("exit code "):
        return words("change.ended_well") if last == "0" else words("change.ended_badly", code=last)
    return words.get(f"change.over_{last}", stored)


def _some(names: Sequence[str], words: Words) -> str:
    listed = words("mark.list").join(clip(name, 80) for name in names[:_MOST_NAMED])
    return listed + (words("brief.and_more", count=len(names) - _MOST_NAMED) if names[_MOST_NAMED:] else "")
