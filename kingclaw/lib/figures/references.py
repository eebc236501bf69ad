"""A role quotes a figure by its address, as in `{=price_stats.last_close}`, and code writes the value."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from kingclaw.errors import BadInput, unknown
from kingclaw.lib.figures.facts import Fact

REFERENCE = re.compile(r"\{= ?(?![A-Z]+[(\d])([^{}\n]{1,200}?) ?\}")  # but not a spreadsheet's {=SUM(…)}
Written = dict[tuple[str, int], Fact]  # by the address of a text, and the place in it where the digits start


class References:
    """A head is `TOOL#N` for a task's own call, `work.STEP` for earlier work, or `cN` for a calculation."""

    def __init__(
        self, by_head: Mapping[str, Mapping[str, Fact]], cells: Mapping[tuple[str, str], str]
    ) -> None:
        """`cells` gives the address of a table's cell by its head and its place, as in `rows[1][4]`."""
        self._by_head, self._cells = by_head, cells

    def resolve(self, reference: str) -> tuple[str, Fact]:
        """With the reference in full. Parts of an address may be left out where that leaves no doubt."""
        head, rest = self._split(reference)
        facts = self._by_head[head]
        wanted = _steps(self._cells.get((head, rest), rest))
        found = [address for address in facts if _leads_to(wanted, _steps(address))]
        shortest = min((len(_steps(address)) for address in found), default=0)
        match [address for address in found if len(_steps(address)) == shortest]:
            case [address]:
                return f"{head}.{address}".rstrip("."), facts[address]
            case []:
                raise BadInput(unknown(f"number in {head} at", rest, [*facts][:40]))
            case several:
                choices = ", ".join(f"{head}.{address}" for address in several[:8])
                raise BadInput(f"{{={reference}}} could be any of: {choices}")

    def fill(self, data: Any, written: Written, skip: Iterable[str] = (), address: str = "") -> Any:
        """`data` with each reference replaced by its value, which is also noted in `written`."""
        if isinstance(data, dict):
            return {
                key: value if key in skip else self.fill(value, written, skip, f"{address}.{key}".lstrip("."))
                for key, value in data.items()
            }
        if isinstance(data, list | tuple):
            return type(data)(
                self.fill(item, written, skip, f"{address}[{n}]") for n, item in enumerate(data)
            )
        if not isinstance(data, str):
            return data
        text, *pieces = REFERENCE.split(data)
        for reference, after in zip(pieces[::2], pieces[1::2], strict=True):
            _, fact = self.resolve(reference)
            shown = fact.shown
            text = text.removesuffix("+").removesuffix("-") if shown.startswith("-") else text
            written[address, len(text) + shown.startswith("-")] = fact
            text += shown + (re.sub("^ ?[%％]", "", after) if shown.endswith("%") else after)
        return text

    def _split(self, reference: str) -> tuple[str, str]:
        parts = re.fullmatch(r"((?:work\.)?[^.\[]+(?:\.\d+(?=\.[a-z]))?)\.?(.*)", reference)
        name, rest = parts.groups() if parts else (reference, "")
        if name not in self._by_head and (first := name.rpartition(".")[0]) not in ("", "work"):
            name, rest = first, reference[len(first) + 1 :]
        heads = [h for h in self._by_head if name in (h, h.partition("#")[0], h.removeprefix("work."))]
        if not heads:
            raise BadInput(unknown("result to refer to", name, self._by_head))
        if len(heads) > 1:
            raise BadInput(f"{{={reference}}} must say which result it means: {', '.join(heads)}")
        return heads[0], rest


def _steps(address: str) -> list[str]:
    return re.findall(r"[^.\[\]]+", address)


def _leads_to(wanted: list[str], steps: list[str]) -> bool:
    remaining = iter(steps)
    return wanted[-1:] == steps[-1:] and all(step in remaining for step in wanted)
