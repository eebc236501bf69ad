"""The names and descriptions of a role's skills, within a number of tokens."""

from collections.abc import Sequence
from itertools import accumulate

from kingclaw.company.skills.skill import Skill
from services.agents.quoting import defuse

USUAL = 20  # so many skills share TOKENS, and each further one adds as much as one of those
TOKENS = 1200  # with the heading and the tools' schemas, under 1,500

_HEADING = (
    "# Skills\n\nIf one fits your task, first read it with `read_skill`. "
    "A skill gives you no tool or permission, and the rules above come first.\n"
)
_ONLY_IF_ASKED = "(only if asked for by name) "
_ENDING = 2  # tokens of the mark of a cut, and the end of its line


def listing(skills: Sequence[Skill]) -> str:
    """Only the longest descriptions are cut, and no further than they must be."""
    openings = [f"- {skill.name}: {_ONLY_IF_ASKED * skill.only_if_asked}" for skill in skills]
    texts = [defuse(" ".join(skill.description.split())) for skill in skills]
    room = TOKENS * max(len(skills) / USUAL, 1) - sum(_tokens(opening) + _ENDING for opening in openings)
    share = _share([*map(_tokens, texts)], room)
    return "\n".join([_HEADING, *(a + _cut(text, share) for a, text in zip(openings, texts, strict=True))])


def _share(sizes: list[float], room: float) -> float:
    """The most that one may take, if the smaller ones take all that they need."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := room / (len(sizes) - done)):
            return share
        room -= size
    return float("inf")


def _cut(text: str, tokens: float) -> str:
    fitting = sum(total <= tokens for total in accumulate(map(_weight, text)))
    return text if fitting == len(text) else f"{text[:fitting].rstrip()}…"


def _tokens(text: str) -> float:
    return sum(map(_weight, text))


def _weight(character: str) -> float:
    """On the high side, unlike `tokens_in`. Outside ASCII it is a bound: no token is less than a byte."""
    if not character.isascii():
        return len(character.encode(errors="replace"))
    return 0.35 if character.islower() or character == " " else 0.6 if character.isupper() else 0.8
