"""Whether each file parses, and whether any of them changes a database's schema."""

import json
import logging
import re
import tomllib
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import PurePosixPath

from kingclaw.sdk import clip
from kingclaw.teams.engineering.checks import Check

_GAP = r"(?:\s|/\*[^*]{0,200}\*/|\\n)+"
_OBJECTS = "table|index|view|schema|database|type|sequence|trigger|function|procedure|extension|policy"
_SCHEMA_CHANGE = re.compile(
    rf"\b(?:create|alter|drop|rename){_GAP}"
    rf"(?:(?:or|replace|unique|materialized|virtual|unlogged|foreign){_GAP}){{0,3}}(?:{_OBJECTS})\b"
    # Alembic, Django, Rails, Knex, Sequelize and Laravel.
    r"|\b(?:create|drop|alter|rename|add|remove|change)_?(?:table|column)\s*[(:]"
    r"|\bmigrations\.Migration\b|\bSchema::(?:create|table|drop)",
    re.I,
)
_SCHEMA_PATH = re.compile(
    r"(?:^|/)(?:migrations?|migrate|alembic)/|\.prisma$|(?:^|/)schema\.(?:rb|sql)$", re.I
)
# A blank line after a comma is only a gap between columns.
_END_OF_STATEMENT = re.compile(r";|\"\"\"|'''|(?<![,(\s])[ \t\r]*\n[ \t\r]*\n")
# A column or table of a model in SQLAlchemy, Django or TypeORM.
_MODEL_LINE = re.compile(
    r"(?:\b(?:Column|mapped_column|models\.(?:\w*Field|ForeignKey))\(|\b__tablename__\b).*"
)


class _Unsure(Exception):
    """The parser does not know this part of the language."""


def schema_signs(files: Mapping[str, str]) -> list[str]:
    signs = []
    for path, content in files.items():
        if path.lower().endswith(".md"):
            continue
        if found := _SCHEMA_CHANGE.search(content):
            signs.append(f"{path}: {clip(found[0], 60)}")
        elif _SCHEMA_PATH.search(path):
            signs.append(path)
    return signs


def schema_change(path: str, old: str, new: str) -> str | None:
    """A sign in what an edit adds, removes or touches. A statement that it leaves alone is none."""
    if path.lower().endswith((".md", ".rst")):
        return None
    was, now = _statements(old), _statements(new)
    if differing := [*(now - was), *(was - now)]:
        return f"{path}: {clip(differing[0], 60)}"
    return path if _SCHEMA_PATH.search(path) else None


def _statements(text: str) -> Counter[str]:
    found = Counter(_MODEL_LINE.findall(text))
    starts = [match.start() for match in _SCHEMA_CHANGE.finditer(text)]
    for start, following in pairwise([*starts, len(text)]):
        statement = _END_OF_STATEMENT.split(text[start:following], maxsplit=1)[0]
        found[" ".join(statement.split())] += 1
    return found


def check_syntax(path: str, content: str) -> Check | None:
    """None for prose."""
    suffix = PurePosixPath(path).suffix.lower()
    if suffix in (".md", ".txt"):
        return None
    if suffix not in _PARSERS:
        return Check("syntax", path, "not_run", "no parser for this kind of file")
    try:
        _PARSERS[suffix](content)
    except _Unsure as error:
        return Check("syntax", path, "not_run", clip(str(error), 200))
    except Exception as error:  # each parser has its own, and deep nesting raises others
        return Check("syntax", path, "failed", clip(str(error) or type(error).__name__, 300))
    return Check("syntax", path, "passed")


def _python(source: str) -> None:
    with warnings.catch_warnings(action="ignore"):
        compile(source, "file", "exec", dont_inherit=True)


def _yaml(source: str) -> None:
    import yaml

    list(yaml.compose_all(source, yaml.SafeLoader))


def _sql(source: str) -> None:
    import sqlglot
    from sqlglot.errors import SqlglotError

    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    problems: list[Exception] = []
    for dialect in ("postgres", "mysql", "sqlite"):
        try:
            statements = sqlglot.parse(source, dialect)
        except SqlglotError as error:
            problems.append(ValueError(str(error).partition("\n")[0]))
            continue
        if not (unread := [each for each in statements if each and each.key == "command"]):
            return
        problems.insert(0, _Unsure(f"the parser does not know {unread[0].sql()}"))
    raise problems[0]


_PARSERS: dict[str, Callable[[str], object]] = {
    ".py": _python,
    ".json": json.loads,
    ".toml": tomllib.loads,
    ".yaml": _yaml,
    ".yml": _yaml,
    ".sql": _sql,
}
