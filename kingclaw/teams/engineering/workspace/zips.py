"""The files of a project that he sent as a zip, as GitHub, Windows or macOS makes one. No I/O."""

import io
import stat
import zipfile

from kingclaw.lib.documents.archive import BAD_ZIP, BOUNDED, ENCRYPTED, LITTER, member_name
from kingclaw.teams.engineering.workspace.snapshot import Unfit, require_size
from kingclaw.teams.engineering.workspace.tree import EXECUTABLE, LINK, PLAIN, File, Tree

# What his own machine made, and the set-up makes afresh.
_LEFT_OUT = {".git", ".venv", "node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".tox"}
_MAX_MEMBERS = 300_000  # with those that are left out


def read_zip(content: bytes) -> Tree:
    if (count := content.count(b"PK\1\2")) > _MAX_MEMBERS:
        require_size(count, len(content))
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = _wanted(archive)
            require_size(len(members), sum(each.file_size for each in members.values()))
            return {path: File.of(_mode(each), _read(archive, each)) for path, each in members.items()}
    except Unfit:
        raise
    except BAD_ZIP:
        raise Unfit("bad_zip") from None


def _wanted(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    named = {member_name(each).removeprefix("./"): each for each in archive.infolist()}
    files = {p: each for p, each in named.items() if p and p[-1] != "/" and LITTER.isdisjoint(p.split("/"))}
    tops = {"".join(path.partition("/")[:2]) for path in files}
    if len(tops) == 1 and (top := tops.pop()).endswith("/") and top[:-1] not in {*_LEFT_OUT, "", ".."}:
        files = {path.removeprefix(top): each for path, each in files.items()}
    venvs = tuple(path.removesuffix("pyvenv.cfg") for path in files if path.endswith("/pyvenv.cfg"))
    kept = {
        p: each for p, each in files.items() if _LEFT_OUT.isdisjoint(p.split("/")) and not p.startswith(venvs)
    }
    if not kept:
        raise Unfit("empty_zip")
    return kept


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.flag_bits & ENCRYPTED:
        raise Unfit("locked_zip")
    # Python unpacks the other methods with no bound on what one read gives.
    if member.compress_type not in BOUNDED:
        raise Unfit("bad_zip")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _mode(member: zipfile.ZipInfo) -> str:
    mode = member.external_attr >> 16  # Windows writes none
    return LINK if stat.S_ISLNK(mode) else EXECUTABLE if mode & stat.S_IXUSR else PLAIN
