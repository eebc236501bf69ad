"""A file as a model reads and changes it: with plain line ends, whatever it has. No I/O."""

import difflib
import re
from contextlib import suppress
from typing import NamedTuple

from kingclaw.sdk import SANDBOX_FOLDER, BadInput, clip
from kingclaw.teams.engineering.workspace.tree import LINK, SUBMODULE, File, Tree, folders_of


class Decoded(NamedTuple):
    text: str
    encoding: str = "utf-8"

    @property
    def lines(self) -> list[str]:
        """As git and compilers count them, which `splitlines` does not."""
        return self.text.replace("\r\n", "\n").removesuffix("\n").split("\n") if self.text else []

    def encode(self, text: str) -> bytes:
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise BadInput(f"the file is in {self.encoding}, which has no {text[error.start]!r}") from None

    def rewritten(self, text: str) -> bytes:
        return self.encode(_with_ends_of(self.text, text))

    def replaced(self, old: str, new: str, every: bool) -> tuple[bytes, list[int]]:
        """Also the line of each place. Every other byte stays as it is."""
        if not old or old == new:
            raise BadInput("`old` must be text that is in the file, and `new` must differ from it")
        pattern = re.compile(r"\r?\n".join(map(re.escape, re.split(r"\r?\n", old))))
        places, line, at = [], 1, 0
        for match in pattern.finditer(self.text):
            line, at = line + self.text.count("\n", at, match.start()), match.start()
            places.append(line)
        if not places:
            raise BadInput(f"`old` is not in the file. {self._nearest(old)}")
        if len(places) > 1 and not every:
            raise BadInput(
                f"`old` is in {len(places)} places, at lines {', '.join(map(str, places[:10]))}. "
                "Add a neighbouring line to it, or set `every`."
            )
        plain = _with_ends_of(self.text, new)
        text = pattern.sub(
            lambda match: _with_ends_of(match[0], new) if "\n" in match[0] else plain, self.text
        )
        return self.encode(text), places

    def _nearest(self, old: str) -> str:
        wanted, stripped = old.strip("\r\n").split("\n"), [line.strip()[:200] for line in self.lines]
        offset, anchor = max(enumerate(line.strip()[:200] for line in wanted), key=lambda each: len(each[1]))
        near = [line for line in stripped if anchor in line] or difflib.get_close_matches(
            anchor, stripped[:5000], 1
        )
        if not anchor or not near:
            return "Read it again."
        start = max(stripped.index(near[0]) - offset, 0)
        there = "\n".join(self.lines[start : start + len(wanted)])[:1500]
        return f"It must match exactly, with its indentation. The nearest, from line {start + 1}:\n{there}"


def _with_ends_of(sample: str, text: str) -> str:
    plain = text.replace("\r\n", "\n")
    return plain.replace("\n", "\r\n") if 2 * sample.count("\r\n") > sample.count("\n") else plain


def decode(file: File) -> Decoded | None:
    """None for what is not text. Encoded again, it is the same bytes."""
    content = file.content
    if not file.is_regular:
        return None
    if content.startswith(b"\xff\xfe"):
        encodings = ["utf-16"]
    elif b"\0" in content:
        return None
    else:
        encodings = ["utf-8", "cp950", "latin-1"]
    for encoding in ["utf-8-sig", *encodings] if content.startswith(b"\xef\xbb\xbf") else encodings:
        with suppress(UnicodeError):
            if (text := content.decode(encoding)).encode(encoding) == content:
                return Decoded(text, encoding)
    return None


def relative(path: str) -> str:
    """As the tree has it, and empty for the top. It may be copied from a traceback."""
    inside = f"{path}/".removeprefix(f"{SANDBOX_FOLDER}/")
    parts = inside.split("/")
    if ".." in parts or (inside.startswith("/") and any(parts)):
        raise BadInput("a path must be relative to the top of the repository, and without `..`")
    return "/".join(part for part in parts if part not in ("", "."))


def find(tree: Tree, path: str) -> File:
    if file := tree.get(path):
        return file
    if any(each.startswith(f"{path}/") for each in tree) or not path:
        raise BadInput(f"{path or '.'} is a folder: list it")
    for folder in filter(tree.get, folders_of(path)):
        raise BadInput(f"{folder} is {kind_of(tree[folder])}")
    name = path.rpartition("/")[2].lower()
    near = [each for each in tree if each.rpartition("/")[2].lower() == name][:3]
    near = near or difflib.get_close_matches(path[:200], [*tree][:5000], 3, 0.75)
    raise BadInput(
        f"there is no file {clip(path, 200)}" + (f"; did you mean {' or '.join(near)}?" if near else "")
    )


def text_of(tree: Tree, path: str) -> Decoded:
    file = find(tree, path)
    if (decoded := decode(file)) is None:
        raise BadInput(f"{path} is {kind_of(file)}")
    return decoded


def kind_of(file: File) -> str:
    if file.mode == LINK:
        return f"a link to {clip(file.content.decode(errors='replace'), 200)}, which is not followed"
    if file.mode == SUBMODULE:
        return "a submodule, whose files are not fetched"
    return "a file" if decode(file) else f"a binary file of {len(file.content):,} bytes"
