"""The files that belong to a piece of work. It names each by hash, so a packet's hash binds their bytes."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import msgspec

from proto.base import Record

ATTACHED_FILES = "attached_files"  # the field of an output that lists them. Only code writes it


class Attachment(Record, frozen=True):
    name: Annotated[str, msgspec.Meta(pattern=r"\A[^/\\.\x00-\x1f][^/\\\x00-\x1f]*\Z")]  # with no folder
    hash: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]  # as `store_blob` returned it
    picture: bool = False  # it is shown on the card, and to the roles that are given the work


def attachments_of(*contents: Mapping[str, Any]) -> list[Attachment]:
    """Those of some outputs, such as a packet's sections, each once. Raises ValidationError."""
    listed = (msgspec.convert(each.get(ATTACHED_FILES) or (), list[Attachment]) for each in contents)
    return [*dict.fromkeys(file for files in listed for file in files)]


def pictures_among(files: Iterable[Attachment]) -> list[Attachment]:
    return [file for file in files if file.picture]
