"""What the product itself says to the chairman, in his language. One TOML file per language."""

import tomllib
from pathlib import Path
from typing import Literal

Language = Literal["zh-TW", "en"]


class Words:
    def __init__(self, language: Language) -> None:
        tables = tomllib.loads(
            (Path(__file__).parents[1] / f"company/defaults/words/{language}.toml").read_text(
                encoding="utf-8"
            )
        )
        self.texts: dict[str, str] = {
            f"{table}.{key}": text for table, texts in tables.items() for key, text in texts.items()
        }

    def __call__(self, key: str, /, **values: object) -> str:
        return self.texts[key].format(**values)

    def get(self, key: str, default: str) -> str:
        return self.texts.get(key, default)
