"""What the engineer hands in. The model that fills a field reads its description."""

import re
from typing import Annotated, Literal

import msgspec

from proto.base import Strict, Text, doc
from proto.deliverables import Deliverable


class SourceFile(Strict, frozen=True):
    path: Annotated[Text, doc("Relative, with / between folders.")]
    content: str

    def __post_init__(self) -> None:
        parts = self.path.lower().split("/")
        if {"", ".", "..", ".git"} & {*parts} or not re.fullmatch(r"[^\\:\x00-\x1f]{1,200}", self.path):
            raise ValueError("a path must be relative, of 200 characters at most, and without .. or .git")


class EngineeringDelivery(Deliverable, frozen=True):
    """As stored, it also has `checks` and `schema_signs`, which code attaches."""

    database: Annotated[Literal["changed", "unchanged"], doc("Whether it changes any database's schema.")]
    how_to_check: Annotated[Text, doc("How to verify what the automatic checks cannot.")]
    risks: list[Text]
    files: Annotated[list[SourceFile], msgspec.Meta(min_length=1, max_length=100)]

    def __post_init__(self) -> None:
        if len({file.path.lower() for file in self.files}) < len(self.files):
            raise ValueError("two files have the same path")
        if sum(len(file.content) for file in self.files) > 1_000_000:
            raise ValueError("the files may have 1,000,000 characters in all")
