"""Text from models, files and the web as HTML. It can load nothing, run nothing, and hide no address."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

from kingclaw.platform.text import printable

_ADDRESS = re.compile(r"(https?://(?:[\w\-.~:/?#@!$&+,;=%]|\([\w\-.~%]*\))+(?<![.,:;!?]))", re.A)
_LINK = Markup('<a href="{}" target="_blank" rel="noopener noreferrer">')
_BOLD = re.compile(r"\*\*(?=\S)([^*`\[\]\\\n]{1,200})(?<=\S)\*\*")
_LONGEST_REMEMBERED = 10_000  # characters
_Open = dict[str, list[str]]  # the addresses of the links that have begun


def host_of(address: str) -> str:
    """Of an http(s) address, and empty for any other."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return ""
    is_plain = parts.scheme in ("http", "https") and not re.search(r"[@\\%]", parts.netloc)
    return (parts.hostname or "") if is_plain else ""


def linked(text: str) -> Markup:
    """Exactly as written, with its addresses as links."""
    pieces = _ADDRESS.split(printable(text))
    return Markup().join(
        _LINK.format(piece) + piece + Markup("</a>") if index % 2 and host_of(piece) else piece
        for index, piece in enumerate(pieces)
    )


def markdown(text: str) -> Markup:
    return _remembered(text) if len(text) <= _LONGEST_REMEMBERED else _rendered(text)


def _rendered(text: str) -> Markup:
    return Markup(_MARKDOWN.render(printable(text), {"links": []}))


# An open page is drawn again whenever the log moves, mostly with the same texts.
_remembered = lru_cache(maxsize=128)(_rendered)


def _bold(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space after `**重點：**`, and Chinese has none."""
    if not (match := _BOLD.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("strong_open", "strong", 1)
        state.push("text", "", 0).content = match[1]
        state.push("strong_close", "strong", -1)
    state.pos = match.end()
    return True


def _link_open(_: Any, tokens: Sequence[Token], at: int, __: Any, env: _Open) -> str:
    """A link's words may hold `<an:address>`, which stays text."""
    env["links"].append(address := str(tokens[at].attrs["href"]))
    return str(_LINK.format(address)) if len(env["links"]) == 1 and host_of(address) else ""


def _link_close(_: Any, tokens: Sequence[Token], at: int, __: Any, env: _Open) -> str:
    address = env["links"].pop()
    if env["links"] or not (host := host_of(address)):
        return ""
    shows_address = tokens[at - 1].content == address and tokens[at - 2].type == "link_open"
    return "</a>" if shows_address else f'</a> <span class="muted">({escape(host)})</span>'


def _text(_: Any, tokens: Sequence[Token], at: int, __: Any, env: _Open) -> str:
    text = printable(tokens[at].content)  # again, now that `&#x202E;` has been read
    return str(escape(text) if env["links"] else linked(text))


def _cell(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    """The content policy allows no `style`."""
    cell = tokens[at]
    return f'<{cell.tag} class="number">' if "right" in str(cell.attrs.get("style")) else f"<{cell.tag}>"


def _fixed(html: str) -> Any:
    return lambda *_: html


def _code(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    return f'<pre tabindex="0"><code>{escape(tokens[at].content)}</code></pre>'


def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True}).disable(["image", "reference"])
    parser.inline.ruler.before("emphasis", "bold", _bold)
    rules = {
        "link_open": _link_open,
        "link_close": _link_close,
        "text": _text,
        "th_open": _cell,
        "td_open": _cell,
        "fence": _code,
        "code_block": _code,
        # A model's headings are no part of the page's outline.
        "heading_open": _fixed('<p class="heading">'),
        "heading_close": _fixed("</p>"),
        "table_open": _fixed('<div class="scroll" tabindex="0"><table>'),
        "table_close": _fixed("</table></div>"),
    }
    for name, rule in rules.items():
        parser.add_render_rule(name, rule)
    return parser


_MARKDOWN = _parser()
