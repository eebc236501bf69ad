"""Keeps keys out of what is imported, also those that only OpenClaw's own settings know."""

import re
from collections.abc import Iterator

from kingclaw.platform.secrets import Secrets

_SECRET_SETTING = re.compile(r"(?i)token$|key$|secret|password|authorization|^env$|webhook")


class Redactor:
    def __init__(self, config: object) -> None:
        self._secrets = Secrets(_secret_values(config, False))

    def __call__(self, text: str) -> str:
        return self._secrets.blank(text)


def _secret_values(value: object, secret: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _secret_values(inner, secret or bool(_SECRET_SETTING.search(name)))
    elif isinstance(value, list):
        for inner in value:
            yield from _secret_values(inner, secret)
    elif secret and isinstance(value, str):
        yield value
