"""Which files of the home a backup takes."""

from pathlib import Path, PurePath

from kingclaw.company.files import FOLDERS, MAX_FILE_BYTES
from kingclaw.errors import BadInput
from kingclaw.lib.files import read_file
from kingclaw.platform import secrets_file

MAX_TOOLS_BYTES = 64 * 2**20  # in all


def is_secret(name: str) -> bool:
    """The secrets file, or a copy such as an editor leaves."""
    return secrets_file.NAME in PurePath(name).name.lower()


def home_files(home: Path) -> tuple[dict[str, bytes], list[str]]:
    """The company files and all of `tools/`, by their path in the home; and the tools' that were left out."""
    folders = [home, *(home / name for name in FOLDERS)]
    paths = [p for folder in folders for p in folder.glob("*") if p.suffix.lower() in (".toml", ".md")]
    files = {name: read_file(path, MAX_FILE_BYTES) for name, path in _wanted(home, paths).items()}
    tools = _wanted(home, [*(home / "tools").rglob("*")])
    left_out, room = [], MAX_TOOLS_BYTES
    for name in sorted(tools, key=lambda name: not name.endswith(".py")):  # so that data crowds out no code
        try:
            files[name] = read_file(tools[name], room)
            room -= len(files[name])
        except BadInput:
            left_out.append(name)
    return files, left_out


def _wanted(home: Path, paths: list[Path]) -> dict[str, Path]:
    secrets, wanted = home / secrets_file.NAME, {}
    for path in sorted(paths):
        inside = path.relative_to(home)
        is_hidden = any(part.startswith(".") or part == "__pycache__" for part in inside.parts)
        if is_hidden or not path.is_file() or is_secret(path.name):
            continue
        if not (secrets.exists() and path.samefile(secrets)):  # a link to it
            wanted[inside.as_posix()] = path
    return wanted
