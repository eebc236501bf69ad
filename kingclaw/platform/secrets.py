"""Recognises keys, tokens and passwords in text, plain data and files, and blanks them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from kingclaw.platform.file_text import rewrite_text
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
    ("sk-", r"(?:(?:proj|svcacct|admin|ant|or)-|(?=[\w-]{0,40}?[A-Za-z0-9]{16}))[\w-]{16,}"),
    ("AIza", r"[\w-]{30,}"),  # Google
    (r"ya29\.", r"[\w.-]{30,}"),
    ("GOCSPX-", r"[\w-]{20,}"),
    ("[MNO]", r"[\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}"),  # a Discord bot
    ("api/", r"(?:v\d+/)?webhooks/(\d{15,}/[\w-]{16,})"),
    ("gh[pousr]_", "[A-Za-z0-9]{20,}"),
    ("github_pat_", r"\w{20,}"),
    ("glpat-", r"[\w-]{20,}"),
    ("A[KS]IA", r"[A-Z0-9]{16}\b"),  # AWS
    ("x(?:ox[abeprs]|app)-", r"[\w-]{16,}"),  # Slack
    (r"hooks\.slack\.com/", r"(?:services|workflows|triggers)/([\w/]{20,})"),
    ("eyJ", r"[\w-]{8,500}+\.[\w-]{6,8000}+\.[\w-]{10,}"),  # a JWT
    ("sk_(?:live|test)_", "[A-Za-z0-9]{16,}"),  # Stripe
    ("whsec_", "[A-Za-z0-9+/=]{20,}"),
    ("hf_", "[A-Za-z0-9]{30,}"),
    ("gsk_", "[A-Za-z0-9]{30,}"),
    ("xai-", "[A-Za-z0-9]{30,}"),
    ("tvly-", r"[\w-]{16,}"),
    ("Bearer ", r" *((?=[\w.~+/-]{0,200}\d)[\w.~+/-]{16,}=*)"),
    ("Authorization:", " *Basic +([A-Za-z0-9+/]{8,}=*)"),
]
# A key follows no letter or digit, unless that ends an escape. Asking so only after its beginning
# lets the engine skip to that literal.
_AT_WORD = r"{0}(?:(?<![A-Za-z0-9]{0})|(?<=\\[nrt]{0})|(?<=%[0-9A-F][0-9A-F]{0}))"
_FORMATS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        *(_AT_WORD.format(start) + rest for start, rest in _KEYS),
        r":(?<=\d{8}:)(AA[\w-]{33})",  # Telegram
        r"://([^\s/:@\"'<>\\?#,]{0,200}+:(?![$<{*])[!$-&(-.0-;=@-Z^-z|~]{1,200})@(?=[\w\[])",
    )
]

_PASSWORDS = ("password", "passwd", "passphrase", "pwd", "密碼", "密码")
_LABELS = (*_PASSWORDS, "key", "token", "secret", "金鑰", "密鑰", "權杖")
# `key` alone is any dictionary's, and a token for the next page is only a position.
_SECRET_KEY = re.compile(
    r"(?i:(?:api|access|secret|private|auth|hash|license)[ _-]?key|[?&]key)\Z|[A-Z]_KEY\Z"
)
_POSITION = re.compile(r"(?i)(?:page|next|continuation|cursor|sync)[ _-]?token\Z")
_ASSIGNED = re.compile(
    r"""[*`"'\\]{0,3}(?P<sign>\ {0,3}(?:[:：=]|是|為)|\ is(?=\ ))\ {0,3}(?P<quote>[*`"'「\\]{0,3})\ ?
    (?P<value>[!#-&(-+\--:=?-Z\[\]^_a-~]{6,500})""",
    re.VERBOSE,
)
# Code, a placeholder, an address, a date, or a coin's contract.
_NO_VALUE = re.compile(
    r"[\[({$%*/~]|\w+://|[A-Za-z_][\w.]*[(\[]|[A-Za-z_]+(?:\.[A-Za-z_]\w*)+\Z|[A-Z]+(?:_[A-Z0-9]+)+\Z"
    r"|(?i:your|xxx)|\d{4}-\d\d-\d\d|0x[0-9a-fA-F]{40}\Z"
)
_ASCII_LOWER = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"abcdefghijklmnopqrstuvwxyz")

_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|WEBHOOK)(?:_|\Z)")
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
# Such as `postgres`, or the path of a file that holds the key.
_ORDINARY = re.compile(r"[a-z]{0,15}\Z|\d{0,11}\Z|/[a-z]+/")


