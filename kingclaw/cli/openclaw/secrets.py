"""Keeps keys out of what is imported, also those that only OpenClaw's own settings know."""

import re
from collections.abc import Iterator

from kingclaw.platform.secret_labels import is_secret_variable
from kingclaw.platform.secrets import Secrets, configured

_SECRET_SETTING = re.compile(r"(?i)token$|key$|secret|password|authorization|webhook")
# Letters and digits in one long run, unlike a zone, a path or a model's name.
_RANDOM = re.compile(r"(?<![A-Za-z\d])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{12}|^[\da-f-]{32,}$")


class Redactor:
    def __init__(self, config: object) -> None:
        self._secrets = Secrets(_secret_values(config, False, False))

    def __call__(self, text: str) -> str:
        return self._secrets.blank(text)

    def file(self, content: bytes) -> bytes:
        return self._secrets.blank_file(content)


def _secret_values(value: object, secret: bool, in_env: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            named = _SECRET_SETTING.search(name) or (in_env and is_secret_variable(name))
            yield from _secret_values(inner, secret or bool(named), in_env or name == "env")
    elif isinstance(value, list):
        for inner in value:
            yield from _secret_values(inner, secret, in_env)
    elif isinstance(value, str) and (secret or (in_env and _RANDOM.search(value))):
        yield value
    elif isinstance(value, str) and in_env:
        yield from configured({}, [value])  # the password in an address
