"""Whether a text names a publisher, in either language."""

import re

# A feed is configured under one name, and a report uses the one that its reader knows.
_SAME = (
    ("Anue", "Anue World", "cnyes", "news.cnyes.com", "Anue鉅亨", "鉅亨網", "鉅亨"),
    ("CNA", "Central News Agency", "中央社 CNA", "中央通訊社", "中央社"),
    ("Economic Daily News", "Economic Daily", "經濟日報"),
    ("Commercial Times", "工商時報"),
    ("Yahoo Taiwan", "Yahoo奇摩股市", "Yahoo奇摩", "Yahoo股市", "奇摩股市"),
    ("BlockTempo", "動區動趨", "動區"),
    ("TechNews", "TechNews 科技新報", "科技新報"),
    ("Reuters", "路透社", "路透"),
    ("Bloomberg", "彭博"),
)


def names_publisher(text: str, publisher: str) -> bool:
    names = next((same for same in _SAME if _key(publisher) in map(_key, same)), (publisher,))
    return any(re.search(_pattern(name), text, re.I) for name in names if name.strip())


def _key(name: str) -> str:
    return "".join(name.casefold().split())


def _pattern(name: str) -> str:
    """Spaced in any way, and not inside an English word: Manuel does not name Anue."""
    letters = " ?".join(map(re.escape, _key(name)))
    before, after = (end.isascii() and end.isalpha() for end in (name[0], name[-1]))
    return ("(?<![a-z])" if before else "") + letters + ("(?![a-z])" if after else "")
