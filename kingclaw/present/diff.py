"""A State Diff in words."""

from collections import Counter

from kingclaw.company.company import Company
from kingclaw.lib.parts import Bullets, Fact, Part
from kingclaw.platform.text import clip
from kingclaw.present.costs import budget_name, usage
from kingclaw.present.problems import begun
from proto.diff import Item, StateDiff

# What needs him comes first. Released: `strategies` has all work with a `headline`.
_SECTIONS = ("approvals", "errors", "decisions", "strategies", "schedule")


def diff_parts(diff: StateDiff, company: Company) -> list[Part]:
    words = company.words

    def line(item: Item) -> str:
        title = budget_name(item.title, company) if item.what.startswith("budget_") else item.title
        subject = " · ".join(filter(None, [item.role and company.title_of(item.role), clip(title, 200)]))
        if item.rehearsal:
            subject = words("mark.aside", text=subject, aside=words("terminal.rehearsal"))
        text = words("mark.colon").join(filter(None, [word(item.what), subject]))
        detail = words.get(f"diff.{item.what}_detail", "{detail}").format(detail=clip(item.detail, 200))
        return words("mark.aside", text=text, aside=detail) if item.detail else text

    def word(what: str) -> str:
        return words.get(f"diff.{what}", words.get(f"status.{what}", words.get(f"choice.{what}", what)))

    def tally(items: list[Item]) -> str:
        counts = Counter(item.what for item in items)
        return words("mark.comma").join(f"{word(what)} {count}" for what, count in counts.items()) or "0"

    def listed(name: str) -> list[Part]:
        items = getattr(diff, name)
        return [Bullets(words.get(f"diff.{name}", name), [*map(line, items)])] if items else []

    problems = [begun(problem, words) for problem in diff.problems]
    span = " – ".join(
        f"{moment.astimezone(company.zone):%Y-%m-%d %H:%M}" for moment in (diff.since, diff.until)
    )
    return [
        Fact(words("diff.span"), span),
        Fact(words("diff.flows"), tally(diff.flows)),
        Fact(words("diff.memory"), words("diff.memory_count", entries=tally(diff.memory), notes=diff.notes)),
        Fact(words("diff.cost"), usage(diff.cost, company)),
        *([Bullets(words("diff.problems"), problems)] if problems else []),
        *(part for name in (*_SECTIONS, "memory", "flows") for part in listed(name)),
    ]
