"""Zip files, within limits. Nothing is written to disk."""

import io
import unicodedata
import zipfile
import zlib
from contextlib import suppress

from kingclaw.errors import BadInput, unknown
from kingclaw.lib.documents.limits import LIMITS, Refused

BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
ENCRYPTED, _UTF_8 = 0x1, 0x800
LITTER = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini"}
# Python unpacks the others with no bound on what one read gives.
BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def open_zip(content: bytes) -> zipfile.ZipFile:
    """The sizes that it declares can be trusted, since zipfile gives no more than those."""
    archive = _listed(content)
    if sum(each.file_size for each in archive.infolist()) > LIMITS["unpacked_mib"] << 20:
        raise Refused("unpacking")
    return archive


def _listed(content: bytes) -> zipfile.ZipFile:
    if content.count(b"PK\1\2") > 3 * LIMITS["members"]:  # even listing so many takes long
        raise Refused("unpacking")
    try:
        return zipfile.ZipFile(io.BytesIO(content))
    except BAD_ZIP:
        raise Refused("damaged") from None


def names_in(content: bytes) -> list[str]:
    """Empty for one that cannot be listed."""
    with suppress(Refused):
        return _listed(content).namelist()
    return []


def members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """Its files by name, without what a Mac or Windows adds."""
    files = [each for each in archive.infolist() if not each.filename.endswith("/")]
    found = {
        member_name(each): each for each in files if not {*each.filename.split("/")}.intersection(LITTER)
    }
    if len(found) > LIMITS["members"]:
        raise Refused("unpacking")
    if any(each.flag_bits & ENCRYPTED for each in files):
        raise Refused("encrypted")
    return found


def unpack(content: bytes, name: str) -> bytes:
    archive = open_zip(content)
    if name not in (found := members(archive)):
        raise BadInput(unknown("file in this zip", name, [*found][:100]))
    return read_member(archive, found[name])


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.file_size > LIMITS["member_mib"] << 20:
        raise Refused("member")
    if member.compress_type not in BOUNDED:
        raise Refused("unknown")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except BAD_ZIP:
        raise Refused("damaged") from None


def member_name(member: zipfile.ZipInfo) -> str:
    """A Mac writes UTF-8 without saying so, and Windows in Taiwan writes CP950."""
    name = member.filename
    for encoding in () if member.flag_bits & _UTF_8 else ("utf-8", "cp950"):
        with suppress(UnicodeError):
            name = member.filename.encode("cp437").decode(encoding)
            break
    return unicodedata.normalize("NFC", name.replace("\\", "/"))
