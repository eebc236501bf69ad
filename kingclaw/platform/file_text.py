"""Replaces text inside a file, and leaves the file readable as what it was."""

import codecs
import io
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress

from kingclaw.platform.text import Span, replace_spans

MAX_UNPACKED_BYTES = 256 * 2**20  # a zip that holds more is searched only as it is packed
_MARKED = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)

Find = Callable[[str], list[Span]]


def rewrite_text(content: bytes, find: Find, mark: str) -> bytes:
    """Put `mark` where `find` says. The same bytes come back if it finds nothing.

    It reads UTF-8, UTF-16 and Big5, also inside a zip such as a workbook. In any other file it sees only
    what is plain ASCII, and stars that out so that no offset moves.
    """
    if content.startswith(b"PK\x03\x04"):
        with suppress(*_BAD_ZIP), zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) <= MAX_UNPACKED_BYTES:
                return _repacked(archive, find, mark) or content
    return _rewrite(content, find, mark)


def _rewrite(content: bytes, find: Find, mark: str) -> bytes:
    text, encoding = _decoded(content)
    if not (spans := find(text)):
        return content
    return replace_spans(text, spans, None if encoding == "latin-1" else mark).encode(encoding)


def _decoded(content: bytes) -> tuple[str, str]:
    unmarked = [] if b"\x00" in content else ["utf-8", "cp950"]
    for encoding in [_MARKED[content[:2]]] if content[:2] in _MARKED else unmarked:
        with suppress(UnicodeDecodeError):
            return content.decode(encoding), encoding
    return content.decode("latin-1"), "latin-1"


def _repacked(archive: zipfile.ZipFile, find: Find, mark: str) -> bytes | None:
    changed = {}
    for member in archive.infolist():
        if (new := _rewrite(old := archive.read(member), find, mark)) != old:
            changed[member] = new
    if not changed:
        return None
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as copy:
        for member in archive.infolist():
            copy.writestr(member, changed[member] if member in changed else archive.read(member))
    return packed.getvalue()
