"""Keeps keys out of what is imported. People paste them into notes, and the log can never forget."""

import re
from collections.abc import Iterator

REMOVED = "[secret removed]"

_SECRET_SETTING = re.compile(r"(?i)token$|key$|secret|password|authorization|^env$|webhook")
_KEY = re.compile(
    r"""-----BEGIN[A-Z ]+PRIVATE\ KEY-----[^-]*(?:-----END[A-Z ]+-----)?
    | (?<![\w-])(?:sk-|sk_live_|ghp_|gho_|github_pat_|xox[abp]-|AIza|hf_|tvly-)[\w-]{16,}
    | (?<![\w-])AKIA[A-Z0-9]{16}
    | (?<![\w-])[\w-]{20,}\.[\w-]{6,}\.[\w-]{25,}  # a Discord token or a JWT
    | (?<![\w-])\d{8,10}:[\w-]{35}  # a Telegram token
    | (?<=/api/webhooks/)\d+/[\w-]+
    | (?<=Bearer\ )[\w.~+/=-]{16,}
    | (?<=://)[^\s/:@]+:[^\s/@]+(?=@)""",
    re.VERBOSE | re.ASCII,
)
_LABELLED = re.compile(
    r"(?i)((?:api[ _-]?key|token|secret|password|密碼|金鑰)[*`\"']* ?(?:[:：=]|是|is) ?[*`\"' ]*)"
    r"(?=[!-~]{0,200}\d)[!-~]{8,}"
)
_LEAST_LENGTH = 8


class Redactor:
    def __init__(self, config: object) -> None:
        self._known = sorted(set(_secret_values(config, False)), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._known:
            text = text.replace(secret, REMOVED)
        return _LABELLED.sub(rf"\1{REMOVED}", _KEY.sub(REMOVED, text))


def _secret_values(value: object, secret: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _secret_values(inner, secret or bool(_SECRET_SETTING.search(name)))
    elif isinstance(value, list):
        for inner in value:
            yield from _secret_values(inner, secret)
    elif secret and isinstance(value, str) and len(value) >= _LEAST_LENGTH:
        yield value
