"""The files that belong to a piece of work. It names each by hash, so a packet's hash binds their bytes."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import msgspec

from proto.base import Record

ATTACHED_FILES = "attached_files"  # the field of an output that lists them. Only code writes it
PICTURES_UNSEEN = "pictures_unseen"  # the names of those that its author made or judged without seeing


class Attachment(Record, frozen=True):
    name: Annotated[str, msgspec.Meta(pattern=r"\A[^/\\.\x00-\x1f][^/\\\x00-\x1f]*\Z")]  # with no folder
    hash: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]  # as `store_blob` returned it
    picture: bool = False  # it is shown on the card, and to the roles that are given the work


def attachments_of(*contents: Mapping[str, Any]) -> list[Attachment]:
    """Those of some outputs, such as a packet's sections, each once."""
    return [*dict.fromkeys(file for content in contents for file in _listed(content))]


def _listed(content: Mapping[str, Any]) -> list[Attachment]:
    try:
        return msgspec.convert(content.get(ATTACHED_FILES) or (), list[Attachment])
    except msgspec.ValidationError:  # Released: a home's tool may mean something else by that key
        return []


def pictures_among(files: Iterable[Attachment]) -> list[Attachment]:
    return [file for file in files if file.picture]
