"""Who may read and write each shelf. Search, get and recall all go by this."""

from typing import get_args

from kingclaw.company.company import Company
from kingclaw.company.schema import SECRETARY, Shelf
from proto.memory import Kind


def may_write(company: Company, writer: str, owner: str, kind: Kind) -> bool:
    writers = _configured(company, owner, kind).writers
    return kind != "dream" and _among(writer, (owner,) if writers is None else writers)


def shelves_of(company: Company, reader: str) -> list[str]:
    return [
        f"{owner}/{kind}"
        for owner in company.roles
        for kind in (*get_args(Kind), "private")
        if _among(reader, (owner, *_readers(company, owner, kind)))
    ]


def _readers(company: Company, owner: str, kind: str) -> tuple[str, ...]:
    """Private entries and dreams are made of notes, so they go no further than unshared notes."""
    if kind in ("private", "dream"):
        return (SECRETARY,) if _among(SECRETARY, _readers(company, owner, "note")) else ()
    readers = _configured(company, owner, kind).readers
    return readers if readers is not None else (SECRETARY,) if kind == "note" else ()


def _configured(company: Company, owner: str, kind: str) -> Shelf:
    files = company.memory.roles.get(owner)
    return Shelf() if files is None else files.memory if kind == "memory" else files.notes


def _among(role: str, roles: tuple[str, ...]) -> bool:
    return role in roles or "*" in roles
