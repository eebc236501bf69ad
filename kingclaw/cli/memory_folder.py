"""Memory as a folder: ROLE/MEMORY.md, ROLE/DREAMS.md and ROLE/memory/YYYY-MM-DD.md."""

from pathlib import Path

from kingclaw.company.company import Company
from kingclaw.errors import BadInput, KingClawError
from kingclaw.lib.files import read_text, write_file
from kingclaw.platform.log.store import EventLog
from kingclaw.present import memory_markdown as markdown
from kingclaw.views.memory import read_entries
from proto.memory import Change, Entry

MAX_FILE_BYTES = 64 * 2**20


async def export(log: EventLog, company: Company, directory: Path) -> list[str]:
    """Refuses to overwrite edits that have not been imported."""
    files: dict[str, str] = {}
    for role in [*company.roles, *company.absent_roles]:
        entries = await read_entries(log, role)
        rendered = markdown.render(role, entries, company.zone)
        for path in _markdown_in(directory / role):
            name = path.relative_to(directory / role).as_posix()
            if markdown.file_of(name) is None:
                continue
            if _unsaved(_changes(path, name, entries), entries):
                raise BadInput(f"{path} has edits that are not in memory; import it, or export elsewhere")
            rendered.setdefault(name, "")  # a day whose notes are all gone
        files |= {f"{role}/{name}": text for name, text in rendered.items()}
    for name, text in files.items():
        write_file(directory / name, text.encode())
    return [*files]


async def edits(log: EventLog, company: Company, directory: Path) -> list[tuple[str, str, list[Change]]]:
    """The role, name and changes of each file. Every file is read before anything is changed."""
    found, entries = [], dict[str, list[Entry]]()
    for path in _markdown_in(directory):
        name = path.relative_to(directory).as_posix()
        typed, _, inner = name.partition("/")
        if markdown.file_of(inner) is None:
            raise BadInput(f"{path} is not ROLE/MEMORY.md, ROLE/DREAMS.md or ROLE/memory/YYYY-MM-DD.md")
        role = company.find_role(typed)
        if role not in entries:
            entries[role] = await read_entries(log, role)
        found.append((role, name, _changes(path, inner, entries[role])))
    if not found:
        raise BadInput(f"{directory} holds no memory files; `memory export` writes them")
    return found


def _markdown_in(directory: Path) -> list[Path]:
    visible = (
        p for p in directory.rglob("*") if not any(n.startswith(".") for n in p.relative_to(directory).parts)
    )
    return sorted(path for path in visible if path.suffix.lower() == ".md")


def _changes(path: Path, name: str, entries: list[Entry]) -> list[Change]:
    file, text = markdown.file_of(name), read_text(path, MAX_FILE_BYTES)
    assert file is not None
    try:
        return markdown.changes_in(text, *file, entries)
    except KingClawError as error:
        raise BadInput(f"{path}, {error}") from None


def _unsaved(changes: list[Change], entries: list[Entry]) -> bool:
    texts = {entry.text for entry in entries}
    return any(change.text not in texts for change in changes)
