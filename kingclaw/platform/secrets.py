"""Recognises keys, tokens and passwords in text, plain data and files, and blanks them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from kingclaw.platform.file_text import Rewriter
from kingclaw.platform.secret_labels import LABELS, is_secret_variable, labelled
from kingclaw.platform.text import Span, replace_spans

REMOVED = "[secret removed]"
SHORTEST = 8  # a shorter value would also match ordinary words

# How each begins, in a fixed width, and the rest. With a group, only that is the secret.
_KEYS = [
    # A block that was cut short ends with its last line of base64.
    (
        "-----BEGIN ",
        r"[A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,6}-----"
        r"(?:(?:[^-]|-(?!----)){0,12000}+-----END [A-Z ]{0,50}-----|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,}+)+)",
    ),
    # OpenAI, Anthropic and their likes. Not the address of a story about SK Hynix.
    (
        "sk-",
        r"(?:(?:proj|svcacct|admin|ant|or-v1)-|(?![a-z]{2,}-)(?=[\w-]{0,40}?[A-Za-z0-9]{16})"
        r"|(?!hynix|telecom)(?=[a-z]{2,8}-(?!\d{14})[A-Za-z0-9]{16})|(?=[a-z-]{3,20}(?:[a-z\d]*+[A-Z]++){4}))"
        r"[\w-]{16,}",
    ),
    ("AIza", r"[\w-]{30,}"),  # Google
    (r"ya29\.", r"[\w.-]{30,}"),
    (r"AQ\.Ab", r"[\w-]{30,}"),
    ("1//0", r"[\w-]{40,}"),
    ("GOCSPX-", r"[\w-]{20,}"),
    ("[MNO]", r"[\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}"),  # a Discord bot
    ("api/", r"(?:v\d+/)?webhooks/(\d{15,}/[\w-]{16,})"),
    ("gh[pousr]_", "[A-Za-z0-9]{20,}"),
    ("github_pat_", r"\w{20,}"),
    ("glpat-", r"[\w-]{20,}"),
    ("AKIA", r"[A-Z0-9]{16}\b"),  # AWS
    ("ASIA", r"(?=[A-Z]*[2-7])[A-Z2-7]{16}\b"),
    ("EAA", "(?<![+/]EAA)[A-Za-z0-9]{80,}+(?![+/=])"),  # Meta. Not a stretch of base64
    ("shp(?:at|ca|pa|ss)_", "[A-Za-z0-9]{32,}"),  # Shopify
    ("pplx-", "[A-Za-z0-9]{30,}"),
    ("nvapi-", r"[\w-]{30,}"),
    ("x(?:ox[abeprs]|app)-", r"[\w-]{16,}"),  # Slack
    (r"hooks\.slack\.com/", r"(?:services|workflows|triggers)/([\w/]{20,})"),
    ("eyJ", r"[\w-]{8,500}+\.[\w-]{6,8000}+\.[\w-]{10,}"),  # a JWT
    ("sk_(?:live|test)_", "[A-Za-z0-9]{16,}"),  # Stripe
    ("whsec_", "[A-Za-z0-9+/=]{20,}"),
    ("hf_", "[A-Za-z0-9]{30,}"),
    ("gsk_", "[A-Za-z0-9]{30,}"),
    ("xai-", "[A-Za-z0-9]{30,}"),
    ("tvly-", r"[\w-]{16,}"),
    ("[Bb]earer ", r" *(?!(?:[a-z]+\d?-)+[a-z]+\d?(?![\w-]))((?=[\w.~+/-]{0,200}\d)[\w.~+/-]{16,}=*)"),
    ("Authorization:", " *Basic +([A-Za-z0-9+/]{8,}=*)"),
]
# A key follows no letter or digit, unless that ends an escape. Asking so only after its beginning
# lets the engine skip to that literal.
_AT_WORD = r"{0}(?:(?<![A-Za-z0-9]{0})|(?<=\\[nrt]{0})|(?<=%[0-9A-F][0-9A-F]{0}))"
_FORMATS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        *(_AT_WORD.format(start) + rest for start, rest in _KEYS),
        r"kcsign[0-9a-f]{16,}",  # a link to the console, or its cookie
        r":(?<=\d{8}:)(AA[\w-]{33})",  # Telegram
        r"://([^\s/:@\"'<>\\?#,]{0,200}+:(?![$<{*])[!$-&(-.0-;=@-Z^-z|~]{1,200})@(?=[\w\[])",
    )
]

_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
# Such as `postgres`, or the path of a file that holds the key.
_ORDINARY = re.compile(r"[a-z]{0,15}\Z|\d{0,11}\Z|/(?:[a-z]+|Users|Volumes)/")


def configured(environ: Mapping[str, str], urls: Iterable[str] = ()) -> set[str]:
    """The values of the variables that are named like secrets, and the passwords in addresses."""
    found = {value.strip() for name, value in environ.items() if is_secret_variable(name)}
    found |= passwords_in([*environ.values(), *urls])
    return {value for value in found if not _ORDINARY.match(value)}


def passwords_in(urls: Iterable[str]) -> set[str]:
    """Each as it is written, and unescaped."""
    written = {password for url in urls for password in _URL_PASSWORD.findall(url)}
    return written | {*map(unquote, written)}


class Secrets:
    """Blanks the common formats, and the `known` values. Blanking again changes nothing more."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known = [re.compile(re.escape(value)) for value in set(known) if len(value) >= SHORTEST]
        self.on_found: Callable[[], None] = lambda: None  # for whoever can tell the sender

    def blank(self, text: str) -> str:
        if spans := self._find(text):
            self.on_found()
        return replace_spans(text, spans, REMOVED)

    def blank_data(self, value: Any) -> Any:
        """Anywhere in plain data. A key such as `password` counts as its value's label."""
        if isinstance(value, str):
            return self.blank(value)
        if isinstance(value, dict):
            return {self.blank_data(name): self._entry(name, item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [*map(self.blank_data, value)]
        return value

    def blank_file(self, content: bytes) -> bytes:
        """The same bytes if it holds none."""
        blanked = Rewriter(self._find, REMOVED, in_binary=True, in_markup=True).rewrite(content).content
        if blanked != content:
            self.on_found()
        return blanked

    def _entry(self, name: object, item: object) -> object:
        if isinstance(name, str) and isinstance(item, str) and name.lower().endswith(LABELS):
            label = f'{name}="'
            if (blanked := self.blank(f'{label}{item}"')).startswith(label):
                return blanked.removeprefix(label).removesuffix('"')
        return self.blank_data(item)

    def _find(self, text: str) -> list[Span]:
        if len(text) < SHORTEST:
            return []
        known = (match.span() for value in self._known for match in value.finditer(text))
        return [*known, *_by_format(text), *labelled(text)]


def _by_format(text: str) -> Iterator[Span]:
    return (match.span(pattern.groups) for pattern in _FORMATS for match in pattern.finditer(text))
