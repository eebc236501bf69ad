"""A catalogue of what the product itself says, in one language."""

from collections.abc import Mapping
from typing import Literal

Language = Literal["zh-TW", "en"]


class Words:
    """Keys are `table.key`, as in the files under `words/`."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = texts

    def __call__(self, key: str, /, **values: object) -> str:
        return self.texts[key].format(**values)

    def get(self, key: str, default: str) -> str:
        return self.texts.get(key, default)