def configured(environ: Mapping[str, str], urls: Iterable[str] = ()) -> set[str]:
    """The values of the variables that are named like secrets, and the passwords in addresses."""
    found = {value.strip() for name, value in environ.items() if _SECRET_VARIABLE.search(name)}
    for value in (*environ.values(), *urls):
        for password in _URL_PASSWORD.findall(value):
            found |= {password, unquote(password)}
    return {value for value in found if not _ORDINARY.match(value)}


class Secrets:
    """Blanks the common formats, and the `known` values. Blanking again changes nothing more."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known = [re.compile(re.escape(value)) for value in set(known) if len(value) >= SHORTEST]
        self.on_found: Callable[[], None] = lambda: None  # for whoever can tell the sender

    def blank(self, text: str) -> str:
        return replace_spans(text, self._find(text), REMOVED)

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
        return rewrite_text(content, self._find, REMOVED)

    def _entry(self, name: object, item: object) -> object:
        if isinstance(name, str) and isinstance(item, str) and name.lower().endswith(_LABELS):
            label = f'{name}="'
            if (blanked := self.blank(label + item)).startswith(label):
                return blanked.removeprefix(label)
        return self.blank_data(item)

    def _find(self, text: str) -> list[Span]:
        if len(text) < SHORTEST:
            return []
        known = (match.span() for value in self._known for match in value.finditer(text))
        if spans := [*known, *_by_format(text), *_by_label(text)]:
            self.on_found()
        return spans


def _by_format(text: str) -> Iterator[Span]:
    return (match.span(pattern.groups) for pattern in _FORMATS for match in pattern.finditer(text))


def _by_label(text: str) -> Iterator[Span]:
    # Not `str.lower`, which makes some letters longer.
    lower = text.encode(errors="surrogatepass").translate(_ASCII_LOWER).decode(errors="surrogatepass")
    for label in _LABELS:
        for named in re.finditer(label, lower) if label in lower else ():
            if assigned := _ASSIGNED.match(text, named.end()):
                value = _secret_in(text[max(0, named.start() - 20) : named.end()], label, assigned)
                if value:
                    yield assigned.start("value"), assigned.start("value") + len(value)


def _secret_in(name: str, label: str, assigned: re.Match[str]) -> str | None:
    """What follows a label is a secret unless it reads as a word, a number or code."""
    value = assigned["value"]
    if label not in _PASSWORDS or re.search(r"[?&]\w+\Z", name):
        value = value.partition("&")[0]
    value = value.rstrip(".)]}*")
    if _NO_VALUE.match(value) or _POSITION.search(name) or (label == "key" and not _SECRET_KEY.search(name)):
        return None
    has_digit, has_letter = re.search(r"\d", value), re.search("[A-Za-z]", value)
    if label in _PASSWORDS:
        spelt_out = assigned["sign"] == "=" or {*assigned["quote"]} & {*"\"'「"} or not label.isascii()
        return value if len(value) >= 6 and (has_digit or (spelt_out and label not in value)) else None
    is_random = (has_digit and has_letter) or re.search("(?:[a-z]+[A-Z]+){5}", value[:60])
    least = 20 if name[-4:].lower() in ("?key", "&key") else 10
    return value if is_random and len(value) >= least else None
