"""Lists, searches and reads a tree, in few tokens. Each answer says what it left out. No I/O."""

import math
import re
import time
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from kingclaw.sdk import BadInput, clip
from kingclaw.teams.engineering.workspace.text import decode, find, text_of
from kingclaw.teams.engineering.workspace.tree import LINK, SUBMODULE, Tree

MOST_NAMES, MOST_MATCHES, PAGE_LINES, PAGE_CHARACTERS = 200, 50, 200, 16_000
SEARCH_SECONDS = 10.0
_MARKS = {LINK: " (link)", SUBMODULE: " (submodule)"}


def is_under(path: str, wanted: str) -> bool:
    """`wanted` is a file, a folder or a glob, in which `*` crosses folders."""
    if not wanted or f"{path}/".startswith(f"{wanted}/"):
        return True
    return fnmatchcase(path, wanted.replace("**/", "*")) or fnmatchcase(path.rpartition("/")[2], wanted)


def _under(tree: Tree, wanted: str) -> list[str]:
    if not (paths := sorted(path for path in tree if is_under(path, wanted))) and wanted:
        if not {*"*?["}.isdisjoint(wanted):
            raise BadInput(f"no file matches {clip(wanted, 200)}")
        find(tree, wanted)
    return paths


def list_folder(tree: Tree, wanted: str, most: int = MOST_NAMES) -> str:
    """As deep as fits. A folder that is not opened has its number of files."""
    paths, top = _under(tree, wanted), wanted.count("/") + 1 if wanted else 0
    names: Counter[str] = Counter()
    for depth in range(top + 1, top + 12):
        deeper = Counter(_cut(path, depth) for path in paths)
        if names and len(deeper) > most:
            break
        names = deeper
    lines = [
        f"{name} ({n} files)" if name[-1] == "/" else name + _MARKS.get(tree[name].mode, "")
        for name, n in names.items()
    ]
    more = [f"… and {len(lines) - most} more: narrow it with a glob"] if len(lines) > most else []
    return "\n".join([*lines[:most], *more])


def _cut(path: str, depth: int) -> str:
    parts = path.split("/")
    return path if len(parts) <= depth else "/".join([*parts[:depth], ""])


def search(tree: Tree, pattern: str, wanted: str) -> dict[str, Any]:
    lines, counts = [], Counter[str]()
    for path, number, line in _matches(tree, pattern, _under(tree, wanted)):
        counts[path] += 1
        if counts.total() <= MOST_MATCHES:
            lines += [*([path] if counts[path] == 1 else []), f"{number}: {line}"]
    found = {"matches": counts.total(), "text": "\n".join(lines)}
    if counts.total() > MOST_MATCHES:
        most = ", ".join(f"{path} ({count})" for path, count in counts.most_common(10))
        found["more"] = f"Only the first {MOST_MATCHES} are shown. Narrow it. Most are in: {most}"
    return found


def _matches(tree: Tree, pattern: str, paths: list[str]) -> Iterator[tuple[str, int, str]]:
    import regex  # type: ignore[import-untyped]  # unlike `re`, it can be given a time limit

    # It unrolls counted repeats as it compiles, which no time limit covers.
    if not 0 < len(pattern) <= 500 or _repeats(pattern) > 100_000:
        raise BadInput("the pattern must have 1 to 500 characters, and no very large counts in {}")
    try:
        compiled = regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError):  # such as `parse(`, which can only be meant as it stands
        compiled = regex.compile(regex.escape(pattern))
    deadline = time.monotonic() + SEARCH_SECONDS
    try:
        for path in paths:
            text = "\n".join(decoded.lines) if (decoded := decode(tree[path])) else ""
            at, number = 0, 1
            while at < len(text):
                left = max(deadline - time.monotonic(), 0)
                if not (match := compiled.search(text, at, timeout=left, concurrent=True)):
                    break
                start, end = text.rfind("\n", 0, match.start()) + 1, text.find("\n", match.start())
                number, end = number + text.count("\n", at, start), len(text) if end < 0 else end
                yield path, number, text[max(start, match.start() - 100) : end].strip()[:200]
                at, number = end + 1, number + 1
    except TimeoutError:
        raise BadInput(
            f"the search took over {SEARCH_SECONDS:g} s: simplify the pattern, or name a path"
        ) from None


def _repeats(pattern: str) -> int:
    return math.prod(max(int(count), 1) for count in re.findall(r"\{(\d+)", pattern))


def read(tree: Tree, path: str, start: int, end: int | None) -> dict[str, Any]:
    lines, start = text_of(tree, path).lines, max(start, 1)
    if start > max(len(lines), 1) or (end is not None and end < start):
        raise BadInput(f"{path} has {len(lines)} lines, and `end` cannot come before `start`")
    page, room = list[str](), PAGE_CHARACTERS
    for line in lines[start - 1 : end or start - 1 + PAGE_LINES]:
        shown = line if len(line) <= 2000 else f"{line[:2000]}[… {len(line) - 2000} more characters]"
        if (room := room - len(shown) - 1) < 0:
            break
        page.append(shown)
    span = f"{start}-{start + len(page) - 1} of {len(lines)}" if lines else "none"
    return {"lines": span, "text": "\n".join(page)}
