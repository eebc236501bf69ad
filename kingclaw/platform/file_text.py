"""Replaces text inside a file, and leaves the file readable as what it was."""

import codecs
import io
import re
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from kingclaw.platform.office_text import rewrite_written
from kingclaw.platform.text import Span, replace_spans

MAX_UNPACKED_BYTES = 256 * 2**20  # a zip that holds more counts as a binary file
_MARKED = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_ENCODINGS = ("utf-8", "cp950", "big5hkscs", "gb18030")
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")
_UNDECODED = re.compile("[\udc80-\udcff]")
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_OFFICE = {"[Content_Types].xml", "META-INF/manifest.xml"}
_OFFICE_XML = (".xml", ".rels", ".vml", ".rdf")
_OFFICE_OWN = re.compile(r"(?i)printerSettings|thumbnail|\Amimetype\Z")
_NO_MARKUP = re.compile("[^<>&\"']*")

Find = Callable[[str], list[Span]]


class Rewritten(NamedTuple):
    content: bytes  # the same bytes if nothing was found
    text: str = ""  # a part that was changed, as it now reads
    is_whole: bool = True  # otherwise, what is sought may still be in it


class Rewriter(NamedTuple):
    """Puts `mark` where `find` says, in text and in the text of a zip such as a workbook."""

    find: Find
    mark: str
    # Only for what cannot stand there by chance.
    in_binary: bool
    in_markup: bool

    def rewrite(self, content: bytes) -> Rewritten:
        if content.startswith(b"PK\x03\x04"):
            with suppress(*_BAD_ZIP), zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) <= MAX_UNPACKED_BYTES:
                    return self._zip(archive, content)
        return self._file(content)

    def _file(self, content: bytes) -> Rewritten:
        if content.startswith(b"%PDF-"):  # which may be all ASCII
            return self._binary(content)
        if encoding := _utf_16(content):
            even = len(content) // 2 * 2
            new = self._text(content[:even], encoding, "surrogatepass")
            return new._replace(content=new.content + content[even:])
        if b"\x00" not in content:
            with suppress(UnicodeDecodeError):
                return self._text(content, "utf-8", "strict")
        is_binary = _CONTROL.search(content.decode("latin-1"))
        return self._binary(content) if is_binary else self._in_each_encoding(content)

    def _text(self, content: bytes, encoding: str, errors: str, *, is_likely: bool = True) -> Rewritten:
        text = content.decode(encoding, errors)
        # In the wrong encoding, the second byte of a character reads as a letter.
        spans = [(a, b) for a, b in self.find(text) if is_likely or b - a >= 12 or not text[a:b].isascii()]
        if not spans:
            return Rewritten(content)
        new = replace_spans(text, spans, self.mark)
        return Rewritten(new.encode(encoding, errors), new)

    def _in_each_encoding(self, content: bytes) -> Rewritten:
        """The same bytes are often valid as Big5 and as GBK, and a file may be cut short or mixed."""
        faults = {encoding: _faults(content, encoding) for encoding in _ENCODINGS}
        fewest, text = min(faults.values()), ""
        for encoding in _ENCODINGS:
            new = self._text(content, encoding, "surrogateescape", is_likely=faults[encoding] == fewest)
            content, text = new.content, text or new.text
        return Rewritten(content, text, is_whole=not fewest)

    def _binary(self, content: bytes) -> Rewritten:
        """Plain ASCII is all that can be seen. It is starred out, so that no offset moves."""
        if self.in_binary and (spans := self.find(text := content.decode("latin-1"))):
            content = replace_spans(text, spans, None).encode("latin-1")
        return Rewritten(content, is_whole=False)

    def _zip(self, archive: zipfile.ZipFile, content: bytes) -> Rewritten:
        is_office = bool(_OFFICE.intersection(archive.namelist()))
        changed, text, is_whole = {}, "", is_office or not self.find("\n".join(archive.namelist()))
        for member in archive.infolist():
            old = archive.read(member)
            new = self._office_part(member.filename, old) if is_office else self._file(old)
            text, is_whole = text or new.text, is_whole and new.is_whole
            if new.content != old:
                changed[member] = new.content
        return Rewritten(_repacked(archive, changed) if changed else content, text, is_whole)

    def _office_part(self, name: str, content: bytes) -> Rewritten:
        if not content or _OFFICE_OWN.search(name):
            return Rewritten(content)
        if not name.endswith(_OFFICE_XML):
            return self._binary(content)
        encoding = _MARKED.get(content[:2], "utf-8")
        xml, text = rewrite_written(content.decode(encoding), self.find, self.mark)
        # Such as in a formula or a sheet's name. A short number there is a row or a size.
        left = [(a, b) for a, b in self.find(xml) if b - a >= 8 or not xml[a:b].isdigit()]
        if self.in_markup:
            inside = (_NO_MARKUP.match(xml, *span) for span in left)
            xml = replace_spans(xml, [each.span() for each in inside if each and each[0]], self.mark)
        return Rewritten(xml.encode(encoding), text, is_whole=not left)


def _utf_16(content: bytes) -> str | None:
    if content[:2] in _MARKED:
        return _MARKED[content[:2]]
    for encoding in _MARKED.values() if b"\x00" in content else ():
        with suppress(UnicodeDecodeError):
            if "\n" in (text := content.decode(encoding)) and not _CONTROL.search(text):
                return encoding
    return None


def _faults(content: bytes, encoding: str) -> int:
    """A last character that was cut short is none."""
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
    return _UNDECODED.subn("", decoder.decode(content, final=False))[1]


def _repacked(archive: zipfile.ZipFile, changed: dict[zipfile.ZipInfo, bytes]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as copy:
        for member in archive.infolist():
            copy.writestr(member, changed[member] if member in changed else archive.read(member))
    return packed.getvalue()
