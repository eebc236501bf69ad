"""A model server's address and its key. Each has a variable, and the two go together."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

_PORTS = {"http": 80, "https": 443}


def origin(url: str) -> tuple[str, str, int] | None:
    """Scheme, host and port, or None if it is no web address."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in _PORTS and parts.hostname and parts.port != 0:
            return parts.scheme, parts.hostname, parts.port or _PORTS[parts.scheme]
    return None


class Account(NamedTuple):
    url_variable: str
    key_variable: str
    default_url: str

    @property
    def variables(self) -> tuple[str, str]:
        return self.url_variable, self.key_variable

    def url(self, variables: Mapping[str, str]) -> str:
        return variables.get(self.url_variable, "").strip() or self.default_url

    def is_split(self, one: Mapping[str, str], other: Mapping[str, str]) -> bool:
        """Both set something for it, and mean different servers. A key alone means the provider's own."""
        both = all(any(each.get(name, "").strip() for name in self.variables) for each in (one, other))
        return both and origin(self.url(one)) != origin(self.url(other))


OPENAI = Account("OPENAI_BASE_URL", "OPENAI_API_KEY", "https://api.openai.com/v1")
ANTHROPIC = Account("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "https://api.anthropic.com")
ACCOUNTS = (OPENAI, ANTHROPIC)
