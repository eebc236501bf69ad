"""What in a change calls for a closer look. Each is a sign, found from names and text. No I/O."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from kingclaw.teams.engineering.checks.syntax import check_syntax, schema_change
from kingclaw.teams.engineering.workspace.text import decode
from kingclaw.teams.engineering.workspace.tree import Changes, File, Tree

_CI = re.compile(
    r"^\.(?:github|gitea|forgejo)/(?:workflows|actions|scripts)/"
    r"|^\.?ci/|^\.(?:gitlab|circleci|buildkite|woodpecker|semaphore|teamcity|tekton|husky)/"
    r"|(?:^|/)(?:Jenkinsfile[^/]*|vercel\.json|netlify\.toml|action\.ya?ml)$"
    r"|(?:^|/|\.)(?:gitlab-ci|travis|drone|woodpecker|cirrus|appveyor|readthedocs|azure-pipelines"
    r"|bitbucket-pipelines|cloudbuild|buildspec|codemagic|pre-commit-config)[^/]*\.ya?ml$",
    re.I,
)
_TEST = re.compile(
    r"(?:^|/)(?:tests?|testing|specs?|__tests__|__snapshots__|testdata)/"
    r"|(?:^|/)(?:test_[^/]*|tests?\.\w+)$|[._](?:test|spec)\.\w+$|[a-z]Tests?\.\w+$"
)
_TEST_SETTINGS = re.compile(
    r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.ini|noxfile\.py|phpunit\.xml|\.rspec|\.mocharc"
    r"|(?:jest|vitest|karma|playwright)\.conf|run[-_]?tests?\b)[^/]*$"
)
_SHARED_SETTINGS = re.compile(r"(?:^|/)(?:pyproject\.toml|setup\.cfg|package\.json|Makefile)$")
_ABOUT_TESTS = re.compile(r"test|jest|addopts|norecursedirs|python_files|--ignore|--deselect")
_SKIPS = re.compile(
    r"\b(?:mark|pytest|unittest|it|test|describe)\.(?:skip|xfail|importorskip|expectedFailure|only|todo)"
    r"|\bskipTest\b|@skip|\bx(?:it|describe)\(|\bt\.Skip|#\[ignore|@Disabled|@Ignore"
)
_IDLE = re.compile(r"$|#(?!\[)|//|(?:import|from|use) ")


class Texts(NamedTuple):
    """A file before and after. It is empty where there is none."""

    old: str
    new: str

    @property
    def removed(self) -> Counter[str]:
        return _lines(self.old) - _lines(self.new)

    @property
    def added(self) -> Counter[str]:
        return _lines(self.new) - _lines(self.old)


def texts_of(before: Tree, changes: Changes) -> dict[str, Texts]:
    return {path: Texts(_text(before.get(path)), _text(file)) for path, file in changes.items()}


def ci_files(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(_CI.search, paths))


def binary_files(before: Tree, changes: Changes) -> tuple[str, ...]:
    """The diff shows none of their lines. One NUL does that, even to a script that still runs."""
    return tuple(
        path
        for path, file in changes.items()
        if file and any(b"\0" in each.content[:8000] for each in (file, before.get(path, file)))
    )


def schema_signs(texts: dict[str, Texts]) -> tuple[str, ...]:
    return tuple(sign for path, (old, new) in texts.items() if (sign := schema_change(path, old, new)))


def weakened_tests(texts: dict[str, Texts]) -> tuple[str, ...]:
    """Test files that go, lose a line or gain a skip. A line that moves to another of them is not lost."""
    tests = {path: each for path, each in texts.items() if _TEST.search(path)}
    gained = sum((each.added for each in tests.values()), Counter[str]())
    lost = sum((each.removed for each in tests.values()), Counter[str]())
    return tuple(
        path
        for path, each in tests.items()
        if (each.old and not each.new)
        or any(not _IDLE.match(line) for line in each.removed - gained)
        or any(map(_SKIPS.search, each.added - lost))
    )


def test_settings(texts: dict[str, Texts], command: str) -> tuple[str, ...]:
    """Files that decide which tests run, and any script that the test command names."""
    named = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", command)}
    return tuple(
        path
        for path, each in texts.items()
        if _TEST_SETTINGS.search(path)
        or (path in named and not (_TEST.search(path) and path.endswith(".py")))
        or (_SHARED_SETTINGS.search(path) and any(map(_ABOUT_TESTS.search, each.added + each.removed)))
    )


def unparsed(texts: dict[str, Texts]) -> tuple[str, ...]:
    """One that did not parse before is in a dialect that we do not know."""
    return tuple(
        f"{path}: {why}"
        for path, (old, new) in texts.items()
        if new and (why := _why_unparsed(path, new)) and not (old and _why_unparsed(path, old))
    )


def _why_unparsed(path: str, text: str) -> str:
    check = check_syntax(path, text)
    return check.detail if check and check.status == "failed" else ""


def _text(file: File | None) -> str:
    if file is None:
        return ""
    return decoded.text if (decoded := decode(file)) else file.id


def _lines(text: str) -> Counter[str]:
    return Counter(line.strip() for line in text.splitlines())
